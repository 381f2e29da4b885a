//! Finds the prediction layers (heads) of a Faster R-CNN or YOLO, whose sizes must match the class and anchor counts.

use crate::analysis::shapes::Analysis;
use crate::base::shape::Dim;
use crate::base::source::Span;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::facts::{Detector, Sampler};
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::Layer;

/// A convolution or inner product that feeds a layer, directly or through pooling and reshaping.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub id: NodeId,
    pub layer: &'a Layer<'a>,
    pub num_output: Span,
    /// The layer that reads the head's output. `channels` is the channel count at that layer's bottom.
    pub reader: NodeId,
    pub channels: Dim,
}

/// A Faster R-CNN layer that samples regions for training, with the layers that predict those regions' classes and boxes.
pub struct RegionHeads<'a> {
    pub layer: &'a Layer<'a>,
    pub sampler: Sampler,
    pub scores: Option<Head<'a>>,
    pub boxes: Option<Head<'a>>,
}

impl<'a> Analysis<'a> {
    pub fn detectors(&self) -> impl Iterator<Item = (NodeId, &'a Layer<'a>, Detector)> + '_ {
        let readable = self.layers().filter(|(_, layer)| !layer.is_opaque);
        readable.filter_map(|(id, layer)| {
            let detector = self.plans[id].facts.detector.as_deref()?;
            Some((id, layer, *detector))
        })
    }

    pub fn region_heads(&self) -> Vec<RegionHeads<'a>> {
        let mut found = Vec::new();
        for (id, layer, detector) in self.detectors() {
            if let Detector::Sampler(sampler) = detector {
                found.push(RegionHeads {
                    layer,
                    sampler,
                    scores: self.head_scored_by(id, sampler.labels),
                    boxes: self.head_regressed_to(id, sampler.targets),
                });
            }
        }
        found
    }

    /// Returns the prediction layer whose loss uses this top as its class labels.
    fn head_scored_by(&self, id: NodeId, top: usize) -> Option<Head<'a>> {
        self.readers_of(id, top).find_map(|reader| {
            let classes = self.plans[reader].facts.classes.as_deref()?;
            Some(Head {
                channels: classes.count,
                ..self.head_of(reader, 0)?
            })
        })
    }

    /// Returns the prediction layer whose loss uses this top as its box regression targets.
    pub fn head_regressed_to(&self, id: NodeId, top: usize) -> Option<Head<'a>> {
        let mut readers = self.readers_of(id, top);
        let loss = readers.find(|&reader| self.computes(reader, Operation::BoxLoss))?;
        self.head_of(loss, 0)
    }

    fn readers_of(&self, id: NodeId, top: usize) -> impl Iterator<Item = NodeId> {
        let version = self.graph.node(id).tops.get(top);
        version.into_iter().flat_map(|&top| self.graph.readers(top))
    }

    /// Returns the convolution or inner product that feeds a bottom, or `None` unless a simple chain of known layers
    /// connects them.
    pub fn head_of(&self, reader: NodeId, slot: usize) -> Option<Head<'a>> {
        let passes = |id, _| self.passes_channels(id) && !self.computes(id, Operation::Concat);
        let origins = self.channel_origins.get_or_init(|| self.origins(passes));
        let (id, _) = self
            .graph
            .place(origins[*self.graph.node(reader).bottoms.get(slot)?])?;
        Some(Head {
            id,
            layer: self.graph.node(id).layer?,
            num_output: self.num_output(id)?.span,
            reader,
            channels: self.bottom_shape(reader, slot).dim(1),
        })
    }

    /// Returns, for each node, whether it is an ROI pooling layer or comes after one.
    pub fn per_region(&self) -> Vec<bool> {
        let mut is_per_region = vec![false; self.plans.len()];
        for (id, layer) in self.layers() {
            let has_regions = layer.block.has("roi_pooling_param")
                || layer.block.has("psroi_pooling_param")
                || self
                    .feeder(id, 1)
                    .is_some_and(|(writer, _)| self.plans[writer].family == Family::Detection);
            let pools_regions = self.plans[id].family == Family::Pooling && has_regions;
            let mut writers = (0..layer.bottoms.len()).filter_map(|slot| self.feeder(id, slot));
            is_per_region[id] = pools_regions || writers.any(|(writer, _)| is_per_region[writer]);
        }
        is_per_region
    }
}

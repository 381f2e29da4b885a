//! Walks back through the graph from the class scores to the layers that set their size.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::draft::{Draft, Heads, Scale, Weighted};
use crate::analysis::roles::{is_depthwise, sizing_block};
use crate::analysis::shapes::Analysis;
use crate::base::source::Spanned;
use crate::base::wording::counted;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Operation;
use crate::caffe::model::Layer;

/// These layers must keep their names. py-faster-rcnn and py-R-FCN find them by name to undo the normalisation of the
/// box targets.
const FIXED_NAMES: [&str; 2] = ["bbox_pred", "rfcn_bbox"];

pub struct Trace<'t, 'a> {
    pub analysis: &'t Analysis<'a>,
    pub draft: &'t mut Draft,
    /// For each node, how its first top is resized, or `None` if it is not resized.
    pub scales: Vec<Option<Scale>>,
    /// How each shared weight blob is resized, keyed by its `param` name.
    pub shared_weights: FxHashMap<String, Scale>,
    /// The current class count of the detector that is being changed.
    pub box_classes: Option<i64>,
    /// For each node, whether it is a loss or detection layer that uses the class scores. The search for the layers to resize
    /// starts at these nodes.
    is_consumer: Vec<bool>,
    /// True if the net is a Faster R-CNN or a YOLO.
    pub is_detector: bool,
}

impl<'t, 'a> Trace<'t, 'a> {
    pub fn new(analysis: &'t Analysis<'a>, draft: &'t mut Draft) -> Self {
        let nodes = analysis.plans.len();
        let mut is_detector = analysis.detectors().next().is_some();
        for (_, layer) in analysis.layers() {
            draft.traced_layers.insert(layer.block.span());
            is_detector |=
                layer.block.has("roi_pooling_param") || layer.block.has("psroi_pooling_param");
        }
        Self {
            analysis,
            draft,
            scales: vec![None; nodes],
            shared_weights: FxHashMap::default(),
            box_classes: None,
            is_consumer: vec![false; nodes],
            is_detector,
        }
    }

    /// Records `classes` as a current class count, and returns the scale from that count to the new count.
    pub fn scale(&mut self, layer: &Layer, classes: i64) -> Result<Scale, String> {
        if classes < 1 {
            return Err(self.draft.refusal(layer, "has no class count to change"));
        }
        self.draft.counts.insert(classes);
        Ok(Scale {
            old: classes,
            new: self.draft.count,
            classes,
        })
    }

    pub fn has_reached(&self, id: NodeId) -> bool {
        self.scales[id].is_some() || self.is_consumer[id]
    }

    /// Resizes one bottom of a layer that accepts the new size without further changes.
    pub fn consume(&mut self, id: NodeId, slot: usize, scale: Scale) -> Result<(), String> {
        self.is_consumer[id] = true;
        self.back(self.writer(id, slot)?, scale)
    }

    /// Records that the layer's settings may depend on this class count.
    pub fn tie(&mut self, layer: &Layer, classes: Option<i64>) {
        self.draft.followed.insert(layer.name.value.to_string());
        if let Some(classes) = classes {
            self.draft.tied_layers.insert(layer.block.span(), classes);
        }
    }

    /// Resizes the layers that produce class scores in another file, matched by name. If this net has its own loss or
    /// Softmax, a hidden layer with a matching name is left unchanged.
    pub fn follow_known(&mut self, known: &Heads, has_readers: bool) -> Result<(), String> {
        let analysis = self.analysis;
        let is_inner = analysis.feeds_weights();
        for (id, layer) in analysis.layers() {
            if self.scales[id].is_none()
                && !(has_readers && is_inner[id])
                && let Some(outputs) = analysis.num_output(id)
                && let Some(&scale) = known.get(&(layer.name.value.to_string(), outputs.value))
            {
                self.draft.counts.insert(scale.classes);
                self.back(id, scale)?;
            }
        }
        Ok(())
    }

    /// Resizes the heads named by `--layer` that feed no loss or Softmax, assuming one output for each class. Detectors
    /// are skipped, because their heads have several outputs for each class.
    pub fn follow_named(&mut self, named: &BTreeSet<String>) -> Result<(), String> {
        let analysis = self.analysis;
        if named.is_empty()
            || self.is_detector
            || analysis.layers_of(Operation::PriorBox).next().is_some()
        {
            return Ok(());
        }
        for (id, layer, outputs) in analysis.last_heads() {
            if self.scales[id].is_none() && named.contains(&*layer.name.value) {
                let scale = self.scale(layer, outputs)?;
                if scale.old != scale.new {
                    let predicate = format!(
                        "feeds no softmax or classification loss, so caffelint assumes that each of its {} is one \
                         class",
                        counted(outputs, "output")
                    );
                    self.draft.remark(layer, layer.name.span, &predicate);
                }
                self.back(id, scale)?;
            }
        }
        Ok(())
    }

    /// Resizes a node's output by changing the earlier layers that decide its size.
    pub fn back(&mut self, start: NodeId, scale: Scale) -> Result<(), String> {
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            let Some(layer) = self.analysis.graph.node(id).layer else {
                continue;
            };
            if let Some(earlier) = self.scales[id] {
                if earlier.classes == scale.classes {
                    continue;
                }
                let predicate = format!(
                    "makes scores that one layer reads as {} classes and another as {}, so it is not clear which \
                     count is meant",
                    earlier.classes, scale.classes
                );
                return Err(self.draft.refusal(layer, &predicate));
            }
            for slot in 0..self.resize(id, layer, scale)? {
                pending.push(self.writer(id, slot)?);
            }
        }
        Ok(())
    }

    pub fn writer(&self, id: NodeId, slot: usize) -> Result<NodeId, String> {
        match (
            self.analysis.feeder(id, slot),
            self.analysis.graph.node(id).layer,
        ) {
            (Some((writer, _)), _) => Ok(writer),
            (None, Some(layer)) => Err(self
                .draft
                .refusal(layer, "is missing a bottom. Fix that first")),
            (None, None) => Err("the net reads a blob that no layer produces".to_owned()),
        }
    }

    /// Resizes one layer. Returns how many of its leading bottoms must be resized too.
    pub fn resize(&mut self, id: NodeId, layer: &Layer, scale: Scale) -> Result<usize, String> {
        let analysis = self.analysis;
        self.scales[id] = Some(scale);
        self.tie(layer, Some(scale.classes));
        if let Some(top) = layer.tops.first() {
            self.draft.resized_blobs.insert(top.value.to_string());
        }
        if let Some(outputs) = analysis.num_output(id) {
            self.resize_head(id, layer, outputs, scale)?;
            return Ok(analysis.reads_scores(id).into());
        }
        if analysis.sets_channels(id) {
            let predicate = "makes the class scores, but has no number in num_output. Write the current size there \
                first";
            return Err(self.draft.refusal(layer, predicate));
        }
        if !analysis.passes_channels(id) {
            let predicate = if layer.bottoms.is_empty() {
                "supplies the class scores, so there is no layer to resize"
            } else {
                "processes the class scores in a way that caffelint cannot follow. \
                 Change the class count by hand"
            };
            return Err(self.draft.refusal(layer, predicate));
        }
        if !analysis.plans[id].weights.is_empty() {
            self.note_weights(id, layer, scale)?;
        }
        if let Some(outputs) = layer.settings("psroi_pooling_param").int("output_dim") {
            self.multiply(layer, outputs, scale)?;
        }
        if analysis.computes(id, Operation::Reshape) {
            self.resize_reshape(layer, scale)?;
        }
        Ok(analysis.merged_bottoms(id).len())
    }

    fn resize_head(
        &mut self,
        id: NodeId,
        layer: &Layer,
        outputs: Spanned<i64>,
        scale: Scale,
    ) -> Result<(), String> {
        self.multiply(layer, outputs, scale)?;
        self.note_weights(id, layer, scale)?;
        self.draft
            .heads
            .insert((layer.name.value.to_string(), outputs.value), scale);
        for name in layer
            .params
            .iter()
            .filter_map(|spec| spec.shared_name.as_ref())
        {
            self.shared_weights.insert(name.value.to_string(), scale);
        }
        match layer.settings("convolution_param").int("group") {
            Some(groups) if is_depthwise(layer, outputs.value) => {
                self.multiply(layer, groups, scale)
            }
            _ => Ok(()),
        }
    }

    pub fn resize_reshape(&mut self, layer: &Layer, scale: Scale) -> Result<(), String> {
        let dims: Vec<_> = layer
            .settings("reshape_param")
            .block("shape")
            .ints("dim")
            .collect();
        let mut candidates = dims.clone();
        if dims
            .iter()
            .any(|dim| dim.value == scale.old || dim.value <= 0)
        {
            candidates.retain(|dim| dim.value == scale.old);
        } else {
            candidates.retain(|dim| scale.apply(dim.value).is_some());
        }
        match candidates[..] {
            [] => Ok(()),
            [dim] => self.multiply(layer, dim, scale),
            _ if scale.old == scale.new => Ok(()),
            _ => Err(self.draft.refusal(
                layer,
                "has several dims that could be the class count, so caffelint cannot tell which to \
                    change",
            )),
        }
    }

    fn multiply(
        &mut self,
        layer: &Layer,
        number: Spanned<i64>,
        scale: Scale,
    ) -> Result<(), String> {
        let Some(value) = scale.apply(number.value) else {
            let predicate = format!(
                "has a size of {}, which does not match {} classes",
                number.value, scale.classes
            );
            return Err(self.draft.refusal(layer, &predicate));
        };
        self.draft.set(number, value);
        Ok(())
    }

    pub fn note_weights(&mut self, id: NodeId, layer: &Layer, scale: Scale) -> Result<(), String> {
        if layer.name.value.is_empty() {
            return Err(self.draft.refusal(
                layer,
                "must be resized, but has no name. Give the layer a name first",
            ));
        }
        let is_matrix = self.analysis.num_output(id).is_some();
        let has_filler = sizing_block(layer).is_some_and(|block| block.has("weight_filler"));
        let weighted = Weighted {
            name: layer.name.value.to_string(),
            is_resized: scale.old != scale.new,
            keeps_name: self.is_detector && FIXED_NAMES.contains(&&*layer.name.value),
            is_frozen: is_matrix && layer.lr_mult(0) == 0.0 && !has_filler,
        };
        self.draft.weighted.insert(layer.name.span, weighted);
        Ok(())
    }
}

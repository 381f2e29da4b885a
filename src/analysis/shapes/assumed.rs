//! Blob sizes that the net does not state and that the memory estimate assumes, each with the reason for the assumption.

use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Analysis;
use crate::base::shape::{Dim, Shape};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::effect::Effect;
use crate::caffe::layers::plan::Plan;
use crate::caffe::layers::{Operation, Planned, Scoring};
use crate::caffe::model::Layer;

#[derive(Clone)]
pub struct AssumedSize {
    pub shape: Shape,
    /// Where the size comes from. There are several sources if each gives part of the shape.
    pub sources: Vec<SizeSource>,
}

#[derive(Clone)]
pub enum SizeSource {
    /// The layer that requires this shape, which is usually a loss.
    Loss(NodeId),
    /// A loss of unknown type. The shape is guessed from its prediction.
    UnknownLoss(NodeId),
    ParamStr,
    LayerFields,
    RcnnDefaults,
    TrainingNet,
    DeployNet(PathBuf),
    /// A training net that reads the same data.
    Sibling(PathBuf),
    StoredWeights {
        file: String,
        layer: String,
    },
    UsualChannels,
    /// No file states the size, so caffelint chose a size to try.
    Trial,
}

pub type AssumedSizes = FxHashMap<VersionId, AssumedSize>;

impl Analysis<'_> {
    pub fn is_sized(&self, version: VersionId) -> bool {
        self.shapes[version].count().get().is_some()
    }

    /// Returns the shapes of unsized label and target blobs, inferred from the losses and metrics that read them.
    pub(super) fn targets_of_losses(&self) -> AssumedSizes {
        let mut wanted: FxHashMap<VersionId, (Shape, NodeId)> = FxHashMap::default();
        let mut settled = AssumedSizes::default();
        for (id, layer) in self.layers().rev() {
            let (node, plan) = (self.graph.node(id), &self.plans[id]);
            if let Some(targets) = &plan.facts.targets {
                let bottoms = targets
                    .bottoms
                    .clone()
                    .filter_map(|slot| node.bottoms.get(slot));
                for &bottom in bottoms.filter(|&&bottom| !self.is_sized(bottom)) {
                    if targets.shape.count().get().is_some() {
                        wanted.insert(self.graph.unsplit(bottom), (targets.shape.clone(), id));
                    }
                }
            } else if plan.is_approximate && Scoring::of(layer).is_some() {
                let (prediction, targets) = node.bottoms.split_first().unzip();
                let shape =
                    prediction.and_then(|&prediction| likely_target(&self.shapes[prediction]));
                for &target in targets
                    .into_iter()
                    .flatten()
                    .filter(|&&target| !self.is_sized(target))
                {
                    if let Some(shape) = &shape {
                        wanted
                            .entry(self.graph.unsplit(target))
                            .or_insert((shape.clone(), id));
                    }
                }
            } else if let Some(axis) = plan.facts.cut_axis {
                let parts: Option<Vec<_>> = node.tops.iter().map(|top| wanted.get(top)).collect();
                if let Some(parts @ [(first, loss), ..]) = parts.as_deref() {
                    let length = parts
                        .iter()
                        .fold(Dim::from(0), |sum, (part, _)| sum + part.dim(axis));
                    let whole = (first.with(axis, length), *loss);
                    wanted.insert(self.graph.unsplit(node.bottoms[0]), whole);
                }
            } else if layer.bottoms.is_empty()
                || !plan.is_known
                || plan.operation == Operation::Python
            {
                for top in &node.tops {
                    if let Some((shape, loss)) = wanted.get(top) {
                        let shape = padded(shape, self.shapes[*top].dims().len());
                        let sources = vec![if self.plans[*loss].is_valid {
                            SizeSource::Loss(*loss)
                        } else {
                            SizeSource::UnknownLoss(*loss)
                        }];
                        settled.insert(*top, AssumedSize { shape, sources });
                    }
                }
            }
        }
        settled
    }

    /// Returns true if the blob is used only as the target of losses and metrics, directly or through a Slice.
    pub fn is_target(&self, version: VersionId) -> bool {
        let scores = |reader: NodeId, version: VersionId| {
            let node = self.graph.node(reader);
            let is_scoring = node.layer.and_then(Scoring::of);
            is_scoring.is_some() && self.graph.unsplit(node.bottoms[0]) != version
        };
        let is_scored = |&part: &VersionId| {
            self.graph
                .readers(part)
                .into_iter()
                .all(|reader| scores(reader, part))
        };
        self.graph.readers(version).into_iter().all(|reader| {
            scores(reader, version)
                || self.plans[reader].facts.cut_axis.is_some()
                    && self.graph.node(reader).tops.iter().all(is_scored)
        })
    }

    /// Returns true if every reader is a loss or metric with this blob as its last bottom. Unlike `is_target`, it works
    /// before those readers are set up.
    fn is_only_scored_against(&self, version: VersionId) -> bool {
        self.graph.readers(version).into_iter().all(|reader| {
            let node = self.graph.node(reader);
            node.layer.and_then(Scoring::of).is_some()
                && node.bottoms.last().is_some_and(|&last| {
                    node.bottoms.len() > 1 && self.graph.unsplit(last) == version
                })
        })
    }

    /// Returns true for a layer of unknown type that has no weights and reads one vector for each sample. It is true
    /// only when caffelint chose the image size itself.
    fn only_alters_vectors(&self, id: NodeId, layer: &Layer, plan: &Plan) -> bool {
        let input = self.bottom_shape(id, 0);
        let mut sizes = self.overrides.assumed.values();
        (!plan.is_known || plan.operation == Operation::Python)
            && !layer.is_opaque
            && layer.params.is_empty()
            && input.count().get().is_some()
            && input.dims().len() <= 2
            && sizes.any(|size| matches!(size.sources[..], [SizeSource::Trial]))
    }

    /// Approximates an unknown layer for the memory estimate, if its position in the net shows that it needs little
    /// memory.
    pub(super) fn approximate(&self, id: NodeId, layer: &Layer, set_up: &mut Planned) {
        let node = self.graph.node(id);
        if set_up.plan.is_valid || !set_up.faults.is_empty() {
            return;
        }
        // Only a `Plan` without errors is shared between layers, so this `Rc` has a single owner.
        let Some(plan) = Rc::get_mut(&mut set_up.plan) else {
            return;
        };
        let is_last = self.graph.layer_readers(id).next().is_none();
        let only_alters =
            node.tops.len() == 1 && self.graph.is_in_place(id, 0) && layer.params.is_empty();
        if layer.bottoms.is_empty() {
            // An unknown data layer. Its tops are counted when another layer reads them.
            plan.effect = Effect::Unstated;
        } else if is_last && Scoring::of(layer).is_some() {
            set_up.tops.fill(Shape::from_iter([1]));
            plan.traffic.bottoms_on_host = true;
        } else if only_alters && !plan.is_known {
            set_up.tops[0] = self.shapes[node.bottoms[0]].clone();
        } else if self.only_alters_vectors(id, layer, plan) {
            let parts = set_up.tops.iter_mut().zip(&node.tops);
            for (shape, _) in parts.filter(|&(_, &top)| !self.is_only_scored_against(top)) {
                *shape = self.shapes[node.bottoms[0]].clone();
            }
        } else {
            return;
        }
        plan.traffic.tops_on_host = true;
        plan.is_approximate = true;
    }
}

/// Guesses the shape of a loss's target from its prediction. A spatial map gets one label for each pixel. A vector or a
/// 3-channel image gets a target of the same shape.
fn likely_target(prediction: &Shape) -> Option<Shape> {
    const COLOURS: i64 = 3;
    prediction.count().get()?;
    let is_label_map = prediction.count_from(2).differs(1) && prediction.dim(1).differs(COLOURS);
    Some(if is_label_map {
        prediction.with(1, 1)
    } else {
        prediction.clone()
    })
}

/// Appends axes of size 1 until the shape has `rank` axes.
fn padded(shape: &Shape, rank: usize) -> Shape {
    let ones = std::iter::repeat_n(1, rank.saturating_sub(shape.dims().len()));
    shape.clone().then(&ones.collect())
}

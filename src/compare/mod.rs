//! What differs in meaning between two nets: the one that was trained, and another that is to run its weights.

mod input;
mod settings;
mod structure;
mod twins;

pub use input::input_changes;
pub use settings::{Change, fingerprint};

use crate::analysis::Analysis;
use crate::graph::NodeId;
use crate::layers::plan::Weight;
use crate::layers::{Family, Operation};
use crate::model::Layer;
use twins::Twins;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Leaves out what rightly differs between training and use, such as losses, Dropout and auxiliary heads.
    Drift,
    Whole,
}

#[derive(Clone, Copy)]
pub struct Pair<'p, 'a, 'b> {
    pub trained: &'p Analysis<'a>,
    pub other: &'p Analysis<'b>,
    pub scope: Scope,
}

/// `trained` is a node of the trained net, and the other fields are nodes of the other net.
pub enum Difference {
    Setting {
        trained: NodeId,
        other: NodeId,
        change: Change,
    },
    Retyped {
        trained: NodeId,
        other: NodeId,
    },
    /// It has weights, and no namesake to get them from. `trained` is the layer in its place.
    Unnamed {
        trained: Option<NodeId>,
        other: NodeId,
    },
    /// `reader` would have read it.
    Dropped {
        trained: NodeId,
        reader: Option<NodeId>,
    },
    Added {
        other: NodeId,
    },
    Rewired {
        trained: NodeId,
        other: NodeId,
    },
}

pub struct Comparison {
    pub differences: Vec<Difference>,
    /// The nodes that stand for each other, the trained one first.
    pub twins: Vec<(NodeId, NodeId)>,
}

impl Pair<'_, '_, '_> {
    pub fn compare(self) -> Comparison {
        let twins = Twins::find(self);
        let mut differences = Vec::new();
        for (other, layer) in self
            .other
            .layers()
            .filter(|&(id, _)| self.counts(self.other, id))
        {
            let trained = twins.of_other[other];
            let namesake =
                trained.filter(|&id| layer_at(self.trained, id).name.value == layer.name.value);
            if namesake.is_none() && self.needs_trained_weights(other) {
                differences.push(Difference::Unnamed { trained, other });
            }
            let Some(trained) = trained else { continue };
            if layer_at(self.trained, trained).kind.value != layer.kind.value
                && !self.are_one_convolution(trained, other)
            {
                if self.is_compared(trained, other) {
                    differences.push(Difference::Retyped { trained, other });
                }
            } else if self.is_compared(trained, other) {
                let changes = settings::changes(self, trained, other, twins.merges_batch_norm);
                differences.extend(changes.into_iter().map(|change| Difference::Setting {
                    trained,
                    other,
                    change,
                }));
            }
        }
        differences.extend(structure::differences(self, &twins));
        Comparison {
            differences,
            twins: twins.pairs().collect(),
        }
    }

    /// Whether a layer is part of what the net computes from its input.
    fn counts(self, net: &Analysis, id: NodeId) -> bool {
        let Some(layer) = net.graph.node(id).layer else {
            return false;
        };
        let is_left_out = match self.scope {
            Scope::Drift => net.computes(id, Operation::Dropout) || is_loss(net, id),
            Scope::Whole => false,
        };
        !layer.bottoms.is_empty() && !net.computes(id, Operation::Split) && !is_left_out
    }

    /// Forks have faster layers for a depthwise convolution, under other names.
    fn are_one_convolution(self, trained: NodeId, other: NodeId) -> bool {
        let convolves = |net: &Analysis, id: NodeId| {
            let plan = &net.plans[id];
            plan.family == Family::Convolution
                && plan.operation != Operation::Deconvolution
                && plan.facts.groups.is_some_and(|groups| groups > 1)
        };
        convolves(self.trained, trained) && convolves(self.other, other)
    }

    /// Python layers and those that pick boxes are set up differently for training on purpose.
    fn is_compared(self, trained: NodeId, other: NodeId) -> bool {
        let is_readable =
            !layer_at(self.trained, trained).is_opaque && !layer_at(self.other, other).is_opaque;
        is_readable
            && (self.scope == Scope::Whole
                || is_plain(self.trained, trained) && is_plain(self.other, other))
    }

    /// A filler that a deploy net keeps for a fixed layer, as for bilinear upsampling, gives it all that it needs.
    fn needs_trained_weights(self, other: NodeId) -> bool {
        let is_fixed = |(index, weight): (usize, &Weight)| {
            let filler = weight.filler.filter(|filler| filler.exists());
            let is_bilinear =
                filler.is_some_and(|filler| filler.text_or_default("type") == "bilinear");
            is_bilinear
                || filler.is_some() && !self.other.learns(other, index)
                || self.other.borrowed.contains_key(&(other, index))
        };
        let weights = &self.other.plans[other].weights;
        weights
            .iter()
            .enumerate()
            .next()
            .is_some_and(|first| !is_fixed(first))
    }
}

/// Of a node that is no Split of Caffe's.
pub fn layer_at<'a>(net: &Analysis<'a>, id: NodeId) -> &'a Layer<'a> {
    net.graph
        .node(id)
        .layer
        .expect("only the file's layers are compared")
}

fn is_loss(net: &Analysis, id: NodeId) -> bool {
    net.plans[id].family == Family::Loss || net.plans[id].gradient.is_loss
}

/// Whether it is known to compute the same in training and in use.
fn is_plain(net: &Analysis, id: NodeId) -> bool {
    let plan = &net.plans[id];
    let picks_boxes = plan.family == Family::Detection && !net.computes(id, Operation::PriorBox);
    let reads_labels = plan.family == Family::Dense && net.graph.node(id).bottoms.len() > 1;
    plan.is_known
        && !plan.is_approximate
        && !reads_labels
        && !picks_boxes
        && !net.computes(id, Operation::Python)
}

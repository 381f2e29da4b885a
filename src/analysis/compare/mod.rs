//! Finds the semantic differences between a trained net and another net that loads its weights.
//!
//! With `Scope::Whole`, an empty result proves that every layer has a matching layer (its "twin") with the same type,
//! the same settings and the same inputs.

mod dataflow;
mod fields;
mod input;
mod resolve;
mod settings;
mod sharing;
mod side;
mod states;
mod structure;
mod twins;
mod windows;

pub use dataflow::{Origin, Overwrite, describe_origins, describe_overwrites};
pub use input::preprocessing_changes;
pub use settings::{SettingChange, fingerprint};
pub use states::{MOST_STATES, shared_states};

use crate::analysis::shapes::Analysis;
use crate::base::fault::Fault;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::{Layer, Phase};
use dataflow::Dataflow;
use input::Inputs;
use settings::Value;
use twins::Twins;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Reports only likely mistakes. It ignores normal differences between training and deploy nets, such as losses and Dropout.
    Drift,
    Whole,
}

#[derive(Clone, Copy)]
pub struct Pair<'p, 'a, 'b> {
    pub trained: &'p Analysis<'a>,
    pub other: &'p Analysis<'b>,
    pub scope: Scope,
    /// True if `trained` was read from the .caffemodel that `other` loads. In that case, no tool can have merged layers
    /// (such as BatchNorm into a convolution) after training.
    pub is_stored: bool,
}

/// One difference between the nets. `trained` fields refer to the trained net, and other node fields to the other net.
pub enum Difference {
    Setting {
        trained: NodeId,
        other: NodeId,
        change: SettingChange,
    },
    Retyped {
        trained: NodeId,
        other: NodeId,
    },
    /// A layer has weights, but no trained layer has its name. `trained` is the trained net's layer at the same position.
    Unnamed {
        trained: Option<NodeId>,
        other: NodeId,
    },
    /// A trained layer is missing from the other net. `reader` is the layer that would have read its output.
    Dropped {
        trained: NodeId,
        reader: Option<NodeId>,
    },
    Added {
        other: NodeId,
    },
    /// A layer reads different inputs. `reads` holds its bottoms' origins in the trained net and in the other net.
    Rewired {
        trained: NodeId,
        other: NodeId,
        reads: [Vec<Option<Origin>>; 2],
    },
    /// In-place writes affect the layer differently in the two nets.
    Overwritten {
        trained: NodeId,
        other: NodeId,
        overwrites: [Vec<Overwrite>; 2],
    },
    /// The layer shares the weights of `owner` only in the other net.
    Tied {
        trained: NodeId,
        other: NodeId,
        owner: NodeId,
    },
    /// The layer shares the weights of `owner` only in the trained net. `owner` is a node of the trained net.
    Untied {
        other: NodeId,
        owner: NodeId,
    },
    /// The layer's weights have a different shape, although this layer and all earlier layers have the same settings.
    Weights {
        trained: NodeId,
        other: NodeId,
        change: SettingChange,
    },
    /// An input has a different shape, or exists in only one net.
    Input {
        trained: Option<Origin>,
        other: Option<Origin>,
    },
    /// A net-level setting differs.
    Net(SettingChange),
}

impl Difference {
    /// Returns the first affected layer in the net that loads the trained weights.
    fn start(&self) -> Option<NodeId> {
        match *self {
            Self::Setting { other, .. }
            | Self::Retyped { other, .. }
            | Self::Unnamed { other, .. }
            | Self::Added { other }
            | Self::Rewired { other, .. }
            | Self::Overwritten { other, .. }
            | Self::Weights { other, .. }
            | Self::Tied { other, .. }
            | Self::Untied { other, .. } => Some(other),
            Self::Dropped { reader, .. } => reader,
            Self::Input { .. } | Self::Net(_) => None,
        }
    }

    pub fn only_affects_training(&self) -> bool {
        matches!(self, Self::Setting { change, .. } | Self::Net(change) if change.only_affects_training)
    }
}

pub struct Comparison {
    pub differences: Vec<Difference>,
    /// The pairs of matching nodes that were compared, as (trained, other).
    pub twins: Vec<(NodeId, NodeId)>,
}

impl Pair<'_, '_, '_> {
    pub fn compare(self) -> Comparison {
        let their_flow = Dataflow::new(self, self.trained, self.other);
        let own_flow = Dataflow::new(self, self.other, self.trained);
        let twins = Twins::find(self, &their_flow, &own_flow);
        let inputs = Inputs::new(self);
        let mut differences = inputs.differences(self);
        for (other, _) in self.other.layers().filter(|&(id, _)| own_flow.counts[id]) {
            differences.extend(self.layer_differences(&twins, other));
        }
        differences.extend(structure::differences(
            self,
            &twins,
            &inputs,
            &their_flow,
            &own_flow,
        ));
        differences.extend(sharing::differences(self, &twins));
        let compared: Vec<_> = twins
            .pairs()
            .filter(|&(trained, other)| self.is_compared(trained, other))
            .collect();
        differences.extend(self.unexplained_weights(&compared, &differences));
        if self.scope == Scope::Whole {
            differences.extend(settings::net_changes(self).into_iter().map(Difference::Net));
        }
        Comparison {
            differences,
            twins: compared,
        }
    }

    /// Returns the differences in one layer's name, type and settings.
    fn layer_differences(self, twins: &Twins, other: NodeId) -> Vec<Difference> {
        let mut found = Vec::new();
        let layer = layer_at(self.other, other);
        let trained = twins.of_other[other];
        let has_same_name =
            trained.is_some_and(|id| layer_at(self.trained, id).name.value == layer.name.value);
        if !has_same_name && self.needs_trained_weights(other) {
            found.push(Difference::Unnamed { trained, other });
        }
        let Some(trained) = trained.filter(|&trained| self.is_compared(trained, other)) else {
            return found;
        };
        if layer_at(self.trained, trained).kind.value != layer.kind.value
            && !self.are_one_convolution(trained, other)
        {
            found.push(Difference::Retyped { trained, other });
            return found;
        }
        for change in settings::layer_changes(self, trained, other) {
            let gains_merged_bias = twins.merges_batch_norm
                && change
                    .declared
                    .is_some_and(|field| field.name == "bias_term");
            if !gains_merged_bias {
                found.push(Difference::Setting {
                    trained,
                    other,
                    change,
                });
            }
        }
        found
    }

    /// Reports the first layer whose weights have a different size although no earlier layer differs. The cause is then
    /// a different input size.
    fn unexplained_weights(
        self,
        twins: &[(NodeId, NodeId)],
        differences: &[Difference],
    ) -> Option<Difference> {
        let counted = differences
            .iter()
            .filter(|difference| !difference.only_affects_training());
        let first = counted
            .map(|difference| difference.start().unwrap_or(0))
            .min();
        let mut before = twins
            .iter()
            .filter(|&&(_, other)| first.is_none_or(|first| other < first));
        before.find_map(|&(trained, other)| {
            let theirs = &self.trained.plans[trained].weights.first()?.shape;
            let own = &self.other.plans[other].weights.first()?.shape;
            // Compare only the value counts, because forks store the same weights with different axes.
            if !theirs.count().differs(own.count()) {
                return None;
            }
            let change = SettingChange::of_fact(
                "weights",
                Value::new(theirs, layer_at(self.trained, trained).name.span),
                Value::new(own, layer_at(self.other, other).name.span),
            )?;
            Some(Difference::Weights {
                trained,
                other,
                change,
            })
        })
    }

    /// Returns true if a layer takes part in the comparison, because it affects what the net computes from its input.
    fn counts(self, net: &Analysis, id: NodeId) -> bool {
        let Some(layer) = net.graph.node(id).layer else {
            return false;
        };
        let hands_on = net.computes(id, Operation::Split);
        let drops_out = net.computes(id, Operation::Dropout);
        let is_left_out = match self.scope {
            Scope::Drift => {
                // With `scale_train: false`, Dropout scales its input at test time, so it affects the result.
                let scales = || {
                    layer
                        .settings("dropout_param")
                        .flag("scale_train")
                        .is_some_and(|flag| !flag.value)
                };
                layer.bottoms.is_empty()
                    || hands_on
                    || drops_out && !scales()
                    || net.plans[id].family == Family::Loss
                    || net.plans[id].gradient.is_loss
            }
            Scope::Whole => {
                let is_idle = hands_on || drops_out && phase_of(net, layer) == Phase::Test;
                let has_other_settings = || {
                    let settings = side::written_settings(layer);
                    settings.iter().any(|(path, setting)| {
                        path != "dropout_param.dropout_ratio"
                            && path != "phase"
                            && setting.text != setting.if_absent()
                    })
                };
                net.computes(id, Operation::Input) && layer.bottoms.is_empty()
                    || is_idle && layer.bottoms.len() == 1 && !has_other_settings()
            }
        };
        !is_left_out
    }

    /// Returns true if both layers are grouped convolutions. Forks have faster depthwise layers with other type names.
    fn are_one_convolution(self, trained: NodeId, other: NodeId) -> bool {
        let convolves = |net: &Analysis, id: NodeId| {
            let plan = &net.plans[id];
            plan.family == Family::Convolution
                && plan.operation != Operation::Deconvolution
                && plan.facts.groups.is_some_and(|groups| groups > 1)
        };
        convolves(self.trained, trained) && convolves(self.other, other)
    }

    /// Returns false for layers whose settings differ on purpose between training and deployment, such as Python and
    /// detection layers.
    fn is_compared(self, trained: NodeId, other: NodeId) -> bool {
        let is_alike_in_use =
            |net: &Analysis, id: NodeId| !layer_at(net, id).is_opaque && !differs_in_use(net, id);
        // A layer of unknown type may have extra label bottoms in training, so require the same type and number of bottoms.
        let are_plain = is_plain(self.trained, trained) && is_plain(self.other, other);
        let [theirs, own] = [layer_at(self.trained, trained), layer_at(self.other, other)];
        let is_wired_alike =
            theirs.kind.value == own.kind.value && theirs.bottoms.len() == own.bottoms.len();
        self.scope == Scope::Whole
            || is_alike_in_use(self.trained, trained)
                && is_alike_in_use(self.other, other)
                && (are_plain || is_wired_alike)
    }

    /// Returns true if a layer must load trained weights. A fixed layer with a deterministic filler, such as bilinear
    /// upsampling, does not need them.
    fn needs_trained_weights(self, other: NodeId) -> bool {
        let plan = &self.other.plans[other];
        if self.scope == Scope::Whole {
            // An unknown layer may have weights.
            return !plan.weights.is_empty() || !plan.is_known;
        }
        let filler = self.other.filler(other, 0).filter(|filler| filler.exists());
        let fills = |kind: &str| {
            filler.is_some_and(|filler| filler.text_or_default("type").starts_with(kind))
        };
        let is_fixed = fills("bilinear")
            || fills("constant") && !self.other.learns(other, 0)
            || self.other.borrowed.contains_key(&(other, 0));
        !plan.weights.is_empty() && !is_fixed
    }
}

/// Returns a node's layer. Panics for a Split that Caffe inserted.
pub fn layer_at<'a>(net: &Analysis<'a>, id: NodeId) -> &'a Layer<'a> {
    net.graph
        .node(id)
        .layer
        .expect("only the file's layers are compared")
}

fn phase_of(net: &Analysis, layer: &Layer) -> Phase {
    Phase::of(layer.block).unwrap_or(net.state.phase)
}

/// Returns true if Caffe certainly aborts on the net.
pub fn aborts(net: &Analysis) -> bool {
    net.abort_count() > 0 || net.net.faults.iter().any(Fault::aborts)
}

/// Returns true if the layer is known to compute the same result in training and in deployment.
fn is_plain(net: &Analysis, id: NodeId) -> bool {
    let plan = &net.plans[id];
    plan.is_known && !plan.is_approximate && !differs_in_use(net, id)
}

fn differs_in_use(net: &Analysis, id: NodeId) -> bool {
    let plan = &net.plans[id];
    let picks_boxes = plan.family == Family::Detection && !net.computes(id, Operation::PriorBox);
    let reads_labels = plan.family == Family::Dense && net.graph.node(id).bottoms.len() > 1;
    picks_boxes || reads_labels || net.computes(id, Operation::Python)
}

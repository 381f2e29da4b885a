//! Translates a net to an ONNX graph, or reports the layers that cannot be translated exactly.
//!
//! The translation needs no weights, so `check --target onnx` and `export` share this code.

mod builder;
mod dynamic;
mod encode;
mod graph;
mod layers;
mod ports;
mod size;
mod support;
mod walk;

pub use dynamic::translate_dynamic;
pub use encode::{Encoded, OPSET, Weights};
pub use graph::{Axis, Data, Graph, Port};
#[cfg(test)]
pub use support::TYPES;
pub use support::is_supported;
pub use walk::declared_inputs;

use crate::analysis::shapes::Analysis;
use crate::base::finding::Finding;
use crate::caffe::layers::formula::Formula;
use crate::caffe::layers::{Family, is_input};
use crate::caffe::model::Layer;

pub struct Translation {
    /// The graph. It is incomplete if some layers could not be exported.
    pub graph: Graph,
    pub refusals: Vec<Finding>,
    /// Notes for the user about a successful export.
    pub notes: Vec<String>,
}

/// Translates a net with fixed sizes. `net` must be a deploy net in TEST.
pub fn translate(net: &Analysis) -> Translation {
    walk::translate(net, &walk::declared_inputs(net))
}

/// Returns the reasons why `export` would fail. For a training net, it skips the layers that the deploy net will not
/// have.
pub fn refusals(net: &Analysis) -> Vec<Finding> {
    if !is_for_training(net) {
        return translate(net).refusals;
    }
    let mut is_dropped = vec![false; net.plans.len()];
    let mut refusals = Vec::new();
    for (id, layer) in net.layers() {
        let follows_a_loss = (0..layer.bottoms.len())
            .filter_map(|slot| net.feeder(id, slot))
            .any(|(feeder, _)| is_dropped[feeder]);
        is_dropped[id] = follows_a_loss || is_scorer(net, id);
        if !is_dropped[id] && !layer.bottoms.is_empty() {
            refusals.extend(support::refusals(layer, &net.plans[id]));
        }
    }
    refusals
}

/// Returns true if a deploy net must be made before export: the net has its own data layer, or has weights and a loss
/// or metric.
pub fn is_for_training(net: &Analysis) -> bool {
    let has_input = net.layers().any(|(_, layer)| is_input(layer));
    let reads_data = |(id, layer): (usize, &Layer)| match net.plans[id].formula {
        Formula::Input | Formula::Parameter => false,
        Formula::Constants(_) | Formula::Random { .. } if has_input => false,
        _ => layer.bottoms.is_empty() && !is_input(layer),
    };
    let has_weights = net.plans.iter().any(|plan| !plan.weights.is_empty());
    net.layers().any(reads_data)
        || has_weights && net.layers().any(|(id, _)| is_scorer(net, id))
        || !has_input
            && net
                .net
                .layers
                .iter()
                .any(|layer| layer.bottoms.is_empty() && !layer.is_in(&net.state))
}

fn is_scorer(net: &Analysis, id: usize) -> bool {
    net.plans[id].family == Family::Loss || net.plans[id].gradient.is_loss
}

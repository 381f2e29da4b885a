//! Detects weights in which a tool has merged each BatchNorm and Scale into the preceding layer.

use crate::caffe::graph::NodeId;
use crate::caffe::layers::plan::WeightKind;
use crate::lint::rules::prelude::*;

/// For a BatchNorm, or a Scale after a BatchNorm, returns the layer that it seems to have been merged into.
pub fn merged_into(model: &Model, analysis: &Analysis, id: NodeId) -> Option<NodeId> {
    let is_norm = |id: &NodeId| analysis.computes(*id, Operation::BatchNorm);
    let has_matrix = |id: NodeId| {
        let first = analysis.plans[id].weights.first();
        first.is_some_and(|weight| weight.kind == WeightKind::Matrix)
    };
    let norm = [id, analysis.feeder(id, 0)?.0].into_iter().find(is_norm)?;
    let (host, layer) = analysis.feeder(norm, 0)?;
    let has_bias = model.stored(layer)?.1.len() == 2;
    // A stored BatchNorm has three blobs. If no stored layer has three, the file has no BatchNorm under any name.
    let mut stored = model
        .weights
        .iter()
        .flat_map(|file| file.layers.iter().flatten());
    (has_matrix(host) && !has_matrix(id) && has_bias && stored.all(|(_, blobs)| blobs.len() < 3))
        .then_some(host)
}

/// Whether a BatchNorm merge gave this layer a stored bias, although the prototxt declares no bias for it.
pub fn adds_bias(model: &Model, analysis: &Analysis, id: NodeId) -> bool {
    let mut readers = analysis.graph.layer_readers(id);
    analysis.plans[id].weights.len() == 1
        && readers.any(|reader| merged_into(model, analysis, reader) == Some(id))
}

//! Traces an SSD whose predictions disagree with its priors back to the convolutions to change.

use rustc_hash::FxHashMap;

use super::Analysis;
use crate::base::fault::FaultKind;
use crate::base::shape::Dim;

use crate::caffe::graph::NodeId;
use crate::caffe::layers::plan::Role;
use crate::caffe::layers::{Family, LayerFault, Operation};
use crate::caffe::model::Layer;

const MOST_STEPS: usize = 16;
const MOST_LAYERS: usize = 1000;
/// Each detector searches all the faults.
const MOST_DETECTORS: usize = 64;

/// Heads whose `num_output` explains why a detector's bottom has the wrong size.
pub(super) struct WrongHeads<'a> {
    /// Each with the priors for one cell of its map.
    pub heads: Vec<(&'a Layer<'a>, i64)>,
    pub values_per_prior: i64,
    pub are_scores: bool,
}

/// For each of the set-ups' faults that is about a detector's heads, by its place in `faults`, the heads to change.
pub(super) fn find<'a>(
    analysis: &Analysis<'a>,
    faults: &[(NodeId, LayerFault)],
) -> FxHashMap<usize, WrongHeads<'a>> {
    let mut found = FxHashMap::default();
    let detectors = analysis
        .graph
        .node_ids()
        .filter_map(|id| match analysis.plans[id].role {
            Role::BoxReader { offsets, scores } => Some((id, [offsets, scores])),
            _ => None,
        });
    for (detector, wanted) in detectors.take(MOST_DETECTORS) {
        let priors = ends(analysis, detector, 2, &mut Vec::new());
        for (slot, each) in wanted.into_iter().enumerate() {
            let mut on_the_way = Vec::new();
            let heads = ends(analysis, detector, slot, &mut on_the_way);
            let is_about_them = |(id, fault): &(NodeId, LayerFault)| match fault.kind {
                FaultKind::DetectionHead => {
                    *id == detector && fault.involves.iter().any(|(bottom, _)| *bottom == slot)
                }
                // Caffe stops at the Reshape before the softmax, if the scores do not divide by the classes.
                FaultKind::Shape => {
                    on_the_way.contains(id) && row_length(analysis, *id) == Some(each)
                }
                _ => false,
            };
            if let Some(at) = faults.iter().position(is_about_them) {
                let heads = changes(analysis, &heads, &priors, each);
                found.insert(
                    at,
                    WrongHeads {
                        heads,
                        values_per_prior: each,
                        are_scores: slot == 1,
                    },
                );
            }
        }
    }
    found
}

impl WrongHeads<'_> {
    /// The `num_output` of a head with so many priors for each cell.
    pub fn outputs(&self, per_cell: i64) -> i64 {
        per_cell.saturating_mul(self.values_per_prior)
    }
}

/// The last dimension that a Reshape asks for.
fn row_length(analysis: &Analysis, id: NodeId) -> Option<i64> {
    if analysis.plans[id].operation != Operation::Reshape {
        return None;
    }
    let shape = analysis
        .graph
        .node(id)
        .layer?
        .settings("reshape_param")
        .block("shape");
    shape.ints("dim").last().map(|dim| dim.value)
}

/// The convolutions or PriorBox layers whose outputs, joined in this order, make a bottom.
fn ends(analysis: &Analysis, id: NodeId, slot: usize, on_the_way: &mut Vec<NodeId>) -> Vec<NodeId> {
    let mut found = Vec::new();
    let mut pending = vec![(id, slot, 0)];
    while let Some((reader, slot, steps)) = pending.pop() {
        if steps >= MOST_STEPS || on_the_way.len() >= MOST_LAYERS {
            return Vec::new();
        }
        let Some((writer, layer)) = analysis.feeder(reader, slot) else {
            return Vec::new();
        };
        let plan = &analysis.plans[writer];
        if plan.family == Family::Convolution || matches!(plan.role, Role::Priors { .. }) {
            found.push(writer);
        } else {
            on_the_way.push(writer);
            let inputs = if plan.operation == Operation::Concat {
                layer.bottoms.len()
            } else {
                1
            };
            pending.extend((0..inputs).rev().map(|slot| (writer, slot, steps + 1)));
        }
    }
    found
}

/// Each head with a wrong `num_output`, and its priors for each cell. Empty unless heads and priors pair up.
fn changes<'a>(
    analysis: &Analysis<'a>,
    heads: &[NodeId],
    priors: &[NodeId],
    each: i64,
) -> Vec<(&'a Layer<'a>, i64)> {
    let mut changes = Vec::new();
    if heads.len() != priors.len() {
        return changes;
    }
    for (&head, &prior) in heads.iter().zip(priors) {
        let output = analysis.top_shape(head, 0);
        let (Role::Priors { per_cell }, Some(layer)) =
            (analysis.plans[prior].role, analysis.graph.node(head).layer)
        else {
            return Vec::new();
        };
        if output
            .count_from(2)
            .differs(analysis.bottom_shape(prior, 0).count_from(2))
        {
            return Vec::new();
        }
        if output.dim(1).differs(Dim::from(per_cell) * each) {
            changes.push((layer, per_cell));
        }
    }
    changes
}

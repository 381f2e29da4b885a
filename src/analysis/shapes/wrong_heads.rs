//! For an SSD whose predictions do not match its priors, finds the convolutions to change.

use rustc_hash::FxHashMap;

use super::Analysis;
use crate::base::fault::FaultKind;
use crate::base::shape::Dim;

use crate::caffe::graph::NodeId;
use crate::caffe::layers::plan::Role;
use crate::caffe::layers::{LayerFault, Operation};
use crate::caffe::model::Layer;

/// The SSD prediction convolutions whose `num_output` gives a detection layer's bottom the wrong size.
pub(super) struct WrongHeads<'a> {
    /// Each head, with the number of priors for each cell of its feature map.
    pub heads: Vec<(&'a Layer<'a>, i64)>,
    pub values_per_prior: i64,
    pub are_scores: bool,
}

/// For each shape error caused by SSD prediction convolutions, returns the ones to change. The key is the index in `faults`.
pub(super) fn find<'a>(
    analysis: &Analysis<'a>,
    faults: &[(NodeId, LayerFault)],
) -> FxHashMap<usize, WrongHeads<'a>> {
    let mut found = FxHashMap::default();
    let is_head = |id: NodeId| {
        analysis.sets_channels(id) || matches!(analysis.plans[id].role, Role::Priors { .. })
    };
    // If the number of scores is not a multiple of the class count, Caffe already aborts at the Reshape before the
    // Softmax.
    let reshapes: FxHashMap<NodeId, usize> = (faults.iter().zip(0..))
        .filter(|((_, fault), _)| fault.kind == FaultKind::Shape)
        .map(|((id, _), at)| (*id, at))
        .collect();
    for detector in analysis.graph.node_ids() {
        let Role::BoxReader { offsets, scores } = analysis.plans[detector].role else {
            continue;
        };
        let makers =
            |slot: usize| analysis.makers(analysis.graph.node(detector).bottoms[slot], is_head);
        let ends = |slot: usize| Vec::from_iter(makers(slot).filter(|&id| is_head(id)));
        let first = faults.partition_point(|(id, _)| *id < detector);
        let own = faults
            .iter()
            .zip(0..)
            .skip(first)
            .take_while(|((id, _), _)| *id == detector);
        for (slot, each) in [offsets, scores].into_iter().enumerate() {
            let mut on_the_way = makers(slot).filter(|&id| row_length(analysis, id) == Some(each));
            let at_detector = own.clone().find(|((_, fault), _)| {
                fault.kind == FaultKind::DetectionHead
                    && fault.involves.iter().any(|(bottom, _)| *bottom == slot)
            });
            let at_reshape = on_the_way.find_map(|id| reshapes.get(&id).copied());
            if let Some(at) = at_reshape.or(at_detector.map(|(_, at)| at)) {
                let wrong = WrongHeads {
                    heads: changes(analysis, &ends(slot), &ends(2), each),
                    values_per_prior: each,
                    are_scores: slot == 1,
                };
                found.insert(at, wrong);
            }
        }
    }
    found
}

impl WrongHeads<'_> {
    /// Returns the `num_output` that a head needs for `per_cell` priors in each cell.
    pub fn outputs(&self, per_cell: i64) -> i64 {
        per_cell.saturating_mul(self.values_per_prior)
    }
}

/// Returns the last `dim` of a Reshape, or `None` for another layer.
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

/// Returns each head with a wrong `num_output`, with its priors for each cell. The list is empty if the heads cannot be
/// paired with the PriorBox layers.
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

//! Which layers and bottoms Caffe runs backward. Its marks are on blobs, so in-place versions share them.

use super::{Graph, NodeId};

/// What a node's set-up adds to the wiring.
#[derive(Clone, Copy, Default)]
pub struct Learning {
    /// It has a weight blob whose `lr_mult` is not 0.
    pub learns: bool,
    /// Its first top is a loss unless the file says otherwise.
    pub is_loss: bool,
    /// Each top needs a gradient only if its own bottom does.
    pub is_transparent: bool,
    /// A bottom that `force_backward` leaves alone.
    pub label: Option<usize>,
}

#[derive(Default)]
pub struct Backward {
    /// For each node, whether its backward pass runs.
    pub runs: Vec<bool>,
    /// For each version, whether its reader computes a gradient for it.
    pub reaches: Vec<bool>,
    /// For each version, whether it counts towards the loss with a weight of its own.
    pub is_loss: Vec<bool>,
    pub has_loss: bool,
}

impl Backward {
    pub fn new(graph: &Graph, is_forced: bool, learning: impl Fn(NodeId) -> Learning) -> Self {
        let (mut runs, mut reaches) = (
            vec![false; graph.dag.node_count()],
            vec![false; graph.versions.len()],
        );
        let mut is_loss = reaches.clone();
        let mut has_unnamed_loss = runs.clone();
        let mut needs_gradient = vec![false; graph.blob_count];
        let blob = |version: &usize| graph.versions[*version].blob;
        for id in graph.node_ids() {
            let (node, own) = (graph.node(id), learning(id));
            let ordered = node.layer.map_or(&[][..], |layer| &layer.propagate_down);
            for (slot, bottom) in node.bottoms.iter().enumerate() {
                reaches[*bottom] = ordered
                    .get(slot)
                    .map_or(needs_gradient[blob(bottom)], |order| order.value);
            }
            runs[id] = own.learns
                || node
                    .bottoms
                    .iter()
                    .any(|bottom| needs_gradient[blob(bottom)]);
            for (slot, top) in node.tops.iter().enumerate() {
                let own_bottom = node.bottoms.get(slot).filter(|_| own.is_transparent);
                needs_gradient[blob(top)] |=
                    own_bottom.map_or(runs[id], |bottom| needs_gradient[blob(bottom)]);
                is_loss[*top] = graph.versions[*top]
                    .loss_weight
                    .map_or(own.is_loss && slot == 0, |weight| weight != 0.0);
            }
            let first_weight = node.layer.and_then(|layer| layer.loss_weights.first());
            has_unnamed_loss[id] = own.is_loss
                && node.tops.is_empty()
                && first_weight.is_none_or(|weight| weight.value != 0.0);
        }

        let (mut is_under_loss, mut is_skipped) =
            (vec![false; graph.blob_count], vec![false; graph.blob_count]);
        for id in graph.node_ids().rev() {
            let node = graph.node(id);
            let counts = has_unnamed_loss[id]
                || node
                    .tops
                    .iter()
                    .any(|top| is_loss[*top] || is_under_loss[blob(top)]);
            let is_cut_off = runs[id]
                && !has_unnamed_loss[id]
                && node.tops.iter().all(|top| is_skipped[blob(top)]);
            runs[id] &= counts && !is_cut_off;
            for bottom in &node.bottoms {
                reaches[*bottom] &= counts && !is_cut_off;
                is_under_loss[blob(bottom)] |= counts;
                is_skipped[blob(bottom)] |= !reaches[*bottom];
            }
        }

        for id in graph.node_ids().filter(|_| is_forced) {
            runs[id] = true;
            let label = learning(id).label;
            for (slot, bottom) in graph.node(id).bottoms.iter().enumerate() {
                reaches[*bottom] |= label != Some(slot);
            }
        }
        let has_loss = is_loss.contains(&true) || has_unnamed_loss.contains(&true);
        Self {
            runs,
            reaches,
            is_loss,
            has_loss,
        }
    }
}

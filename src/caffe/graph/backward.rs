//! Determines for which layers and bottoms Caffe runs the backward pass. Caffe tracks "needs backward" per blob, so the
//! input and the output of an in-place layer share that flag.

use super::{Graph, Node, NodeId, VersionId};

/// The properties of a layer that affect the backward pass, apart from its connections.
#[derive(Clone, Copy, Default)]
pub struct Learning {
    /// True if the layer has a weight blob whose `lr_mult` is not 0.
    pub learns: bool,
    /// True if the first top is a loss by default. `loss_weight` can override this.
    pub is_loss: bool,
    /// True if each top needs a gradient only when the bottom at the same index does.
    pub is_transparent: bool,
    /// The index of a bottom (usually the labels) for which `force_backward` does not force a gradient.
    pub label: Option<usize>,
}

#[derive(Default)]
pub struct Backward {
    /// For each node, whether its backward pass runs.
    pub runs: Vec<bool>,
    /// For each top (indexed by `VersionId`), whether the layer that reads it computes a gradient for it.
    pub reaches: Vec<bool>,
    /// For each top (indexed by `VersionId`), whether it is added to the net's loss with a non-zero weight.
    pub is_loss: Vec<bool>,
    pub has_loss: bool,
}

impl Backward {
    pub fn new(graph: &Graph, is_forced: bool, learning: impl Fn(NodeId) -> Learning) -> Self {
        let mut backward = Self {
            runs: vec![false; graph.dag.node_count()],
            reaches: vec![false; graph.versions.len()],
            is_loss: vec![false; graph.versions.len()],
            has_loss: false,
        };
        let learning: Vec<Learning> = graph.node_ids().map(learning).collect();
        let losses = backward.find_losses(graph, &learning);
        backward.has_loss = !losses.is_empty();
        backward.follow_weights(graph, &learning);
        backward.prune(graph, &learning, &graph.upstream(&losses));
        if is_forced {
            backward.force(graph, &learning);
        }
        backward
    }

    /// Sets `is_loss` for the tops that are losses, and returns the nodes that produce a loss.
    fn find_losses(&mut self, graph: &Graph, learning: &[Learning]) -> Vec<NodeId> {
        let mut losses = Vec::new();
        for (id, own) in learning.iter().enumerate() {
            let node = graph.node(id);
            for (slot, &top) in node.tops.iter().enumerate() {
                self.is_loss[top] = match graph.versions[top].loss_weight {
                    Some(weight) => weight != 0.0,
                    None => own.is_loss && slot == 0,
                };
            }
            if has_unnamed_loss(node, own) || node.tops.iter().any(|&top| self.is_loss[top]) {
                losses.push(id);
            }
        }
        losses
    }

    /// Marks the layers and blobs that depend on learned weights. Plain graph reachability is not enough, because in some
    /// layers (`is_transparent`) each top depends only on the bottom at the same index.
    fn follow_weights(&mut self, graph: &Graph, learning: &[Learning]) {
        let blob = |version: VersionId| graph.versions[version].blob;
        let mut needs_gradient = vec![false; graph.blob_count];
        for (id, own) in learning.iter().enumerate() {
            let node = graph.node(id);
            let orders = node.layer.map_or(&[][..], |layer| &layer.propagate_down);
            self.runs[id] = own.learns;
            for (slot, &bottom) in node.bottoms.iter().enumerate() {
                let is_needed = needs_gradient[blob(bottom)];
                self.reaches[bottom] = orders.get(slot).map_or(is_needed, |order| order.value);
                self.runs[id] |= is_needed;
            }
            for (slot, &top) in node.tops.iter().enumerate() {
                needs_gradient[blob(top)] |= match node.bottoms.get(slot) {
                    Some(&bottom) if own.is_transparent => needs_gradient[blob(bottom)],
                    _ => self.runs[id],
                };
            }
        }
    }

    /// Turns off the backward pass of layers that feed no loss, or that get no gradient from later layers. Like Caffe, it
    /// visits the layers from last to first, and in-place layers on one blob share that blob's flags.
    fn prune(&mut self, graph: &Graph, learning: &[Learning], is_under_loss: &[bool]) {
        let blob = |version: VersionId| graph.versions[version].blob;
        let mut is_skipped = vec![false; graph.blob_count];
        for id in graph.node_ids().rev() {
            let node = graph.node(id);
            let is_cut_off = self.runs[id]
                && !has_unnamed_loss(node, &learning[id])
                && node.tops.iter().all(|&top| is_skipped[blob(top)]);
            let gets_gradient = is_under_loss[id] && !is_cut_off;
            self.runs[id] &= gets_gradient;
            for &bottom in &node.bottoms {
                self.reaches[bottom] &= gets_gradient;
                is_skipped[blob(bottom)] |= !self.reaches[bottom];
            }
        }
    }

    fn force(&mut self, graph: &Graph, learning: &[Learning]) {
        self.runs.fill(true);
        for (id, own) in learning.iter().enumerate() {
            for (slot, &bottom) in graph.node(id).bottoms.iter().enumerate() {
                self.reaches[bottom] |= own.label != Some(slot);
            }
        }
    }
}

/// Whether the node is a loss layer without a top. Caffe adds an unnamed top to such a layer.
fn has_unnamed_loss(node: &Node, own: &Learning) -> bool {
    if !own.is_loss || !node.tops.is_empty() {
        return false;
    }
    let first_weight = node.layer.and_then(|layer| layer.loss_weights.first());
    first_weight.is_none_or(|weight| weight.value != 0.0)
}

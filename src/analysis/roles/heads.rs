//! Finds a net's heads: the convolutions and inner products that produce its scores.

use super::walk::walk_back;
use crate::analysis::shapes::Analysis;
use crate::base::source::Spanned;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::{Block, Layer};

/// Returns the settings block that holds the layer's `num_output`.
pub fn sizing_block<'a>(layer: &Layer<'a>) -> Option<Block<'a>> {
    layer
        .settings_blocks()
        .find(|block| block.has("num_output"))
}

/// Returns true if `group` equals the number of outputs, so that each output has its own group.
pub fn is_depthwise(layer: &Layer, outputs: i64) -> bool {
    let groups = layer.settings("convolution_param").int("group");
    outputs > 1 && groups.is_some_and(|groups| groups.value == outputs)
}

impl<'a> Analysis<'a> {
    /// Whether a node is a convolution or an inner product, which sets its own number of outputs.
    pub fn sets_channels(&self, id: NodeId) -> bool {
        matches!(self.plans[id].family, Family::Convolution | Family::Dense)
    }

    pub fn has_weights(&self, id: NodeId) -> bool {
        !self.plans[id].weights.is_empty() || self.sets_channels(id)
    }

    pub fn num_output(&self, id: NodeId) -> Option<Spanned<i64>> {
        let usual = match self.plans[id].family {
            Family::Convolution => "convolution_param",
            Family::Dense => "inner_product_param",
            _ => return None,
        };
        let layer = self.graph.node(id).layer?;
        let in_own_block = || sizing_block(layer)?.int("num_output");
        layer
            .settings(usual)
            .int("num_output")
            .or_else(in_own_block)
    }

    /// Returns true if a node's output has more channels when its input has more, as for pooling or an activation.
    pub fn passes_channels(&self, id: NodeId) -> bool {
        let plan = &self.plans[id];
        let is_passing = match plan.family {
            Family::Pooling | Family::Activation | Family::Normalization => true,
            Family::Plumbing => plan.operation != Operation::ArgMax && !self.splits_values(id),
            _ => false,
        };
        is_passing && plan.is_known
    }

    /// Whether a node's tops differ from each other, as those of a Slice do.
    pub fn splits_values(&self, id: NodeId) -> bool {
        let tops = self
            .graph
            .node(id)
            .layer
            .map_or(0, |layer| layer.tops.len());
        tops > 1 && !self.computes(id, Operation::Split)
    }

    /// Returns the bottoms whose channels end up in a node's top. Other bottoms only scale the first bottom or give it
    /// a size.
    pub fn merged_bottoms(&self, id: NodeId) -> &[VersionId] {
        let (plan, bottoms) = (&self.plans[id], &self.graph.node(id).bottoms);
        let merges = matches!(plan.operation, Operation::Concat | Operation::Eltwise);
        if merges
            || matches!(
                plan.family,
                Family::Detection | Family::Loss | Family::Other
            )
        {
            bottoms
        } else {
            &bottoms[..bottoms.len().min(1)]
        }
    }

    /// Returns the nodes that a blob is computed from, nearest first. The walk stops at, and includes, each node that
    /// `is_end` accepts.
    pub fn makers(
        &self,
        version: VersionId,
        is_end: impl Fn(NodeId) -> bool,
    ) -> impl Iterator<Item = NodeId> {
        let earlier = move |version: VersionId| match self.graph.versions[version].producer {
            Some(id) if self.computes(id, Operation::Split) => self.made_from(version),
            Some(id) if !is_end(id) => self.merged_bottoms(id),
            _ => &[],
        };
        walk_back([version], earlier).filter_map(|version| self.graph.versions[version].producer)
    }

    /// Returns the nodes that compute the scores in a blob, back to and including the last convolutions or inner products.
    pub fn last_layers(&self, version: VersionId) -> impl Iterator<Item = NodeId> {
        self.makers(version, |id| {
            self.sets_channels(id) && !self.reads_scores(id)
        })
    }

    /// Returns the convolutions or inner products that produce a blob's scores, nearest first. Two blobs with the same
    /// list hold the same prediction.
    pub fn heads(&self, version: VersionId) -> impl Iterator<Item = NodeId> {
        self.last_layers(version)
            .filter(|&id| self.sets_channels(id))
    }

    /// Returns true if a convolution only filters or upsamples class scores that an earlier layer produced.
    pub fn reads_scores(&self, id: NodeId) -> bool {
        let sized = self.graph.node(id).layer.zip(self.num_output(id));
        sized.is_some_and(|(layer, outputs)| {
            is_depthwise(layer, outputs.value) || self.enlarges_scores(id, layer, outputs.value)
        })
    }

    /// Returns true if a deconvolution upsamples class scores, rather than features with the same channel count. An
    /// input that passed an activation counts as features, unless the deconvolution is frozen.
    fn enlarges_scores(&self, id: NodeId, layer: &Layer, outputs: i64) -> bool {
        let shows_features = |maker: NodeId| {
            let plan = &self.plans[maker];
            let is_activation = plan.family == Family::Activation
                && !matches!(plan.operation, Operation::Dropout | Operation::Softmax);
            self.graph.node(maker).bottoms.is_empty()
                || is_activation && layer.lr_mult(0) != 0.0
                || self
                    .num_output(maker)
                    .is_some_and(|own| own.value < outputs)
        };
        let is_scores = |&input: &VersionId| {
            self.channels(input) == Some(outputs)
                && !self
                    .makers(input, |id| self.sets_channels(id))
                    .any(shows_features)
        };
        self.computes(id, Operation::Deconvolution)
            && self.graph.node(id).bottoms.first().is_some_and(is_scores)
    }

    /// Returns a blob's channel count. If its shape is unknown, the count comes from an earlier layer's `num_output`.
    pub fn channels(&self, version: VersionId) -> Option<i64> {
        let keeps_channels = |id: NodeId| {
            let plan = &self.plans[id];
            plan.is_known
                && !self.sets_channels(id)
                && !matches!(plan.operation, Operation::Concat | Operation::Reshape)
        };
        let mut path = self.path_back(version, keeps_channels);
        path.find_map(|version| {
            let stated = || self.num_output(self.graph.versions[version].producer?);
            (self.shapes[version].dim(1).get()).or_else(|| Some(stated()?.value))
        })
    }

    /// For each node, whether a later convolution or inner product reads its output as features.
    pub fn feeds_weights(&self) -> Vec<bool> {
        let mut feeds = vec![false; self.plans.len()];
        for (id, _) in self.layers().rev() {
            let passes_on = feeds[id] && self.plans[id].family != Family::Detection;
            if passes_on || self.sets_channels(id) && !self.reads_scores(id) {
                for &bottom in self.read_bottoms(id) {
                    if let Some(writer) = self.graph.writer(bottom) {
                        feeds[writer] = true;
                    }
                }
            }
        }
        feeds
    }

    /// Returns the convolutions and inner products that feed no other such layer, each with its `num_output`.
    pub fn last_heads(&self) -> Vec<(NodeId, &'a Layer<'a>, i64)> {
        let is_inner = self.feeds_weights();
        let last = self.layers().filter(|&(id, _)| !is_inner[id]);
        last.filter_map(|(id, layer)| Some((id, layer, self.num_output(id)?.value)))
            .collect()
    }
}

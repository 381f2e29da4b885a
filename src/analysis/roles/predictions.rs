//! Separates predictions, which are blobs that depend on weights, from blobs that are only data.

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::WeightKind;

/// Which blobs depend on weights. Each list is indexed by blob version.
pub struct Predictions<'n, 'a> {
    pub analysis: &'n Analysis<'a>,
    /// The blob is computed, directly or indirectly, by a layer with weights.
    follows_weights: Vec<bool>,
    /// The blob is computed, directly or indirectly, by a layer with weights that are not frozen.
    follows_learning: Vec<bool>,
    /// The first layer without bottoms or weights.
    first_source: Option<NodeId>,
}

impl<'n, 'a> Predictions<'n, 'a> {
    pub fn new(analysis: &'n Analysis<'a>) -> Self {
        let graph = &analysis.graph;
        let after = |is_start: &dyn Fn(NodeId) -> bool| {
            let starts = graph.node_ids().filter(|&id| is_start(id));
            analysis.downstream(starts.flat_map(|id| graph.node(id).tops.clone()))
        };
        Self {
            analysis,
            follows_weights: after(&|id| analysis.has_weights(id)),
            follows_learning: after(&|id| learns(analysis, id)),
            first_source: graph
                .node_ids()
                .find(|&id| graph.node(id).bottoms.is_empty() && !analysis.has_weights(id)),
        }
    }

    /// Returns the node that produces a blob. Callers have already rejected nets with a missing blob.
    pub fn producer(&self, version: VersionId) -> NodeId {
        self.analysis.graph.versions[version].producer.unwrap_or(0)
    }

    pub fn bottoms(&self, id: NodeId) -> &'n [VersionId] {
        &self.analysis.graph.node(id).bottoms
    }

    pub fn tops(&self, id: NodeId) -> &'n [VersionId] {
        &self.analysis.graph.node(id).tops
    }

    pub fn name(&self, version: VersionId) -> &'a str {
        self.analysis.graph.versions[version].name
    }

    pub fn is_unread(&self, version: VersionId) -> bool {
        self.analysis.graph.versions[version].reader.is_none()
    }

    /// Returns true if the blob depends on weights.
    pub fn is_prediction(&self, version: VersionId) -> bool {
        self.follows_weights[version]
    }

    /// Returns true if the blob depends on weights that are not frozen.
    pub fn is_trained(&self, version: VersionId) -> bool {
        self.follows_learning[version]
    }

    /// Returns true if the node brings data into the net. A constant or a Parameter layer does not.
    pub fn is_source(&self, id: NodeId) -> bool {
        let node = self.analysis.graph.node(id);
        let is_constant = node
            .layer
            .is_some_and(|layer| layer.block.has("dummy_data_param"))
            && self.first_source != Some(id);
        node.bottoms.is_empty() && !self.analysis.has_weights(id) && !is_constant
    }
}

fn learns(analysis: &Analysis, id: NodeId) -> bool {
    let weights = &analysis.plans[id].weights;
    analysis.graph.node(id).layer.is_some_and(|layer| {
        // An empty list can also mean that the layer's weights are unknown.
        let may_have_some =
            weights.is_empty() && (analysis.sets_channels(id) || !layer.params.is_empty());
        let is_learned = |index: usize| {
            weights[index].kind != WeightKind::Statistic && layer.lr_mult(index) != 0.0
        };
        may_have_some && layer.lr_mult(0) != 0.0 || (0..weights.len()).any(is_learned)
    })
}

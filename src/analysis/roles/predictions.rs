//! Tells the blobs that weights have a part in from those that are only data.

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::WeightKind;

/// Each list has an item for each version.
pub struct Predictions<'n, 'a> {
    pub analysis: &'n Analysis<'a>,
    /// A layer with weights makes it, or something that it is made from.
    follows_weights: Vec<bool>,
    /// The same, for weights that are not frozen.
    follows_learning: Vec<bool>,
    /// The first layer without bottoms or weights.
    first_source: Option<NodeId>,
}

impl<'n, 'a> Predictions<'n, 'a> {
    pub fn new(analysis: &'n Analysis<'a>) -> Self {
        let graph = &analysis.graph;
        let count = graph.versions.len();
        let mut net = Self {
            analysis,
            follows_weights: vec![false; count],
            follows_learning: vec![false; count],
            first_source: None,
        };
        net.first_source = graph
            .node_ids()
            .find(|&id| graph.node(id).bottoms.is_empty() && !net.has_weights(id));
        for id in graph.node_ids() {
            let (has_weights, learns) = (net.has_weights(id), net.learns(id));
            for &top in net.tops(id) {
                let bottoms = net.analysis.made_from(top);
                net.follows_weights[top] =
                    has_weights || bottoms.iter().any(|&bottom| net.is_prediction(bottom));
                net.follows_learning[top] =
                    learns || bottoms.iter().any(|&bottom| net.is_trained(bottom));
            }
        }
        net
    }

    /// A net with a bottom that nothing makes has been refused.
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

    pub fn has_weights(&self, id: NodeId) -> bool {
        !self.analysis.plans[id].weights.is_empty() || self.analysis.sets_channels(id)
    }

    fn learns(&self, id: NodeId) -> bool {
        let Some(layer) = self.analysis.graph.node(id).layer else {
            return false;
        };
        let weights = &self.analysis.plans[id].weights;
        if weights.is_empty() {
            // They may be unknown, and not absent.
            return (self.analysis.sets_channels(id) || !layer.params.is_empty())
                && layer.lr_mult(0) != 0.0;
        }
        (0..weights.len()).any(|index| {
            weights[index].kind != WeightKind::Statistic && layer.lr_mult(index) != 0.0
        })
    }

    /// Whether weights have a part in it.
    pub fn is_prediction(&self, version: VersionId) -> bool {
        self.follows_weights[version]
    }

    /// Whether weights that learn have a part in it.
    pub fn is_trained(&self, version: VersionId) -> bool {
        self.follows_learning[version]
    }

    /// Whether it brings data in, as a layer that holds a constant or a parameter does not.
    pub fn is_source(&self, id: NodeId) -> bool {
        let node = self.analysis.graph.node(id);
        let is_constant = node
            .layer
            .is_some_and(|layer| layer.block.has("dummy_data_param"))
            && self.first_source != Some(id);
        node.bottoms.is_empty() && !self.has_weights(id) && !is_constant
    }
}

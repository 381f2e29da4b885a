//! Questions about a net's graph that need no knowledge of its labels.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::WeightKind;
use crate::caffe::layers::{Family, Operation};

/// Each list has an item for each version.
pub struct Flow<'n, 'a> {
    pub analysis: &'n Analysis<'a>,
    /// A layer with weights makes it, or something that it is made from.
    follows_weights: Vec<bool>,
    /// The same, for weights that are not frozen.
    follows_learning: Vec<bool>,
    /// The first layer without bottoms or weights.
    first_source: Option<NodeId>,
}

impl<'n, 'a> Flow<'n, 'a> {
    pub fn new(analysis: &'n Analysis<'a>) -> Self {
        let graph = &analysis.graph;
        let count = graph.versions.len();
        let mut flow = Self {
            analysis,
            follows_weights: vec![false; count],
            follows_learning: vec![false; count],
            first_source: None,
        };
        flow.first_source = graph
            .node_ids()
            .find(|&id| graph.node(id).bottoms.is_empty() && !flow.has_weights(id));
        for id in graph.node_ids() {
            let (has_weights, learns) = (flow.has_weights(id), flow.learns(id));
            for &top in flow.tops(id) {
                let bottoms = flow.made_from(top);
                flow.follows_weights[top] =
                    has_weights || bottoms.iter().any(|&bottom| flow.is_prediction(bottom));
                flow.follows_learning[top] =
                    learns || bottoms.iter().any(|&bottom| flow.is_trained(bottom));
            }
        }
        flow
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

    /// The bottoms that have a part in a version. TSN's Gather hands each bottom on to its own top.
    pub fn made_from(&self, version: VersionId) -> &'n [VersionId] {
        let id = self.producer(version);
        let (bottoms, tops) = (self.bottoms(id), self.tops(id));
        if self.analysis.computes(id, Operation::Split)
            && bottoms.len() == tops.len()
            && let Ok(slot) = tops.binary_search(&version)
        {
            return &bottoms[slot..=slot];
        }
        bottoms
    }

    pub fn name(&self, version: VersionId) -> &'a str {
        self.analysis.graph.versions[version].name
    }

    pub fn is_unread(&self, version: VersionId) -> bool {
        self.analysis.graph.versions[version].reader.is_none()
    }

    /// Whether it is a convolution or an InnerProduct, which no loss is made of.
    pub fn makes_features(&self, id: NodeId) -> bool {
        let family = self.analysis.plans[id].family;
        matches!(family, Family::Convolution | Family::Dense)
    }

    pub fn has_weights(&self, id: NodeId) -> bool {
        !self.analysis.plans[id].weights.is_empty() || self.makes_features(id)
    }

    fn learns(&self, id: NodeId) -> bool {
        let Some(layer) = self.analysis.graph.node(id).layer else {
            return false;
        };
        let weights = &self.analysis.plans[id].weights;
        if weights.is_empty() {
            // They may be unknown, and not absent.
            return (self.makes_features(id) || !layer.params.is_empty())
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

    /// For each version, whether it is one of `ends` or feeds one, through versions that `passes` all accepts.
    pub fn upstream(
        &self,
        ends: impl IntoIterator<Item = VersionId>,
        passes: impl Fn(VersionId) -> bool,
    ) -> Vec<bool> {
        let mut is_found = vec![false; self.analysis.graph.versions.len()];
        let mut pending: Vec<VersionId> = ends.into_iter().collect();
        while let Some(version) = pending.pop() {
            if !is_found[version] && passes(version) {
                is_found[version] = true;
                pending.extend(self.made_from(version));
            }
        }
        is_found
    }

    /// The layers that make a version, back to and with the last convolutions and InnerProducts.
    pub fn last_layers(&self, version: VersionId) -> FxHashSet<NodeId> {
        let mut found = FxHashSet::default();
        let mut pending = vec![version];
        while let Some(version) = pending.pop() {
            let id = self.producer(version);
            if found.insert(id) && !self.makes_features(id) {
                pending.extend(self.bottoms(id));
            }
        }
        found
    }

    /// Those convolutions and InnerProducts alone. Two versions with the same are forms of one prediction.
    pub fn classifiers(&self, version: VersionId) -> BTreeSet<NodeId> {
        let layers = self.last_layers(version).into_iter();
        layers.filter(|&id| self.makes_features(id)).collect()
    }

    /// For each version, the one that it is merely a resized or reshaped copy of.
    pub fn origins(&self) -> Vec<VersionId> {
        let graph = &self.analysis.graph;
        let mut origins: Vec<VersionId> = (0..graph.versions.len()).collect();
        for id in graph.node_ids() {
            let copies = self.tops(id).len() == 1
                || graph.node(id).layer.is_none()
                || self.analysis.computes(id, Operation::Split);
            for &top in self.tops(id) {
                if copies && let [bottom] = *self.made_from(top) {
                    origins[top] = origins[bottom];
                }
            }
        }
        origins
    }
}

//! Tells what a net predicts from what needs the labels.

use crate::analysis::Analysis;
use crate::graph::{NodeId, VersionId};
use crate::layers::{Family, Operation, data_source};
use crate::model::Layer;

/// Each list has an item for each node.
pub struct Flow<'n, 'a> {
    pub analysis: &'n Analysis<'a>,
    /// It has weights, or follows a layer that has.
    is_learned: Vec<bool>,
    /// It is a loss or a metric, or follows one or a label.
    pub needs_labels: Vec<bool>,
    /// It has weights, or feeds a layer that has.
    feeds_weights: Vec<bool>,
    /// The most layers on a path to it.
    pub depth: Vec<usize>,
    /// The first layer without bottoms or weights.
    first_source: Option<NodeId>,
}

impl<'n, 'a> Flow<'n, 'a> {
    pub fn new(analysis: &'n Analysis<'a>) -> Self {
        let graph = &analysis.graph;
        let count = graph.node_ids().len();
        let mut flow = Self {
            analysis,
            is_learned: vec![false; count],
            needs_labels: vec![false; count],
            feeds_weights: vec![false; count],
            depth: vec![0; count],
            first_source: None,
        };
        flow.first_source = graph
            .node_ids()
            .find(|&id| graph.node(id).bottoms.is_empty() && !flow.has_weights(id));
        for id in graph.node_ids().rev() {
            let feeds = graph
                .node(id)
                .tops
                .iter()
                .any(|&top| flow.is_used_by_weights(top));
            flow.feeds_weights[id] = !flow.scores(id) && (flow.has_weights(id) || feeds);
        }
        for id in graph.node_ids() {
            let bottoms = &graph.node(id).bottoms;
            flow.is_learned[id] =
                flow.has_weights(id) || bottoms.iter().any(|&bottom| flow.is_prediction(bottom));
            flow.needs_labels[id] =
                flow.scores(id) || bottoms.iter().any(|&bottom| flow.comes_of_labels(bottom));
            let deepest = bottoms
                .iter()
                .map(|&bottom| flow.depth[flow.producer(bottom)])
                .max();
            flow.depth[id] = deepest.unwrap_or(0) + usize::from(graph.node(id).layer.is_some());
        }
        flow
    }

    /// A net with a bottom that nothing makes has been refused.
    pub fn producer(&self, version: VersionId) -> NodeId {
        self.analysis.graph.versions[version].producer.unwrap_or(0)
    }

    pub fn has_weights(&self, id: NodeId) -> bool {
        let plan = &self.analysis.plans[id];
        !plan.weights.is_empty() || matches!(plan.family, Family::Convolution | Family::Dense)
    }

    pub fn is_prediction(&self, version: VersionId) -> bool {
        self.is_learned[self.producer(version)]
    }

    fn is_used_by_weights(&self, version: VersionId) -> bool {
        let reader = self.analysis.graph.versions[version].reader;
        reader.is_some_and(|reader| self.feeds_weights[reader])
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

    pub fn comes_of_labels(&self, version: VersionId) -> bool {
        let id = self.producer(version);
        if !self.is_source(id) {
            return self.needs_labels[id];
        }
        let graph = &self.analysis.graph;
        let node = graph.node(id);
        let is_first_top = node.tops.first() == Some(&version);
        let is_named_so = is_named_like_labels(graph.versions[version].name);
        if is_first_top && self.first_source == Some(id) && !is_named_so {
            return false;
        }
        let reads_images = node
            .layer
            .and_then(data_source)
            .is_some_and(|source| source.holds_images());
        is_named_so || reads_images && !is_first_top || !self.is_used_by_weights(version)
    }

    pub fn is_loss(&self, id: NodeId) -> bool {
        let Some(layer) = self.analysis.graph.node(id).layer else {
            return false;
        };
        self.analysis.plans[id].gradient.is_loss
            || layer.loss_weights.iter().any(|weight| weight.value != 0.0)
            || self.is_undescribed_and_named(id, layer, &["loss"])
    }

    /// Whether it is a loss or a metric.
    fn scores(&self, id: NodeId) -> bool {
        let Some(layer) = self.analysis.graph.node(id).layer else {
            return false;
        };
        self.is_loss(id)
            || self.analysis.plans[id].family == Family::Loss
            || self.analysis.computes(id, Operation::DetectionEvaluate)
            || self.is_undescribed_and_named(id, layer, &["accuracy", "evaluate"])
    }

    /// Of a Python layer or a type that nothing describes, there is only the name to go by.
    fn is_undescribed_and_named(&self, id: NodeId, layer: &Layer, words: &[&str]) -> bool {
        let name = if self.analysis.computes(id, Operation::Python) {
            layer
                .settings("python_param")
                .text_or_default("layer")
                .to_lowercase()
        } else if self.analysis.plans[id].is_known {
            return false;
        } else {
            layer.kind.value.to_lowercase()
        };
        !layer.bottoms.is_empty() && words.iter().any(|word| name.contains(word))
    }

    /// For each version, the one that it is merely a resized or reshaped copy of.
    pub fn origins(&self) -> Vec<VersionId> {
        let graph = &self.analysis.graph;
        let mut origins: Vec<VersionId> = (0..graph.versions.len()).collect();
        for id in graph.node_ids() {
            let node = graph.node(id);
            if node.bottoms.len() == 1 && (node.tops.len() == 1 || node.layer.is_none()) {
                for &top in &node.tops {
                    origins[top] = origins[node.bottoms[0]];
                }
            }
        }
        origins
    }
}

/// As `label` and `labels_2` are, and `labeled_data` is not.
fn is_named_like_labels(name: &str) -> bool {
    let mut words = name.split(|character: char| !character.is_alphabetic());
    let first = words.next().unwrap_or_default().to_lowercase();
    first == "label" || first == "labels"
}

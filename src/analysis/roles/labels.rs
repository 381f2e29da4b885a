//! Separates a net's labels from its inputs, by following each top of a data layer.

use rustc_hash::FxHashSet;

use super::Predictions;
use super::scorers::Scorer;
use super::walk::walk_back;
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::{Family, Operation, data_source};
use crate::caffe::model::Layer;

/// A loss or metric whose labels come from a data layer without any change to their values.
pub struct LabelPath<'a> {
    pub scorer: NodeId,
    pub scorer_layer: &'a Layer<'a>,
    pub source: NodeId,
    pub source_layer: &'a Layer<'a>,
    /// The labels are the data layer's first top, which is the image that `transform_param` changes.
    pub is_image: bool,
    pub has_classes: bool,
}

impl<'a> Analysis<'a> {
    pub fn label_paths(&self) -> impl Iterator<Item = LabelPath<'a>> {
        let scorers = self
            .layers()
            .filter(|&(id, _)| self.plans[id].family == Family::Loss);
        scorers.filter_map(|(scorer, scorer_layer)| {
            let (source, top) = self.label_origin(scorer, 1)?;
            let source_layer = self.graph.node(source).layer?;
            let classes = self.plans[scorer].facts.classes.as_deref();
            Some(LabelPath {
                scorer,
                scorer_layer,
                source,
                source_layer,
                is_image: data_source(source_layer)?.holds_images() && top == 0,
                has_classes: classes.is_some_and(|classes| classes.labels == Some(1)),
            })
        })
    }

    /// For each blob version (one write to a blob), follows single-input layers backwards and returns the blob where
    /// that chain starts.
    pub(super) fn copied_from(&self) -> Vec<VersionId> {
        self.origins(|id, slot| {
            !self.splits_values(id) && self.made_from(self.graph.node(id).tops[slot]).len() == 1
        })
    }

    /// Returns true if labels keep their meaning when they pass this node, as for a reshape, crop or pooling.
    pub fn passes_labels(&self, id: NodeId) -> bool {
        matches!(self.plans[id].family, Family::Plumbing | Family::Pooling)
            && self.passes_channels(id)
            && self.merged_bottoms(id).len() == 1
    }

    /// Returns the node and top slot that originally produce the labels in a bottom.
    pub fn label_origin(&self, id: NodeId, slot: usize) -> Option<(NodeId, usize)> {
        self.origin(id, slot, |id| self.passes_labels(id))
    }
}

/// Which blobs are labels or depend on them. Each list is indexed by blob version.
pub struct Labels {
    /// The blob is a label, or is computed from a label, a loss or a metric.
    is_needed_for: Vec<bool>,
    /// The blob is used only to compute the targets of a loss or metric.
    is_target: Vec<bool>,
    /// The blob is a secondary input, such as a mask, or is computed from one. It is combined with a prediction without
    /// first passing through a layer with weights.
    is_side_input: Vec<bool>,
}

impl Labels {
    pub fn find(net: &Predictions, scorers: &[Scorer]) -> Self {
        let graph = &net.analysis.graph;
        let paths = Paths::new(net, scorers);
        let scoring: FxHashSet<NodeId> = scorers.iter().filter_map(|scorer| scorer.node).collect();
        let mut labels = Self {
            is_needed_for: vec![false; graph.versions.len()],
            is_target: (0..graph.versions.len())
                .map(|version| paths.to_targets[version] && !paths.to_scores[version])
                .collect(),
            is_side_input: vec![false; graph.versions.len()],
        };
        for id in graph.node_ids() {
            for (slot, &top) in net.tops(id).iter().enumerate() {
                let follows = |marks: &[bool]| {
                    net.analysis
                        .made_from(top)
                        .iter()
                        .any(|&bottom| marks[bottom])
                };
                if net.is_source(id) {
                    labels.is_needed_for[top] = paths.is_label(net, id, slot);
                    labels.is_side_input[top] = !paths.to_weights[top];
                } else {
                    labels.is_needed_for[top] =
                        scoring.contains(&id) || follows(&labels.is_needed_for);
                    labels.is_side_input[top] =
                        follows(&labels.is_side_input) && !net.is_prediction(top);
                }
            }
        }
        labels
    }

    pub fn are_needed_for(&self, version: VersionId) -> bool {
        self.is_needed_for[version]
    }

    pub fn is_target(&self, version: VersionId) -> bool {
        self.is_target[version]
    }

    /// Returns `versions`, with each blob that needs the labels replaced by the last predictions before it that do not.
    pub fn before(
        &self,
        net: &Predictions,
        versions: impl IntoIterator<Item = VersionId>,
    ) -> Vec<VersionId> {
        let versions: Vec<VersionId> = versions.into_iter().collect();
        let is_followed = |version| net.is_prediction(version) && self.are_needed_for(version);
        let earlier = |version| match is_followed(version) {
            true => net.analysis.made_from(version),
            false => &[],
        };
        let reached =
            walk_back(versions.clone(), earlier).filter(|&version| net.is_prediction(version));
        let found = reached.chain(versions);
        found
            .filter(|&version| !self.are_needed_for(version))
            .collect()
    }

    /// Returns (prediction, mask) if the layer combines a prediction with an input that could be a mask used only by a loss.
    pub fn possible_mask(&self, net: &Predictions, id: NodeId) -> Option<(VersionId, VersionId)> {
        if !may_mask(net, id) {
            return None;
        }
        let bottoms = || net.bottoms(id).iter().copied();
        let prediction = bottoms().find(|&bottom| net.is_prediction(bottom))?;
        let mask = bottoms().find(|&bottom| self.is_side_input[bottom])?;
        Some((prediction, mask))
    }
}

fn may_mask(net: &Predictions, id: NodeId) -> bool {
    let plan = &net.analysis.plans[id];
    plan.facts.masks || !plan.is_known || plan.is_approximate
}

/// Which kinds of layer each blob eventually feeds. Each list is indexed by `VersionId`.
struct Paths {
    to_scores: Vec<bool>,
    to_targets: Vec<bool>,
    /// The blob reaches a layer with weights before it joins any prediction.
    to_weights: Vec<bool>,
    /// The blob reaches a layer that may use it to mask a prediction. It is always false in a net without a loss or
    /// metric.
    to_masks: Vec<bool>,
    /// The blobs that a loss or metric reads as class labels.
    class_numbers: FxHashSet<VersionId>,
    /// True if some input other than the class labels reaches a layer with weights.
    has_other_input: bool,
}

impl Paths {
    fn new(net: &Predictions, scorers: &[Scorer]) -> Self {
        let graph = &net.analysis.graph;
        let is_data = |version: VersionId| !net.is_prediction(version);
        let scores = scorers.iter().flat_map(|scorer| scorer.scores.clone());
        let to_scores = net.analysis.upstream(scores, |_| true);
        let targets = scorers.iter().flat_map(|scorer| scorer.targets.clone());
        let to_targets = net
            .analysis
            .upstream(targets.chain(inner_targets(net, scorers)), |version| {
                is_data(version) || !to_scores[version]
            });

        let makes_targets = |&top: &VersionId| to_targets[top] && !to_scores[top];
        let weighted = graph
            .node_ids()
            .filter(|&id| net.analysis.has_weights(id) && !net.tops(id).iter().any(makes_targets));
        let inputs = weighted.filter_map(|id| net.bottoms(id).first().copied());
        let mut to_weights = net.analysis.upstream(inputs, is_data);
        if !to_weights.contains(&true) {
            to_weights.clone_from(&to_scores);
        }

        let masking = graph
            .node_ids()
            .filter(|&id| !scorers.is_empty() && may_mask(net, id));
        let to_masks = net
            .analysis
            .upstream(masking.flat_map(|id| net.bottoms(id)).copied(), is_data);

        let origins = net.analysis.copied_from();
        let class_numbers: FxHashSet<VersionId> = scorers
            .iter()
            .filter(|scorer| scorer.has_classes)
            .filter_map(|scorer| Some(origins[*scorer.targets.first()?]))
            .collect();
        let has_other_input = graph
            .node_ids()
            .filter(|&id| net.is_source(id))
            .flat_map(|id| net.tops(id))
            .any(|top| to_weights[*top] && !class_numbers.contains(top));
        Self {
            to_scores,
            to_targets,
            to_weights,
            to_masks,
            class_numbers,
            has_other_input,
        }
    }

    fn is_label(&self, net: &Predictions, source: NodeId, slot: usize) -> bool {
        let top = net.tops(source)[slot];
        let layer = net.analysis.graph.node(source).layer;
        let reads_images = layer
            .and_then(data_source)
            .is_some_and(|source| source.holds_images());
        if reads_images && slot > 0 || self.class_numbers.contains(&top) && self.has_other_input {
            return true;
        }
        // A blob that reaches weights is not a label even if it is also a target, as in an autoencoder.
        !self.to_weights[top]
            && (self.to_targets[top] || self.to_masks[top] && !self.to_scores[top])
    }
}

/// Finds the targets of hand-built losses, such as an Eltwise difference followed by Power and Reduction. A target is a
/// blob that is combined with the prediction at or after the last sum before the loss.
fn inner_targets(net: &Predictions, scorers: &[Scorer]) -> Vec<VersionId> {
    let scores = |has_labels: bool| {
        let chosen = scorers
            .iter()
            .filter(move |scorer| scorer.label_names.is_empty() != has_labels);
        chosen.flat_map(|scorer| scorer.scores.clone())
    };
    let is_compared_later = net.analysis.upstream(scores(true), |_| true);
    let mut pending: Vec<VersionId> = scores(false).collect();
    let mut seen = FxHashSet::default();
    let mut targets = Vec::new();
    while let Some(version) = pending.pop() {
        let id = net.producer(version);
        if is_compared_later[version] || net.analysis.sets_channels(id) || !seen.insert(id) {
            continue;
        }
        let (predictions, mut others): (Vec<VersionId>, Vec<VersionId>) = net
            .bottoms(id)
            .iter()
            .partition(|&&bottom| net.is_prediction(bottom));
        let is_sum = net.analysis.computes(id, Operation::Eltwise) && !may_mask(net, id);
        if !is_sum || others.is_empty() {
            pending.extend(predictions);
        } else if let Some(subtracted) = subtracted(net, id) {
            others = subtracted;
        }
        targets.extend(others);
    }
    targets
}

/// Returns the terms of an Eltwise sum whose sign is opposite to the prediction's, or `None` if there are none.
fn subtracted(net: &Predictions, id: NodeId) -> Option<Vec<VersionId>> {
    let layer = net.analysis.graph.node(id).layer?;
    let factors = layer.settings("eltwise_param").floats("coeff");
    let signs = factors.map(|factor| factor.value < 0.0);
    let terms: Vec<(VersionId, bool)> = net.bottoms(id).iter().copied().zip(signs).collect();
    let (_, own_sign) = terms.iter().find(|(term, _)| net.is_prediction(*term))?;
    let opposite: Vec<VersionId> = terms
        .iter()
        .filter(|(term, sign)| sign != own_sign && !net.is_prediction(*term))
        .map(|&(term, _)| term)
        .collect();
    (!opposite.is_empty()).then_some(opposite)
}

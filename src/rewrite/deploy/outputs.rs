//! Chooses what the deploy net puts out, and so which layers stay.

use rustc_hash::FxHashSet;

use super::flow::Flow;
use super::labels::Labels;
use super::scorers::Scorer;
use super::tasks::{Head, Tasks, layer_flag};
use crate::analysis::shapes::Analysis;
use crate::base::wording::{did_you_mean, listed, quoted};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::model::Layer;

pub struct Outputs<'a> {
    /// For each node, whether the deploy net needs it.
    pub is_live: Vec<bool>,
    /// For each version, the same.
    pub is_needed: Vec<bool>,
    /// The heads that get an activation.
    pub heads: Vec<Head<'a>>,
    /// The layers with weights that go because nothing scores them.
    pub unscored: Vec<NodeId>,
    pub notes: Vec<String>,
}

impl<'a> Outputs<'a> {
    /// `named` are the layers that the user wants the net to end in.
    pub fn choose(
        flow: &Flow<'_, 'a>,
        scorers: &[Scorer<'a>],
        training: &Analysis,
        named: &[String],
    ) -> Result<Self, String> {
        let graph = &flow.analysis.graph;
        let labels = Labels::find(flow, scorers);
        let tasks = Tasks::new(flow, &labels, scorers);
        let mut outputs = Self {
            is_live: vec![false; graph.node_ids().len()],
            is_needed: vec![false; graph.versions.len()],
            heads: Vec::new(),
            unscored: Vec::new(),
            notes: Vec::new(),
        };
        let mut heads;
        if named.is_empty() {
            check_labels_stay_out(flow, &labels)?;
            heads = tasks.main_heads(&mut outputs.notes)?;
            let scores = heads.iter().flat_map(|head| head.scores.clone());
            outputs.keep(flow, labels.before(flow, scores));
            outputs.check_masks(flow, &labels)?;
            outputs.keep(flow, labels.before(flow, tasks.measured_alone()));
            let scored = scorers
                .iter()
                .flat_map(|scorer| scorer.scores.iter().chain(&scorer.targets));
            let is_scored = flow.upstream(scored.copied(), |_| true);
            let wanted = wanted_branches(flow, training, &is_scored);
            outputs.keep(flow, outputs.other_ends(flow, &labels, scorers, &wanted));
            outputs.note_unscored_branches(flow, &is_scored);
        } else {
            let mut ends = Vec::new();
            for name in named {
                ends.extend(named_ends(flow, &labels, scorers, name)?);
            }
            heads = tasks.all_heads();
            heads.retain(|head| head.scores.iter().any(|scores| ends.contains(scores)));
            ends.extend(heads.iter().flat_map(|head| head.scores.clone()));
            outputs.keep(flow, labels.before(flow, ends));
        }
        if !outputs.is_live.contains(&true) {
            return Err("the net computes nothing without its labels".to_owned());
        }
        outputs.choose_activations(flow, &labels, heads);
        Ok(outputs)
    }

    /// Keeps these versions and all that they are computed from.
    fn keep(&mut self, flow: &Flow, versions: Vec<VersionId>) {
        let mut pending = versions;
        while let Some(version) = pending.pop() {
            if !self.is_needed[version] {
                self.is_needed[version] = true;
                self.is_live[flow.producer(version)] = true;
                pending.extend(flow.made_from(version));
            }
        }
    }

    /// An input that multiplies or picks the last scores may be part of the net, or only of its loss.
    fn check_masks(&self, flow: &Flow, labels: &Labels) -> Result<(), String> {
        let live = || flow.analysis.layers().filter(|&(id, _)| self.is_live[id]);
        let inputs = live()
            .filter(|&(id, _)| flow.makes_features(id))
            .flat_map(|(id, _)| flow.bottoms(id));
        let feeds_features = flow.upstream(inputs.copied(), |_| true);
        for (id, layer) in live() {
            if let Some((prediction, mask)) = labels.possible_mask(flow, id)
                && let Some(&top) = flow.tops(id).first()
                && !flow.has_weights(id)
                && !flow.tops(id).iter().any(|&top| feeds_features[top])
            {
                return Err(format!(
                    "{} applies {} to the scores, which may be an input or only mask the loss; \
                     give {} to leave it out, or {} to keep it",
                    layer.title(),
                    quoted(flow.name(mask)),
                    layer_flag(flow, prediction),
                    layer_flag(flow, top),
                ));
            }
        }
        Ok(())
    }

    /// What only a metric reads, or nothing does. Beside a loss, a branch with weights of its own is left out, since
    /// it is auxiliary or was never trained, unless it is `wanted`.
    fn other_ends(
        &self,
        flow: &Flow,
        labels: &Labels,
        scorers: &[Scorer],
        wanted: &FxHashSet<NodeId>,
    ) -> Vec<VersionId> {
        let graph = &flow.analysis.graph;
        let has_trunk = self.is_live.contains(&true);
        let scoring: FxHashSet<NodeId> = scorers.iter().filter_map(|scorer| scorer.node).collect();
        let metrics = scorers.iter().filter(|scorer| !scorer.is_loss);
        let mut ends: Vec<VersionId> = metrics.flat_map(|metric| metric.scores.clone()).collect();
        let mut is_aside = vec![false; self.is_live.len()];
        for id in graph.node_ids() {
            let node = graph.node(id);
            let follows = node
                .bottoms
                .iter()
                .any(|&bottom| is_aside[flow.producer(bottom)]);

            let starts_branch = flow.has_weights(id) && !wanted.contains(&id);
            is_aside[id] = has_trunk && !self.is_live[id] && (starts_branch || follows);
            if !scoring.contains(&id) && !node.bottoms.is_empty() {
                ends.extend(node.tops.iter().filter(|&&top| flow.is_unread(top)));
            }
        }
        if has_trunk {
            ends.retain(|&end| flow.is_prediction(end));
        }
        let mut ends = labels.before(flow, ends);
        ends.retain(|&end| !is_aside[flow.producer(end)]);
        ends
    }

    fn note_unscored_branches(&mut self, flow: &Flow, is_scored: &[bool]) {
        let (unscored, dropped): (Vec<NodeId>, Vec<String>) = (flow.analysis.layers())
            .filter(|&(id, _)| !self.is_live[id] && flow.makes_features(id))
            .filter(|&(id, _)| !flow.tops(id).iter().any(|&top| is_scored[top]))
            .map(|(id, layer)| (id, layer.title()))
            .unzip();
        self.unscored = unscored;
        if !dropped.is_empty() {
            self.notes.push(format!(
                "dropped, since no loss trains them here: {}; --layer chooses otherwise",
                listed(dropped, "and")
            ));
        }
    }

    fn choose_activations(&mut self, flow: &Flow, labels: &Labels, heads: Vec<Head<'a>>) {
        let analysis = flow.analysis;
        // Each version with what is already computed from it, or has been for this state alone.
        let mut applied = Vec::new();
        for (id, layer) in analysis.layers().filter(|&(id, _)| self.is_live[id]) {
            let operation = analysis.plans[id].operation;
            let read = flow.bottoms(id).first();
            let written = flow.tops(id).first().filter(|_| layer.has_rules());
            for &version in read.into_iter().chain(written) {
                applied.push((analysis.graph.unsplit(version), operation));
            }
        }
        for head in heads {
            let scores = head.scores[0];
            let title = head.loss.layer.title();
            if labels.are_needed_for(scores) {
                self.notes.push(format!(
                    "the scores of {title} depend on the labels, so the net ends before those are used"
                ));
                continue;
            }
            let Some(activation) = head.loss.activation() else {
                self.notes.push(format!(
                    "{title} is dropped, and the values that it scored are left as they are"
                ));
                continue;
            };
            if head.place.is_some() && !applied.contains(&(scores, activation)) {
                let loss = head.loss.layer;
                if head.loss.is_plain_multibox()
                    && (loss.is_opaque || !loss.block.unknown_fields().is_empty())
                {
                    self.notes.push(format!("{title} has settings of a fork, but its boxes and scores are decoded as in SSD; check that they fit"));
                }
                applied.push((scores, activation));
                self.heads.push(head);
            }
        }
    }
}

/// The layers that nothing scores here, but that are written for this very stage, or trained by a loss of which this
/// state has no trace.
fn wanted_branches(flow: &Flow, training: &Analysis, is_scored: &[bool]) -> FxHashSet<NodeId> {
    let trained: FxHashSet<&str> = (training.layers())
        .filter(|&(id, _)| training.backward.runs[id])
        .map(|(_, layer)| &*layer.name.value)
        .collect();
    let is_wanted = |layer: &Layer| {
        layer.include.iter().any(|rule| !rule.stages.is_empty())
            || trained.contains(&*layer.name.value)
    };
    (flow.analysis.layers())
        .filter(|&(id, layer)| is_wanted(layer) && !flow.tops(id).iter().any(|&top| is_scored[top]))
        .map(|(id, _)| id)
        .collect()
}

/// What a loss or a metric of this name scores, or else the tops of such a layer after what works in place on them.
/// A name that no layer has may be a blob's.
fn named_ends(
    flow: &Flow,
    labels: &Labels,
    scorers: &[Scorer],
    name: &str,
) -> Result<Vec<VersionId>, String> {
    let analysis = flow.analysis;
    let graph = &analysis.graph;
    if let Some(scorer) = scorers
        .iter()
        .find(|scorer| scorer.layer.name.value == name)
    {
        return Ok(scorer.scores.clone());
    }
    let layer = analysis
        .layers()
        .rfind(|(_, layer)| layer.name.value == name);
    let mut ends = match layer {
        Some((id, _)) => flow.tops(id).to_vec(),
        None => {
            let mut tops = analysis.layers().flat_map(|(id, _)| flow.tops(id));
            Vec::from_iter(tops.rfind(|&&top| flow.name(top) == name).copied())
        }
    };
    if ends.is_empty() {
        let names = analysis.layers().map(|(_, layer)| &*layer.name.value);
        let message = format!(
            "--layer names {}, but no layer of that name has a top in {}. {}",
            quoted(name),
            analysis.state,
            did_you_mean(name, names).trim()
        );
        return Err(message.trim_end().to_owned());
    }
    for end in &mut ends {
        if labels.are_needed_for(*end) {
            return Err(format!(
                "--layer names {}, which needs the labels; name a layer before those are used",
                quoted(name)
            ));
        }
        while let Some(next) = graph.versions[*end].reader
            && graph.is_in_place(next, 0)
            && flow.bottoms(next) == [*end]
        {
            *end = flow.tops(next)[0];
        }
    }
    Ok(ends)
}

/// Ending the net before the labels join it would cut off such a layer, which is no part of a loss.
fn check_labels_stay_out(flow: &Flow, labels: &Labels) -> Result<(), String> {
    for (id, layer) in flow.analysis.layers() {
        if let [bottom] = *flow.bottoms(id)
            && flow.makes_features(id)
            && labels.are_needed_for(bottom)
            && !flow.tops(id).iter().any(|&top| labels.is_target(top))
        {
            return Err(format!(
                "{} follows a layer that reads the labels; take the labels out of that layer \
                 first, or end the net before it with --layer",
                layer.title()
            ));
        }
    }
    Ok(())
}

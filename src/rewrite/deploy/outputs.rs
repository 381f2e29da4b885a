//! Chooses the deploy net's outputs, and therefore which layers to keep.

use rustc_hash::FxHashSet;

use super::tasks::{Head, Tasks, layer_flag};
use crate::analysis::roles::{Labels, Predictions, Scorer};
use crate::analysis::shapes::Analysis;
use crate::base::wording::{did_you_mean, listed, quoted};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::model::Layer;

pub struct Outputs<'a> {
    /// For each node, whether the deploy net needs it.
    pub is_live: Vec<bool>,
    /// For each blob version, whether the deploy net needs it.
    pub is_needed: Vec<bool>,
    /// The score blobs that need an output layer, such as a Softmax.
    pub heads: Vec<Head<'a>>,
    /// The layers with weights that are removed because no loss or metric uses their output.
    pub unscored: Vec<NodeId>,
    pub notes: Vec<String>,
}

impl<'a> Outputs<'a> {
    /// Chooses the outputs. `named` are the layers given with `--layer`.
    pub fn choose(
        net: &Predictions<'_, 'a>,
        scorers: &[Scorer<'a>],
        training: &Analysis,
        named: &[String],
    ) -> Result<Self, String> {
        let graph = &net.analysis.graph;
        let labels = Labels::find(net, scorers);
        let tasks = Tasks::new(net, &labels, scorers);
        let mut outputs = Self {
            is_live: vec![false; graph.node_ids().len()],
            is_needed: vec![false; graph.versions.len()],
            heads: Vec::new(),
            unscored: Vec::new(),
            notes: Vec::new(),
        };
        let mut heads;
        if named.is_empty() {
            check_labels_stay_out(net, &labels)?;
            heads = tasks.main_heads(&mut outputs.notes)?;
            let scores = heads.iter().flat_map(|head| head.scores.clone());
            outputs.keep(net, labels.before(net, scores));
            outputs.check_masks(net, &labels)?;
            outputs.keep(net, labels.before(net, tasks.measured_alone()));
            let scored = scorers
                .iter()
                .flat_map(|scorer| scorer.scores.iter().chain(&scorer.targets));
            let is_scored = net.analysis.upstream(scored.copied(), |_| true);
            let wanted = wanted_branches(net, training, &is_scored);
            outputs.keep(net, outputs.other_ends(net, &labels, scorers, &wanted));
            outputs.note_unscored_branches(net, &is_scored);
        } else {
            let mut ends = Vec::new();
            for name in named {
                ends.extend(named_ends(net, &labels, scorers, name)?);
            }
            heads = tasks.all_heads();
            heads.retain(|head| head.scores.iter().any(|scores| ends.contains(scores)));
            ends.extend(heads.iter().flat_map(|head| head.scores.clone()));
            outputs.keep(net, labels.before(net, ends));
        }
        if !outputs.is_live.contains(&true) {
            return Err("the net computes nothing without its labels".to_owned());
        }
        outputs.choose_activations(net, &labels, heads);
        Ok(outputs)
    }

    /// Keeps these blob versions and everything that they are computed from.
    fn keep(&mut self, net: &Predictions, versions: Vec<VersionId>) {
        let is_needed = net.analysis.upstream(versions, |_| true);
        for version in (0..is_needed.len()).filter(|&version| is_needed[version]) {
            self.is_needed[version] = true;
            self.is_live[net.producer(version)] = true;
        }
    }

    /// Returns an error if an input multiplies or selects the final scores. It could be a real input or only a mask for
    /// the loss, so the user must choose.
    fn check_masks(&self, net: &Predictions, labels: &Labels) -> Result<(), String> {
        let live = || net.analysis.layers().filter(|&(id, _)| self.is_live[id]);
        let inputs = live()
            .filter(|&(id, _)| net.analysis.sets_channels(id))
            .flat_map(|(id, _)| net.bottoms(id));
        let feeds_features = net.analysis.upstream(inputs.copied(), |_| true);
        for (id, layer) in live() {
            if let Some((prediction, mask)) = labels.possible_mask(net, id)
                && let Some(&top) = net.tops(id).first()
                && !net.analysis.has_weights(id)
                && !net.tops(id).iter().any(|&top| feeds_features[top])
            {
                return Err(format!(
                    "{} applies {} to the scores. That blob may be a real input, or only a mask for the loss. Give \
                     {} to leave it out, or {} to keep it",
                    layer.title(),
                    quoted(net.name(mask)),
                    layer_flag(net, prediction),
                    layer_flag(net, top),
                ));
            }
        }
        Ok(())
    }

    /// Returns the other outputs to keep: blobs that only a metric reads, or that nothing reads. If the net has a main
    /// output, side branches with their own weights are left out unless they are in `wanted`.
    fn other_ends(
        &self,
        net: &Predictions,
        labels: &Labels,
        scorers: &[Scorer],
        wanted: &FxHashSet<NodeId>,
    ) -> Vec<VersionId> {
        let graph = &net.analysis.graph;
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
                .any(|&bottom| is_aside[net.producer(bottom)]);

            let starts_branch = net.analysis.has_weights(id) && !wanted.contains(&id);
            is_aside[id] = has_trunk && !self.is_live[id] && (starts_branch || follows);
            if !scoring.contains(&id) && !node.bottoms.is_empty() {
                ends.extend(node.tops.iter().filter(|&&top| net.is_unread(top)));
            }
        }
        if has_trunk {
            ends.retain(|&end| net.is_prediction(end));
        }
        let mut ends = labels.before(net, ends);
        ends.retain(|&end| !is_aside[net.producer(end)]);
        ends
    }

    fn note_unscored_branches(&mut self, net: &Predictions, is_scored: &[bool]) {
        let (unscored, dropped): (Vec<NodeId>, Vec<String>) = (net.analysis.layers())
            .filter(|&(id, _)| !self.is_live[id] && net.analysis.sets_channels(id))
            .filter(|&(id, _)| !net.tops(id).iter().any(|&top| is_scored[top]))
            .map(|(id, layer)| (id, layer.title()))
            .unzip();
        self.unscored = unscored;
        if !dropped.is_empty() {
            self.notes.push(format!(
                "removed layers that no loss trains in this net: {}. Use --layer to \
                     choose the outputs yourself",
                listed(dropped, "and")
            ));
        }
    }

    fn choose_activations(&mut self, net: &Predictions, labels: &Labels, heads: Vec<Head<'a>>) {
        let analysis = net.analysis;
        // Collect the (blob, operation) pairs that the net already has, so that no activation is added twice.
        let mut applied = Vec::new();
        for (id, layer) in analysis.layers().filter(|&(id, _)| self.is_live[id]) {
            let operation = analysis.plans[id].operation;
            let read = net.bottoms(id).first();
            let written = net.tops(id).first().filter(|_| layer.has_rules());
            for &version in read.into_iter().chain(written) {
                applied.push((analysis.graph.unsplit(version), operation));
            }
        }
        for head in heads {
            let scores = head.scores[0];
            let title = head.loss.layer.title();
            if labels.are_needed_for(scores) {
                self.notes.push(format!(
                    "the scores of {title} depend on the labels, so the deploy net ends \
                     before the labels are used"
                ));
                continue;
            }
            let Some(activation) = head.loss.activation() else {
                self.notes.push(format!(
                    "removed {title}. Its input is now an output of the net, with no activation added"
                ));
                continue;
            };
            if head.place.is_some() && !applied.contains(&(scores, activation)) {
                let loss = head.loss.layer;
                if head.loss.is_plain_multibox()
                    && (loss.is_opaque || !loss.block.unknown_fields().is_empty())
                {
                    self.notes.push(format!(
                        "{title} has fork-specific settings, but the deploy net decodes boxes \
                        and scores as standard SSD does. Check that this is right for your fork"
                    ));
                }
                applied.push((scores, activation));
                self.heads.push(head);
            }
        }
    }
}

/// Returns the layers to keep although no loss uses them in the deployed phase: layers with a stage rule, and layers
/// that learn in the training net.
fn wanted_branches(
    net: &Predictions,
    training: &Analysis,
    is_scored: &[bool],
) -> FxHashSet<NodeId> {
    let trained: FxHashSet<&str> = (training.layers())
        .filter(|&(id, _)| training.backward.runs[id])
        .map(|(_, layer)| &*layer.name.value)
        .collect();
    let is_wanted = |layer: &Layer| {
        layer.include.iter().any(|rule| !rule.stages.is_empty())
            || trained.contains(&*layer.name.value)
    };
    (net.analysis.layers())
        .filter(|&(id, layer)| is_wanted(layer) && !net.tops(id).iter().any(|&top| is_scored[top]))
        .map(|(id, _)| id)
        .collect()
}

/// Returns the blobs that a `--layer` name selects. For a loss or metric, these are its scores. For another layer, they
/// are its tops after any in-place layers. The name may also be a blob's name.
fn named_ends(
    net: &Predictions,
    labels: &Labels,
    scorers: &[Scorer],
    name: &str,
) -> Result<Vec<VersionId>, String> {
    let analysis = net.analysis;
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
        Some((id, _)) => net.tops(id).to_vec(),
        None => {
            let mut tops = analysis.layers().flat_map(|(id, _)| net.tops(id));
            Vec::from_iter(tops.rfind(|&&top| net.name(top) == name).copied())
        }
    };
    if ends.is_empty() {
        let names = analysis.layers().map(|(_, layer)| &*layer.name.value);
        let message = format!(
            "--layer names {}, but the net has no such layer with a top in {}. {}",
            quoted(name),
            analysis.state.describe(),
            did_you_mean(name, names).trim()
        );
        return Err(message.trim_end().to_owned());
    }
    for end in &mut ends {
        if labels.are_needed_for(*end) {
            return Err(format!(
                "--layer names {}, which needs the labels. Name a layer that comes \
                     before the labels are used",
                quoted(name)
            ));
        }
        *end = analysis.after_in_place(*end);
    }
    Ok(ends)
}

/// Returns an error if a layer with weights depends on the labels. Removing the labels would remove that layer too.
fn check_labels_stay_out(net: &Predictions, labels: &Labels) -> Result<(), String> {
    for (id, layer) in net.analysis.layers() {
        if let [bottom] = *net.bottoms(id)
            && net.analysis.sets_channels(id)
            && labels.are_needed_for(bottom)
            && !net.tops(id).iter().any(|&top| labels.is_target(top))
        {
            return Err(format!(
                "{} follows a layer that reads the labels. Remove the labels from that layer's bottoms, or use \
                 --layer to end the net earlier",
                layer.title()
            ));
        }
    }
    Ok(())
}

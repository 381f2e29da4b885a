//! Chooses what the deploy net puts out, and so which layers stay.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Flow;
use crate::graph::VersionId;
use crate::layers::{Family, LayerType, Operation};
use crate::model::Layer;
use crate::wording::listed;

/// Locations, scores, priors and true boxes.
const MULTIBOX_BOTTOMS: usize = 4;

pub struct Loss<'a> {
    pub layer: &'a Layer<'a>,
    pub operation: Operation,
    /// As their layers wrote them, before any Split of Caffe's.
    bottoms: Vec<VersionId>,
    /// A YOLO has a loss for each scale, all on the same boxes, and none is auxiliary.
    is_of_one_scale: bool,
}

pub struct Outputs<'a> {
    /// For each node, whether the deploy net needs it.
    pub is_live: Vec<bool>,
    /// For each version, the same.
    pub is_needed: Vec<bool>,
    /// The losses that become activations.
    pub heads: Vec<Loss<'a>>,
    pub notes: Vec<String>,
}

impl<'a> Outputs<'a> {
    pub fn choose(flow: &Flow<'_, 'a>) -> Result<Self, String> {
        check_labels_stay_out(flow)?;
        let graph = &flow.analysis.graph;
        let mut outputs = Self {
            is_live: vec![false; graph.node_ids().len()],
            is_needed: vec![false; graph.versions.len()],
            heads: Vec::new(),
            notes: Vec::new(),
        };
        let mut losses = own_losses(flow);
        if losses.is_empty() {
            losses = losses_of_other_states(flow);
        }
        let losses = outputs.without_auxiliaries(flow, losses);
        let scored = losses.iter().flat_map(|loss| loss.predictions(flow));
        outputs.keep(flow, before_labels(flow, scored));
        outputs.keep(flow, outputs.other_ends(flow));
        if !outputs.is_live.contains(&true) {
            return Err("the net computes nothing without its labels".to_owned());
        }
        outputs.choose_heads(flow, losses);
        Ok(outputs)
    }

    /// Of the losses of one type on the same labels, the main one weighs most, or for classes, lies deepest.
    fn without_auxiliaries(&mut self, flow: &Flow, mut losses: Vec<Loss<'a>>) -> Vec<Loss<'a>> {
        losses.sort_by(|left, right| right.weight().total_cmp(&left.weight()));
        let origins = flow.origins();
        let mut main_losses: Vec<Loss> = Vec::new();
        let mut places = FxHashMap::default();
        let mut dropped = Vec::new();
        for mut loss in losses {
            let labels: Vec<VersionId> = loss
                .bottoms
                .iter()
                .filter(|&&bottom| !flow.is_prediction(bottom))
                .map(|&bottom| origins[bottom])
                .collect();
            if labels.is_empty() || loss.is_of_one_scale {
                main_losses.push(loss);
                continue;
            }
            let task = (&*loss.layer.kind.value, labels);
            let place = *places.entry(task).or_insert(main_losses.len());
            let Some(rival) = main_losses.get_mut(place) else {
                main_losses.push(loss);
                continue;
            };
            if loss.weight() == rival.weight() {
                if !matches!(
                    loss.operation,
                    Operation::SoftmaxLoss | Operation::SigmoidLoss
                ) {
                    main_losses.push(loss);
                    continue;
                }
                if loss.depth(flow) >= rival.depth(flow) {
                    std::mem::swap(rival, &mut loss);
                }
            }
            dropped.push(loss.layer.title());
        }
        if !dropped.is_empty() {
            self.notes.push(format!(
                "dropped as auxiliary, for a later or heavier loss on the same labels: {}",
                listed(dropped, "and")
            ));
        }
        main_losses
    }

    /// Keeps these versions and all that they are computed from.
    fn keep(&mut self, flow: &Flow, versions: Vec<VersionId>) {
        let mut pending = versions;
        while let Some(version) = pending.pop() {
            self.is_needed[version] = true;
            let id = flow.producer(version);
            if !self.is_live[id] {
                self.is_live[id] = true;
                pending.extend(&flow.analysis.graph.node(id).bottoms);
            }
        }
    }

    /// What only a metric reads, or nothing does. Beside a loss, a branch with weights of its own is left out, since
    /// it is auxiliary or was never trained.
    fn other_ends(&self, flow: &Flow) -> Vec<VersionId> {
        let graph = &flow.analysis.graph;
        let has_trunk = self.is_live.contains(&true);
        let mut is_aside = vec![false; self.is_live.len()];
        let mut ends = Vec::new();
        for id in graph.node_ids() {
            let node = graph.node(id);
            let follows = node
                .bottoms
                .iter()
                .any(|&bottom| is_aside[flow.producer(bottom)]);
            is_aside[id] = has_trunk && !self.is_live[id] && (flow.has_weights(id) || follows);
            if flow.is_loss(id) || node.bottoms.is_empty() {
                continue;
            }
            ends.extend(
                node.tops
                    .iter()
                    .filter(|&&top| graph.versions[top].reader.is_none()),
            );
        }
        if has_trunk {
            ends.retain(|&end| flow.is_prediction(end));
        }
        let mut ends = before_labels(flow, ends);
        ends.retain(|&end| !is_aside[flow.producer(end)]);
        ends
    }

    fn choose_heads(&mut self, flow: &Flow, losses: Vec<Loss<'a>>) {
        let analysis = flow.analysis;
        let mut with_softmax = FxHashSet::default();
        let mut with_sigmoid = FxHashSet::default();
        let mut with_detections = FxHashSet::default();
        for (id, _) in analysis.layers().filter(|&(id, _)| self.is_live[id]) {
            let Some(&first) = analysis.graph.node(id).bottoms.first() else {
                continue;
            };
            let readers = match analysis.plans[id].operation {
                Operation::Softmax => &mut with_softmax,
                Operation::Sigmoid => &mut with_sigmoid,
                Operation::DetectionOutput => &mut with_detections,
                _ => continue,
            };
            readers.insert(analysis.graph.unsplit(first));
        }
        for loss in losses {
            let Some(&scores) = loss.bottoms.first() else {
                continue;
            };
            let title = loss.layer.title();
            if flow.is_prediction(scores) && flow.comes_of_labels(scores) {
                self.notes.push(format!(
                    "the scores of {title} depend on the labels, so the net ends before those are used"
                ));
                continue;
            }
            let is_plain_multibox = loss.bottoms.len() == MULTIBOX_BOTTOMS;
            let activated = match loss.operation {
                Operation::SoftmaxLoss => &mut with_softmax,
                Operation::SigmoidLoss => &mut with_sigmoid,
                Operation::MultiBoxLoss if is_plain_multibox => &mut with_detections,
                _ => {
                    self.notes.push(format!(
                        "{title} is dropped, and the values that it scored are left as they are"
                    ));
                    continue;
                }
            };
            if self.is_live[flow.producer(scores)] && activated.insert(scores) {
                self.heads.push(loss);
            }
        }
    }
}

impl Loss<'_> {
    /// The bottoms that weights have a part in, or else the first.
    fn predictions(&self, flow: &Flow) -> Vec<VersionId> {
        let mut predictions = self.bottoms.clone();
        if self.operation == Operation::MultiBoxLoss && predictions.len() == MULTIBOX_BOTTOMS {
            // The priors are needed too, though no weights need have a part in them.
            predictions.pop();
            return predictions;
        }
        predictions.retain(|&bottom| flow.is_prediction(bottom));
        if predictions.is_empty() {
            predictions.extend(self.bottoms.first());
        }
        predictions
    }

    fn weight(&self) -> f32 {
        self.layer
            .loss_weights
            .first()
            .map_or(1.0, |given| given.value)
    }

    fn depth(&self, flow: &Flow) -> Option<usize> {
        let producers = self.bottoms.iter().map(|&bottom| flow.producer(bottom));
        producers.map(|id| flow.depth[id]).max()
    }
}

/// Ending the net before the labels join it would cut off such a layer, which is no part of a loss.
fn check_labels_stay_out(flow: &Flow) -> Result<(), String> {
    for (id, layer) in flow.analysis.layers() {
        let family = flow.analysis.plans[id].family;
        let is_main = matches!(family, Family::Convolution | Family::Dense);
        if is_main && layer.bottoms.len() == 1 && flow.needs_labels[id] {
            return Err(format!(
                "{} follows a layer that reads the labels; take the labels out of that layer first",
                layer.title()
            ));
        }
    }
    Ok(())
}

fn own_losses<'a>(flow: &Flow<'_, 'a>) -> Vec<Loss<'a>> {
    let analysis = flow.analysis;
    let graph = &analysis.graph;
    let mut losses = Vec::new();
    for (id, layer) in analysis.layers().filter(|&(id, _)| flow.is_loss(id)) {
        let bottoms = graph.node(id).bottoms.iter();
        losses.push(Loss {
            layer,
            operation: analysis.plans[id].operation,
            is_of_one_scale: analysis.plans[id].facts.detector.is_some(),
            bottoms: bottoms.map(|&bottom| graph.unsplit(bottom)).collect(),
        });
    }
    losses
}

/// Where only TRAIN has a loss, that still says which activation the scores need.
fn losses_of_other_states<'a>(flow: &Flow<'_, 'a>) -> Vec<Loss<'a>> {
    let analysis = flow.analysis;
    let mut nodes = analysis.layers().peekable();
    let mut latest: FxHashMap<&str, VersionId> = FxHashMap::default();
    let mut losses = Vec::new();
    for layer in &analysis.net.layers {
        if let Some((id, _)) = nodes.next_if(|(_, next)| std::ptr::eq(*next, layer)) {
            for &top in &analysis.graph.node(id).tops {
                latest.insert(analysis.graph.versions[top].name, top);
            }
            continue;
        }
        let operation = LayerType::of(layer).map_or(Operation::Other, |known| known.operation);
        let bottoms: Option<Vec<VersionId>> = layer
            .bottoms
            .iter()
            .map(|bottom| latest.get(&*bottom.value).copied())
            .collect();
        if let Some(bottoms) = bottoms
            && matches!(
                operation,
                Operation::SoftmaxLoss | Operation::SigmoidLoss | Operation::MultiBoxLoss
            )
        {
            losses.push(Loss {
                layer,
                operation,
                bottoms,
                is_of_one_scale: false,
            });
        }
    }
    losses
}

/// These versions, or for one that needs the labels, the last predictions on the way to it that do not.
fn before_labels(flow: &Flow, versions: impl IntoIterator<Item = VersionId>) -> Vec<VersionId> {
    let mut pending: Vec<VersionId> = versions.into_iter().collect();
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    while let Some(version) = pending.pop() {
        let id = flow.producer(version);
        if !flow.comes_of_labels(version) {
            found.push(version);
        } else if seen.insert(id) {
            let bottoms = flow.analysis.graph.node(id).bottoms.iter();
            pending.extend(bottoms.filter(|&&bottom| flow.is_prediction(bottom)));
        }
    }
    found
}

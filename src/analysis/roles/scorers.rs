//! Finds a net's losses and metrics, and splits their bottoms into scores and targets.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Predictions;
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::Plan;
use crate::caffe::layers::{Operation, Scoring};
use crate::caffe::model::Layer;

/// The bottoms of a MultiBoxLoss: locations, scores, priors and ground-truth boxes.
const MULTIBOX_BOTTOMS: usize = 4;

/// A loss or metric layer. Its blobs refer to the original tops, not to the copies from Split layers that Caffe inserts.
#[derive(Clone)]
pub struct Scorer<'a> {
    pub layer: &'a Layer<'a>,
    /// `None` for a loss that only the training net has.
    pub node: Option<NodeId>,
    pub operation: Operation,
    pub is_loss: bool,
    pub scores: Vec<VersionId>,
    /// The target (ground truth) blobs that exist in the analysed phase and stages.
    pub targets: Vec<VersionId>,
    /// The names of the blobs that the targets originally come from.
    pub label_names: Vec<&'a str>,
    /// True if the targets are class labels.
    pub has_classes: bool,
    /// True for a YOLO loss. YOLO has one loss for each scale, all with the same labels, and none of them is auxiliary.
    pub is_of_one_scale: bool,
}

/// Returns the losses and metrics in file order. It includes losses that exist only in `training`, because they show
/// which blobs are scores and which activation those need.
pub fn scorers<'a>(net: &Predictions<'_, 'a>, training: &Analysis<'a>) -> Vec<Scorer<'a>> {
    let analysis = net.analysis;
    let origins = net.analysis.copied_from();
    let training_losses: FxHashMap<_, _> = training
        .layers()
        .filter(|&(_, layer)| Scoring::of(layer) == Some(Scoring::Loss))
        .map(|(id, layer)| (layer.block.span(), &training.plans[id]))
        .collect();
    let mut nodes = analysis.layers().peekable();
    let mut latest: FxHashMap<&str, VersionId> = FxHashMap::default();
    let mut scorers = Vec::new();
    for layer in &analysis.net.layers {
        let node = nodes.next_if(|(_, next)| std::ptr::eq(*next, layer));
        let node = node.map(|(id, _)| id);
        let plan = match node {
            Some(id) => Some(&analysis.plans[id]),
            None => training_losses.get(&layer.block.span()).copied(),
        };
        if let Some(plan) = plan.filter(|_| Scoring::of(layer).is_some()) {
            let names = layer.bottoms.iter();
            let bottoms: Vec<_> = names
                .map(|name| latest.get(&*name.value).copied())
                .collect();
            scorers.extend(Scorer::new(net, &origins, layer, node, plan, &bottoms));
        }
        for &top in node.map_or(&[][..], |id| net.tops(id)) {
            latest.insert(net.name(top), top);
        }
    }
    // TRAIN and TEST can each have their own copy of a loss. Keep only the copy in the analysed phase.
    let own: FxHashSet<_> = scorers
        .iter()
        .filter(|scorer| scorer.node.is_some())
        .map(|scorer| (&*scorer.layer.kind.value, scorer.scores.clone()))
        .collect();
    scorers.retain(|scorer| {
        scorer.node.is_some() || !own.contains(&(&*scorer.layer.kind.value, scorer.scores.clone()))
    });
    scorers
}

impl<'a> Scorer<'a> {
    /// Describes a loss or metric. Returns `None` if its score blobs do not exist in the analysed phase and stages.
    fn new(
        net: &Predictions<'_, 'a>,
        origins: &[VersionId],
        layer: &'a Layer<'a>,
        node: Option<NodeId>,
        plan: &Plan,
        bottoms: &[Option<VersionId>],
    ) -> Option<Self> {
        let mut scorer = Self {
            layer,
            node,
            operation: plan.operation,
            is_loss: Scoring::of(layer) == Some(Scoring::Loss),
            scores: Vec::new(),
            targets: Vec::new(),
            label_names: Vec::new(),
            has_classes: plan.facts.classes.is_some() || plan.operation == Operation::SoftmaxLoss,
            is_of_one_scale: plan.facts.detector.is_some(),
        };
        for (slot, &bottom) in bottoms.iter().enumerate() {
            match bottom {
                Some(version) if is_target(net, plan, bottoms, slot, version) => {
                    scorer.targets.push(version);
                    scorer.label_names.push(net.name(origins[version]));
                }
                Some(version) => scorer.scores.push(version),
                None if slot == 0 || slot < 3 && scorer.is_plain_multibox() => return None,
                None => scorer.label_names.push(&layer.bottoms[slot].value),
            }
        }
        (!scorer.scores.is_empty()).then_some(scorer)
    }

    pub fn weight(&self) -> f32 {
        let given = self.layer.loss_weights.first();
        given.map_or(1.0, |given| given.value)
    }

    pub fn is_plain_multibox(&self) -> bool {
        self.operation == Operation::MultiBoxLoss && self.layer.bottoms.len() == MULTIBOX_BOTTOMS
    }

    /// Returns the operation that replaces this loss in a deploy net, such as Softmax.
    pub fn activation(&self) -> Option<Operation> {
        match self.operation {
            Operation::SoftmaxLoss => Some(Operation::Softmax),
            Operation::SigmoidLoss => Some(Operation::Sigmoid),
            _ if self.is_plain_multibox() => Some(Operation::DetectionOutput),
            _ => None,
        }
    }
}

fn is_target(
    net: &Predictions,
    plan: &Plan,
    bottoms: &[Option<VersionId>],
    slot: usize,
    version: VersionId,
) -> bool {
    if plan.operation == Operation::MultiBoxLoss && bottoms.len() == MULTIBOX_BOTTOMS {
        // Only the last bottom is a target. The priors count as scores, although they may not depend on weights.
        return slot == MULTIBOX_BOTTOMS - 1;
    }
    let mut present = bottoms.iter().flatten();
    if !net.is_prediction(version) {
        return slot > 0 || present.any(|&bottom| net.is_prediction(bottom));
    }
    let Some(first) = bottoms[0].filter(|&first| slot > 0 && net.is_prediction(first)) else {
        return false;
    };
    // Targets can depend on weights too, if a region sampler or a frozen teacher net produces them.
    let is_frozen = bottoms.len() == 2 && net.is_trained(first) && !net.is_trained(version);
    is_frozen
        || plan.gradient.label == Some(slot)
        || plan
            .facts
            .classes
            .as_ref()
            .and_then(|classes| classes.labels)
            == Some(slot)
        || matches!(plan.operation, Operation::BoxLoss | Operation::SoftmaxLoss)
}

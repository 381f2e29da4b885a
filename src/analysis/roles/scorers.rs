//! Finds a net's losses and metrics, and tells what each scores from what it scores that against.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Predictions;
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::Plan;
use crate::caffe::layers::{Operation, Scoring};
use crate::caffe::model::Layer;

/// Locations, scores, priors and true boxes.
const MULTIBOX_BOTTOMS: usize = 4;

/// A loss or a metric. Its versions are as their layers wrote them, before any Split of Caffe's.
#[derive(Clone)]
pub struct Scorer<'a> {
    pub layer: &'a Layer<'a>,
    /// `None` for a loss that only the training net has.
    pub node: Option<NodeId>,
    pub operation: Operation,
    pub is_loss: bool,
    pub scores: Vec<VersionId>,
    /// Those of its targets that this state has.
    pub targets: Vec<VersionId>,
    /// The blobs that its targets are copies of.
    pub label_names: Vec<&'a str>,
    /// Its targets are class numbers.
    pub has_classes: bool,
    /// A YOLO has a loss for each scale, all on the same boxes, and none is auxiliary.
    pub is_of_one_scale: bool,
}

/// In file order. A loss that only `training` has still says what is scored, and which activation that needs.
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
    // Each phase may have its own copy of a loss.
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
    /// `None` if this state lacks what it scores.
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

    /// The layer that turns its scores into what a caller wants.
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
        // The priors are needed too, though no weights need have a part in them.
        return slot == MULTIBOX_BOTTOMS - 1;
    }
    let mut present = bottoms.iter().flatten();
    if !net.is_prediction(version) {
        return slot > 0 || present.any(|&bottom| net.is_prediction(bottom));
    }
    let Some(first) = bottoms[0].filter(|&first| slot > 0 && net.is_prediction(first)) else {
        return false;
    };
    // Weights have a part in the targets that a region sampler or a frozen teacher makes.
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

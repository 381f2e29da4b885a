//! Losses and Accuracy.

use std::ops::Range;

use super::facts::{Classes, Targets};
use super::normalization::softmax_axis;
use super::plan::{Buffer, Need, When};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, Operation, Shape, shape};
use crate::base::fault::FaultKind;
use crate::caffe::forks::{Stability, Trait};
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::model::Block;

const fn loss(
    name: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(name, Family::Loss, settings, setup).bottoms(2, 2)
}

const fn box_loss(key: &'static str, setup: fn(&mut Setup) -> Outcome) -> LayerType {
    loss(key, &["smooth_l1_loss_param", "loss_param"], setup)
        .computes(Operation::BoxLoss)
        .bottoms(2, 4)
        .varies()
}

pub const TYPES: &[LayerType] = &[
    loss(
        "SoftmaxWithLoss",
        &["loss_param", "softmax_param"],
        softmax_loss,
    )
    .tops(1, 2)
    .computes(Operation::SoftmaxLoss),
    loss("SigmoidCrossEntropyLoss", &["loss_param"], sigmoid_loss).computes(Operation::SigmoidLoss),
    loss("EuclideanLoss", &[], euclidean_loss).computes(Operation::EuclideanLoss),
    loss("HingeLoss", &["hinge_loss_param"], |s| {
        on_labels(s)?;
        scores_whole_samples(s);
        s.on_host();
        s.plan.gradient.litters = true;
        s.nchw(0).map(drop)
    }),
    loss("MultinomialLogisticLoss", &[], multinomial_loss),
    loss(
        "InfogainLoss",
        &["infogain_loss_param", "loss_param"],
        infogain_on_scores,
    )
    .bottoms(2, 3)
    .tops(1, 2),
    loss(
        "InfogainLoss/probabilities",
        &["infogain_loss_param", "loss_param"],
        infogain_on_probabilities,
    )
    .bottoms(2, 3),
    loss(
        "ContrastiveLoss",
        &["contrastive_loss_param"],
        contrastive_loss,
    )
    .bottoms(3, 3),
    box_loss("SmoothL1Loss", |s| smooth_l1_loss(s, 1)).shown_by(|layer| {
        let has_own = layer.fork().dialect.variant("SmoothL1Loss").is_some();
        !has_own && layer.bottoms.len() < 4 && layer.tops.len() < 2
    }),
    box_loss("SmoothL1Loss/unweighted", |s| {
        has_no_loss_weight(s);
        smooth_l1_loss(s, 1)
    }),
    box_loss("SmoothL1Loss/two-weights", |s| {
        has_no_loss_weight(s);
        smooth_l1_loss(s, 2)
    })
    .shown_by(|layer| layer.bottoms.len() >= 4 && layer.tops.len() < 2),
    box_loss("SmoothL1Loss/for-each", box_loss_for_each)
        .tops(2, 2)
        .shown_by(|layer| layer.tops.len() >= 2),
    loss("L1Loss", &["l1_loss_param"], |s| {
        needs_targets(s, 1..2, s.input().clone());
        s.top(shape![])
    })
    .bottoms(1, 2)
    .varies(),
    loss("Accuracy", &["accuracy_param"], accuracy_on_gpu).tops(1, 2),
    loss("Accuracy/host", &["accuracy_param"], accuracy).tops(1, 2),
    loss("Accuracy/one-top", &["accuracy_param"], accuracy),
];

/// The common set-up of all losses: checks that the predictions and targets have the same batch size, and adds a scalar
/// top.
pub(super) fn scalar_loss(s: &mut Setup) -> Outcome {
    s.plan.traffic.tops_on_host = true;
    s.plan.always_resizes = true;
    let (least, most) = if s.fork.has(Trait::FourAxisBlobs) {
        (0, 4)
    } else {
        (1, MANY)
    };
    (0..2).try_for_each(|slot| s.rank_within(slot, least, most))?;
    if s.input().legacy()[0].differs(s.inputs[1].legacy()[0]) {
        return Err(s.bottoms_differ(0, 1, Some(0), Agreement::Batch));
    }
    s.top(shape![])
}

fn on_labels(s: &mut Setup) -> Outcome {
    s.plan.gradient.refuses = (1, MANY);
    s.plan.gradient.label = Some(1);
    scalar_loss(s)
}

pub(super) fn needs_targets(s: &mut Setup, bottoms: Range<usize>, shape: Shape) {
    s.plan.facts.targets = Some(Box::new(Targets { bottoms, shape }));
}

/// Records that `axis` of the first bottom holds the class scores, and that the second bottom holds the labels.
fn scores_labels(s: &mut Setup, axis: usize, settings: Block) {
    needs_targets(s, 1..2, s.input().with(axis, 1));
    let ignored_label = settings.int("ignore_label").map(|given| given.value);
    s.plan.facts.classes = Some(Box::new(Classes {
        count: s.input().dim(axis),
        labels: Some(1),
        ignored_label,
    }));
}

/// Like `scores_labels`, for a loss that treats every value of a sample as a class score and has no `ignore_label`.
fn scores_whole_samples(s: &mut Setup) {
    needs_targets(s, 1..2, s.input().head(1));
    s.plan.facts.classes = Some(Box::new(Classes {
        count: s.input().count_from(1),
        labels: Some(1),
        ignored_label: None,
    }));
}

fn one_label_a_position(s: &mut Setup, axis: usize) -> Outcome {
    let positions = s.input().with(axis, 1).count();
    let labels = s.inputs[1].count();
    if positions.differs(labels) {
        let differing = s
            .input()
            .with(axis, super::Dim::UNKNOWN)
            .first_difference(s.inputs[1]);
        let mismatch = ShapeMismatch::LabelCount {
            positions,
            labels,
            axis,
        };
        return Err(s.mismatch_in(&[(0, differing), (1, differing)], mismatch));
    }
    Ok(())
}

fn one_value_a_sample(s: &mut Setup, slot: usize, from_axis: usize) -> Outcome {
    match s
        .nchw(slot)?
        .iter()
        .skip(from_axis)
        .position(|dim| dim.differs(1))
    {
        Some(at) => {
            let mismatch = ShapeMismatch::SeveralValues { from_axis };
            Err(s.mismatch_in(&[(slot, Some(from_axis + at))], mismatch))
        }
        None => Ok(()),
    }
}

fn softmax_loss(s: &mut Setup) -> Outcome {
    if let Some(second) = s.layer.tops.get(1) {
        let advice = "Remove the second top, and get the probabilities from a Softmax layer. With two tops, no number of loss_weight values fits both this layer and its internal Softmax.";
        s.fail(
            FaultKind::BlobCount,
            second.span,
            "has a second top",
            advice,
        );
    }
    softmax_against_labels(s)
}

pub(super) fn softmax_against_labels(s: &mut Setup) -> Outcome {
    on_labels(s)?;
    let axis = softmax_axis(s, s.settings("softmax_param"))?;
    scores_labels(s, axis, s.settings("loss_param"));
    s.keep(When::FORWARD, s.input().count() * 2);
    s.touch(When::FORWARD, Buffer::BottomDiff(0));
    s.touch(When::INPUT, Buffer::TopData(0));
    s.plan.traffic.backward_on_host = true;
    s.plan.gradient.litters = !s.fork.has(Trait::ClearsLossScratch);
    one_label_a_position(s, axis)
}

fn sigmoid_loss(s: &mut Setup) -> Outcome {
    needs_targets(s, 1..2, s.input().clone());
    on_labels(s)?;
    if s.input().count().differs(s.inputs[1].count()) {
        return Err(s.bottoms_differ(
            0,
            1,
            s.input().first_difference(s.inputs[1]),
            Agreement::Targets,
        ));
    }
    s.keep(When::FORWARD, s.input().count());
    s.plan.traffic.backward_on_host = true;
    if s.fork.has(Trait::SigmoidLossOnHost) {
        s.touch(When::INPUT, Buffer::BottomDiff(0));
    } else {
        s.plan.gradient.litters = !s.fork.has(Trait::ClearsLossScratch);
        s.touch(When::FORWARD, Buffer::BottomDiff(0));
        s.touch(When::FORWARD, Buffer::BottomDiff(1));
    }
    Ok(())
}

/// Records the GPU memory use of a loss that computes gradients for both of its first two bottoms. The loss reads its
/// top's diff on the CPU.
fn symmetric(s: &mut Setup) {
    s.plan.traffic.backward_on_host = true;
    s.touch(When::INPUT, Buffer::BottomDiff(0));
    s.touch(When::SECOND_INPUT, Buffer::BottomDiff(1));
}

fn euclidean_loss(s: &mut Setup) -> Outcome {
    // Either bottom may be the prediction, so take the shape from the bottom whose size is known.
    let sized = usize::from(s.input().count().get().is_none());
    needs_targets(s, 0..2, s.inputs[sized].clone());
    scalar_loss(s)?;
    if s.input().count_from(1).differs(s.inputs[1].count_from(1)) {
        return Err(s.bottoms_differ(
            0,
            1,
            s.input().first_difference(s.inputs[1]),
            Agreement::SampleSize,
        ));
    }
    symmetric(s);
    s.keep(When::FORWARD, s.input().count());
    s.nchw(0).map(drop)
}

fn multinomial_loss(s: &mut Setup) -> Outcome {
    on_labels(s)?;
    scores_whole_samples(s);
    s.on_host();
    s.plan.flow.needs_input = Need::Each;
    s.nchw(0)?;
    one_value_a_sample(s, 1, 1)
}

fn needs_a_gain_matrix(s: &mut Setup) {
    let settings = s.settings("infogain_loss_param");
    if s.inputs.len() == 2 && !settings.has("source") {
        let advice = "Set source in infogain_loss_param, or pass the matrix as a third bottom.";
        s.invalid(settings.head(), "has no gain matrix", advice);
    }
}

/// Checks the shape of the gain matrix, if it is given as a third bottom.
fn gain_matrix(s: &mut Setup, classes: Dim, differs: fn(&Shape, &Shape) -> bool) -> Outcome {
    let wanted = shape![1, 1, classes, classes];
    if s.inputs
        .get(2)
        .is_some_and(|matrix| differs(matrix, &wanted))
    {
        return Err(s.bottoms_differ(0, 2, None, Agreement::GainMatrix { wanted }));
    }
    s.same_shape()
}

/// Sets up InfogainLoss as it has been since 2017, with a built-in Softmax.
fn infogain_on_scores(s: &mut Setup) -> Outcome {
    needs_a_gain_matrix(s);
    if s.layer.tops.len() == 2 && s.layer.loss_weights.is_empty() {
        s.invalid(
            s.layer.tops[1].span,
            "has two tops and no loss_weight",
            "Add loss_weight: 1 for the first top and loss_weight: 0 for the second.",
        );
    }
    let normalize = s.settings("loss_param");
    if normalize.has("normalize") {
        s.invalid(
            normalize.place_of("normalize"),
            "has the normalize setting",
            "Use the normalization setting instead. This loss does not accept normalize.",
        );
    }
    on_labels(s)?;
    s.on_host();
    let axis = softmax_axis(s, s.settings("infogain_loss_param"))?;
    scores_labels(s, axis, s.settings("loss_param"));
    one_label_a_position(s, axis)?;
    s.touch(When::FORWARD, Buffer::BottomData(0));
    s.keep(When::FORWARD, s.input().count() * 2);
    gain_matrix(s, s.input().dim(axis), |matrix, wanted| {
        matrix.count().differs(wanted.count())
    })
}

fn infogain_on_probabilities(s: &mut Setup) -> Outcome {
    needs_a_gain_matrix(s);
    on_labels(s)?;
    scores_whole_samples(s);
    s.on_host();
    s.nchw(0)?;
    one_value_a_sample(s, 1, 1)?;
    gain_matrix(s, s.input().count_from(1), |matrix, wanted| {
        matrix.dims().len() > 4 || Shape::from_iter(matrix.legacy()).differs(wanted)
    })
}

fn contrastive_loss(s: &mut Setup) -> Outcome {
    s.plan.gradient.label = Some(2);
    needs_targets(s, 2..3, s.input().head(1));
    scalar_loss(s)?;
    let [images, channels, ..] = s.nchw(0)?;
    if channels.differs(s.nchw(1)?[1]) {
        return Err(s.bottoms_differ(0, 1, Some(1), Agreement::Features));
    }
    [(0, 2), (1, 2), (2, 1)]
        .into_iter()
        .try_for_each(|(slot, from_axis)| one_value_a_sample(s, slot, from_axis))?;
    symmetric(s);
    s.plan.traffic.bottoms_on_host = true;
    for slot in 0..2 {
        s.touch(When::FORWARD, Buffer::BottomData(slot));
    }
    s.touch(When::INPUT | When::SECOND_INPUT, Buffer::BottomData(2));
    s.keep(When::FORWARD, images * channels * 2 + images + channels);
    Ok(())
}

/// Records that the layer's top has no default `loss_weight`, because its C++ code skips `LossLayer::LayerSetUp`. The
/// layer still counts as a loss if the prototxt gives it no top.
fn has_no_loss_weight(s: &mut Setup) {
    s.plan.gradient.is_loss = s.layer.tops.is_empty();
}

/// Sets up SmoothL1Loss. After the predictions and targets, it takes either no weight bottoms or exactly `weights` of
/// them.
fn smooth_l1_loss(s: &mut Setup, weights: usize) -> Outcome {
    // Forks accept different numbers of bottoms, so check the number only if the user has named the Caffe version.
    if s.layer.is_sure_of(Stability::Varying) {
        let least = if weights > 1 && s.inputs.len() > 2 {
            2 + weights
        } else {
            2
        };
        s.arity((least, 2 + weights), (1, 1))?;
    }
    box_distance(s, weights)
}

/// Sets up a box loss whose second top holds the loss of each box, for hard example mining.
pub(super) fn box_loss_for_each(s: &mut Setup) -> Outcome {
    has_no_loss_weight(s);
    box_distance(s, s.inputs.len().max(3) - 2)?;
    let [rows, _, height, width] = s.nchw(0)?;
    s.touch(When::FORWARD, Buffer::TopData(1));
    s.top(shape![rows, 1, height, width])
}

fn box_distance(s: &mut Setup, weights: usize) -> Outcome {
    scalar_loss(s)?;
    needs_targets(s, 1..s.inputs.len(), s.input().clone());
    let predicted = s.nchw(0)?;
    for slot in 1..s.inputs.len() {
        let other = s.nchw(slot)?;
        // Do not report a mismatch if caffelint is assuming typical data sizes, because the targets' size could be a guess.
        if let Some(axis) = (1..4).find(|&axis| predicted[axis].differs(other[axis]))
            && !s.conditions.assumes_usual_data
        {
            return Err(s.bottoms_differ(0, slot, Some(axis), Agreement::Shape));
        }
    }
    symmetric(s);
    s.keep(When::FORWARD, s.input().count() * (1 + weights as i64));
    Ok(())
}

fn accuracy(s: &mut Setup) -> Outcome {
    let settings = s.settings("accuracy_param");
    s.plan.gradient.refuses = (0, 2);
    s.plan.always_resizes = true;
    s.on_host();
    let axis = s.axis(settings, "axis")?;
    scores_labels(s, axis, settings);
    one_label_a_position(s, axis)?;
    let best = settings.int_or_default("top_k");
    let classes = s.input().dim(axis);
    if classes.is_below(best) {
        let mismatch = ShapeMismatch::FewClasses {
            top_k: best,
            classes,
        };
        return Err(s.mismatch_at(settings.place_of("top_k"), Some(axis), mismatch));
    }
    s.top(shape![])?;
    s.top(shape![classes])
}

fn accuracy_on_gpu(s: &mut Setup) -> Outcome {
    accuracy(s)?;
    s.plan.gradient.refuses = (1, 2);
    s.plan.traffic.bottoms_on_host = false;
    s.touch(When::FORWARD, Buffer::BottomDiff(0));
    if s.layer.tops.len() == 2 {
        s.keep(When::FORWARD, s.input().count());
    } else {
        s.touch(When::FORWARD, Buffer::BottomDiff(1));
    }
    Ok(())
}

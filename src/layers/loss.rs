//! Losses and Accuracy.

use super::normalization::softmax_axis;
use super::plan::{Buffer, Need, When};
use super::setup::{Outcome, Setup};
use super::{Family, LayerType, MANY, shape};
use crate::fault::FaultKind;
use crate::schema::Dialect;

const fn loss(
    name: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(name, Family::Loss, settings, setup).bottoms(2, 2)
}

pub const TYPES: &[LayerType] = &[
    loss(
        "SoftmaxWithLoss",
        &["loss_param", "softmax_param"],
        softmax_loss,
    )
    .tops(1, 2),
    loss("SigmoidCrossEntropyLoss", &["loss_param"], sigmoid_loss),
    loss("EuclideanLoss", &[], euclidean_loss),
    loss("HingeLoss", &["hinge_loss_param"], |s| {
        on_labels(s)?;
        s.on_host();
        s.plan.gradient.litters = true;
        s.nchw(0).map(drop)
    }),
    loss("MultinomialLogisticLoss", &[], multinomial_loss),
    loss(
        "InfogainLoss",
        &["infogain_loss_param", "loss_param"],
        infogain_loss,
    )
    .bottoms(2, 3)
    .tops(1, 2),
    loss(
        "ContrastiveLoss",
        &["contrastive_loss_param"],
        contrastive_loss,
    )
    .bottoms(3, 3),
    loss("SmoothL1Loss", &["smooth_l1_loss_param"], smooth_l1_loss)
        .bottoms(2, 4)
        .varies(),
    loss("L1Loss", &["l1_loss_param"], |s| s.top(shape![]))
        .bottoms(1, 2)
        .varies(),
    loss("Accuracy", &["accuracy_param"], accuracy).tops(1, 2),
];

/// What every loss has: one number out, and as many targets as predictions.
pub(super) fn scalar_loss(s: &mut Setup) -> Outcome {
    (s.plan.traffic.tops_on_host, s.plan.always_resizes) = (true, true);
    let (least, most) = if s.dialect.is_old() {
        (0, 4)
    } else {
        (1, MANY)
    };
    (0..2).try_for_each(|slot| s.rank_within(slot, least, most))?;
    if s.input().legacy()[0].differs(s.inputs[1].legacy()[0]) {
        return Err(s.mismatch(0, 1, Some(0), "Both must have the same batch size."));
    }
    s.top(shape![])
}

fn on_labels(s: &mut Setup) -> Outcome {
    (s.plan.gradient.refuses, s.plan.gradient.label) = ((1, MANY), Some(1));
    scalar_loss(s)
}

fn one_label_a_position(s: &mut Setup, axis: usize) -> Outcome {
    let (positions, labels) = (s.input().with(axis, 1).count(), s.inputs[1].count());
    if positions.differs(labels) {
        let predicate = format!(
            "has {positions} predictions in {} for {labels} labels in {}",
            s.bottom(0),
            s.bottom(1)
        );
        let advice = format!(
            "Axis {axis} holds the classes, and every other position needs one label: a class number, not a one-hot vector."
        );
        let differing = s
            .input()
            .with(axis, super::Dim::UNKNOWN)
            .first_difference(s.inputs[1]);
        return Err(s.misfit(&[(0, differing), (1, differing)], predicate, &advice));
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
            let predicate = format!(
                "takes size 1 from axis {from_axis} on, but reads {}",
                s.bottom(slot)
            );
            Err(s.misfit(
                &[(slot, Some(from_axis + at))],
                predicate,
                "It has no form for maps or for several labels.",
            ))
        }
        None => Ok(()),
    }
}

fn softmax_loss(s: &mut Setup) -> Outcome {
    if let Some(second) = s.layer.tops.get(1) {
        let advice = "No count of loss_weight suits both it and the Softmax inside it. Get the probabilities from a Softmax layer.";
        s.fail(
            FaultKind::BlobCount,
            second.span,
            "has a second top",
            advice,
        );
    }
    on_labels(s)?;
    let axis = softmax_axis(s, s.settings("softmax_param"))?;
    s.keep(When::FORWARD, s.input().count() * 2);
    s.touch(When::FORWARD, Buffer::BottomDiff(0));
    s.touch(When::INPUT, Buffer::TopData(0));
    (s.plan.traffic.backward_on_host, s.plan.gradient.litters) = (true, s.dialect != Dialect::Bvlc);
    one_label_a_position(s, axis)
}

fn sigmoid_loss(s: &mut Setup) -> Outcome {
    on_labels(s)?;
    if s.input().count().differs(s.inputs[1].count()) {
        return Err(s.mismatch(
            0,
            1,
            s.input().first_difference(s.inputs[1]),
            "It needs one target for each prediction.",
        ));
    }
    s.keep(When::FORWARD, s.input().count());
    (s.plan.traffic.backward_on_host, s.plan.gradient.litters) = (true, s.dialect == Dialect::Ssd);
    s.touch(
        if s.dialect.is_old() {
            When::INPUT
        } else {
            When::FORWARD
        },
        Buffer::BottomDiff(0),
    );
    if !s.dialect.is_old() {
        s.touch(When::FORWARD, Buffer::BottomDiff(1));
    }
    Ok(())
}

/// A loss that sends a gradient to both of its first two bottoms, and reads its own on the host.
fn symmetric(s: &mut Setup) {
    s.plan.traffic.backward_on_host = true;
    s.touch(When::INPUT, Buffer::BottomDiff(0));
    s.touch(When::SECOND_INPUT, Buffer::BottomDiff(1));
}

fn euclidean_loss(s: &mut Setup) -> Outcome {
    scalar_loss(s)?;
    if s.input().count_from(1).differs(s.inputs[1].count_from(1)) {
        return Err(s.mismatch(
            0,
            1,
            s.input().first_difference(s.inputs[1]),
            "Both must have as many values for each sample.",
        ));
    }
    symmetric(s);
    s.keep(When::FORWARD, s.input().count());
    s.nchw(0).map(drop)
}

fn multinomial_loss(s: &mut Setup) -> Outcome {
    on_labels(s)?;
    s.on_host();
    s.plan.flow.needs_input = Need::Each;
    s.nchw(0)?;
    one_value_a_sample(s, 1, 1)
}

fn infogain_loss(s: &mut Setup) -> Outcome {
    let (settings, has_softmax) = (
        s.settings("infogain_loss_param"),
        s.dialect == Dialect::Bvlc,
    );
    s.arity((2, 3), (1, if has_softmax { 2 } else { 1 }))?;
    if s.inputs.len() == 2 && !settings.has("source") {
        s.invalid(
            settings.head(),
            "has no gain matrix",
            "Give source in infogain_loss_param, or the matrix as a third bottom.",
        );
    }
    if s.layer.tops.len() == 2 && s.layer.loss_weights.is_empty() {
        s.invalid(
            s.layer.tops[1].span,
            "has two tops and no loss_weight",
            "Give one for each top: 1 and 0.",
        );
    }
    let normalize = s.settings("loss_param");
    if has_softmax && normalize.has("normalize") {
        s.invalid(
            normalize.place_of("normalize"),
            "has normalize",
            "This loss takes only normalization.",
        );
    }
    on_labels(s)?;
    s.on_host();
    let classes = if has_softmax {
        let axis = softmax_axis(s, settings)?;
        one_label_a_position(s, axis)?;
        s.touch(When::FORWARD, Buffer::BottomData(0));
        s.keep(When::FORWARD, s.input().count() * 2);
        s.input().dim(axis)
    } else {
        s.nchw(0)?;
        one_value_a_sample(s, 1, 1)?;
        s.input().count_from(1)
    };
    let wanted = shape![1, 1, classes, classes];
    let is_wrong = |matrix: &&&super::Shape| match has_softmax {
        true => matrix.count().differs(wanted.count()),
        false => {
            matrix.dims().len() > 4
                || matrix
                    .legacy()
                    .into_iter()
                    .collect::<super::Shape>()
                    .differs(&wanted)
        }
    };
    if s.inputs.get(2).filter(is_wrong).is_some() {
        return Err(s.mismatch(0, 2, None, &format!("The gain matrix must be {wanted}.")));
    }
    s.same_shape()
}

fn contrastive_loss(s: &mut Setup) -> Outcome {
    s.plan.gradient.label = Some(2);
    scalar_loss(s)?;
    let [images, channels, ..] = s.nchw(0)?;
    if channels.differs(s.nchw(1)?[1]) {
        return Err(s.mismatch(0, 1, Some(1), "Both must have as many features."));
    }
    [(0, 2), (1, 2), (2, 1)]
        .into_iter()
        .try_for_each(|(slot, from_axis)| one_value_a_sample(s, slot, from_axis))?;
    symmetric(s);
    s.plan.traffic.bottoms_on_host = true;
    (0..2).for_each(|slot| s.touch(When::FORWARD, Buffer::BottomData(slot)));
    s.touch(When::INPUT | When::SECOND_INPUT, Buffer::BottomData(2));
    s.keep(When::FORWARD, images * channels * 2 + images + channels);
    Ok(())
}

fn smooth_l1_loss(s: &mut Setup) -> Outcome {
    // Only SSD's gives itself a loss weight. Under a guess, any fork's count of weight blobs may be meant.
    s.plan.gradient.is_loss = s.dialect == Dialect::Ssd || s.layer.tops.is_empty();
    let is_rcnn = s.dialect == Dialect::Rcnn;
    if !s.is_guess() {
        let most = if is_rcnn { 4 } else { 3 };
        s.arity(
            (if is_rcnn && s.inputs.len() > 2 { 4 } else { 2 }, most),
            (1, 1),
        )?;
    }
    scalar_loss(s)?;
    let predicted = s.nchw(0)?;
    for slot in 1..s.inputs.len() {
        let other = s.nchw(slot)?;
        if let Some(axis) = (1..4).find(|&axis| predicted[axis].differs(other[axis])) {
            return Err(s.mismatch(
                0,
                slot,
                Some(axis),
                "All of its bottoms must have one shape.",
            ));
        }
    }
    symmetric(s);
    s.keep(
        When::FORWARD,
        s.input().count() * if is_rcnn { 3 } else { 2 },
    );
    Ok(())
}

fn accuracy(s: &mut Setup) -> Outcome {
    s.arity((2, 2), (1, if s.dialect == Dialect::Tsn { 1 } else { 2 }))?;
    let (settings, input) = (s.settings("accuracy_param"), s.input());
    let (runs_on_gpu, is_per_class) = (s.dialect == Dialect::Bvlc, s.layer.tops.len() == 2);
    (s.plan.gradient.refuses, s.plan.always_resizes) = ((runs_on_gpu.into(), 2), true);
    s.on_host();
    let axis = s.axis(settings, "axis", 1)?;
    one_label_a_position(s, axis)?;
    let (best, classes) = (settings.int_or("top_k", 1), input.dim(axis));
    if classes.is_below(best) {
        let predicate = format!(
            "has top_k: {best}, but {} scores only {classes} classes",
            s.bottom(0)
        );
        return Err(s.unfit(
            settings.place_of("top_k"),
            Some(axis),
            predicate,
            "Lower top_k, or remove the layer.",
        ));
    }
    if runs_on_gpu {
        s.plan.traffic.bottoms_on_host = false;
        s.touch(When::FORWARD, Buffer::BottomDiff(0));
        s.touch(
            When::FORWARD,
            if is_per_class {
                Buffer::Private(input.count())
            } else {
                Buffer::BottomDiff(1)
            },
        );
    }
    s.top(shape![])?;
    s.top(shape![classes])
}

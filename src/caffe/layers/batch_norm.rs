//! Batch normalisation in BVLC Caffe and in its forks.

use super::effect::Effect;
use super::fault::{LayerFault, Stage};
use super::formula::Formula;
use super::normalization::any_normalization;
use super::plan::{Buffer, Values, WeightKind, When};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, Operation, Shape, shape};
use crate::base::fault::FaultKind;
use crate::caffe::forks::{Stability, Trait};
use crate::caffe::model::{Block, Layer};

/// The approximate epsilon that BN layers add to the variance. The exact value differs between forks.
const FUSED_EPS: f32 = 1e-5;

const fn fused(key: &'static str, setup: fn(&mut Setup) -> Outcome) -> LayerType {
    LayerType::new(key, Family::Normalization, &["bn_param"], setup).varies()
}

pub const TYPES: &[LayerType] = &[
    LayerType::new(
        "BatchNorm",
        Family::Normalization,
        &["batch_norm_param"],
        batch_norm,
    )
    .computes(Operation::BatchNorm),
    fused("BN", |s| fused_batch_norm(s, false))
        .computes(Operation::FusedBatchNorm)
        .shown_by(|layer| kind(layer) == Some(Kind::Running)),
    fused("BN/segnet", segnet_batch_norm)
        .tops(1, 3)
        .computes(Operation::FusedBatchNorm)
        .shown_by(|layer| kind(layer) == Some(Kind::SegNet))
        .from_fork("TimoSaemann/caffe-enet"),
    fused("BN/any", any_normalization).tops(1, 3),
    fused("SyncBN", |s| fused_batch_norm(s, true)),
];

/// Returns the total size of the helper vectors that every kind of batch normalisation allocates. `per_channel` is the
/// number of vectors with one value per channel.
fn statistics_buffers(input: &Shape, per_channel: i64) -> Dim {
    input.dim(1) * per_channel + input.dim(0) + input.count_of(0..2) + input.count_from(2)
}

fn check_rates_are_zero(s: &mut Setup) {
    let layer = s.layer;
    if let Some(index) = (0..layer.params.len())
        .find(|&index| layer.params.len() <= 3 && layer.lr_mult(index) != 0.0)
    {
        let span = layer.params[index]
            .lr_mult
            .map_or(layer.params[index].span, |given| given.span);
        let predicate = format!(
            "has lr_mult: {} for one of its running statistics, which cannot be learned",
            layer.lr_mult(index)
        );
        let advice = "Remove the layer's param blocks. To learn a scale and a bias, use a Scale layer after it.";
        s.report(LayerFault::refused(
            FaultKind::Weights,
            span,
            Stage::SetUp,
            predicate,
            advice,
        ));
    }
}

/// Whether this is NVCaffe's BatchNorm, which can also learn a scale and a bias.
fn is_nvcaffes(s: &Setup, settings: Block) -> bool {
    let is_written = ["scale_bias", "scale_filler", "bias_filler"]
        .into_iter()
        .any(|field| settings.has(field));
    is_written || s.fork.schema.has_field("BatchNormParameter", "scale_bias")
}

fn uses_batch(s: &Setup, settings: Block) -> bool {
    settings
        .flag("use_global_stats")
        .map_or(s.is_training(), |given| !given.value)
}

fn batch_norm(s: &mut Setup) -> Outcome {
    let settings = s.settings("batch_norm_param");
    for _ in 0..3 {
        s.store(WeightKind::Statistic, None);
    }
    if is_nvcaffes(s, settings) {
        return nvcaffe_batch_norm(s, settings);
    }
    if !s.fork.has(Trait::AnyBatchNormRates) {
        check_rates_are_zero(s);
    }
    s.rank_within(0, 2, MANY)?;
    let input = s.input();
    s.size_weights([shape![input.dim(1)], shape![input.dim(1)], shape![1]]);
    let uses_batch = uses_batch(s, settings);
    let eps = settings.float_or_default("eps");
    s.plan.formula = Formula::BatchNorm { eps, uses_batch };
    s.plan.effect = if uses_batch {
        Effect::Standardises { eps }
    } else {
        Effect::UsesStatistics { eps }
    };
    s.plan.flow.passes = uses_batch.then_some(Values::Standardised);
    s.plan.traffic.weights_on_host = true;
    s.touch(When::FORWARD, Buffer::Weight(0));
    s.touch(When::FORWARD, Buffer::Weight(1));
    s.keep(
        When::FORWARD,
        input.count() * 2 + statistics_buffers(input, 2),
    );
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    if s.conditions.in_place {
        s.keep(When::BACKWARD, input.count());
    }
    s.same_shape()
}

/// Checks NVCaffe's BatchNorm. That layer sets its own learning rates, so its `param` blocks are not checked.
fn nvcaffe_batch_norm(s: &mut Setup, settings: Block) -> Outcome {
    if uses_batch(s, settings) {
        s.plan.effect = Effect::Standardises {
            eps: settings.float_or_default("eps"),
        };
    }
    let has_fillers = settings.has("scale_filler") || settings.has("bias_filler");
    if has_fillers || settings.flag_or_default("scale_bias") {
        for filler in ["scale_filler", "bias_filler"] {
            s.store(
                WeightKind::Other,
                Some((s.settings("batch_norm_param"), filler)),
            );
        }
        s.plan.operation = Operation::FusedBatchNorm;
    }
    let input = s.input();
    let channels = shape![input.legacy()[1]];
    s.size_weights([
        channels.clone(),
        channels.clone(),
        shape![1],
        channels.clone(),
        channels.clone(),
    ]);
    if !s.uses_cudnn(settings, true) {
        s.keep(
            When::FORWARD,
            input.count() * 2 + statistics_buffers(input, 5),
        );
    } else if s.conditions.in_place {
        // When it runs in place, the layer keeps copies of its input, its output and the output's gradient.
        s.keep(When::FORWARD, input.count() * 2);
        s.keep(When::BACKWARD, input.count());
    }
    s.same_shape()
}

/// The different layers that forks register under the name BN.
#[derive(PartialEq)]
enum Kind {
    /// The BN of TSN and PSPNet, which stores running statistics.
    Running,
    /// The BN of SegNet, which stores only a scale and a shift.
    SegNet,
}

fn kind(layer: &Layer) -> Option<Kind> {
    let settings = layer.settings("bn_param");
    let has_any = |fields: &[&str]| fields.iter().any(|field| settings.has(field));
    let schema = layer.fork().schema;
    if has_any(&["slope_filler", "frozen", "momentum"]) {
        Some(Kind::Running)
    } else if has_any(&["bn_mode", "scale_filler", "shift_filler"]) {
        Some(Kind::SegNet)
    } else if schema.has_field("BNParameter", "slope_filler") {
        Some(Kind::Running)
    } else if schema.has_field("BNParameter", "bn_mode") {
        Some(Kind::SegNet)
    } else {
        None
    }
}

/// Sets up SegNet's BN. Its optional second and third tops are the batch's mean and variance.
fn segnet_batch_norm(s: &mut Setup) -> Outcome {
    let settings = s.settings("bn_param");
    let learns = settings.choice_or_default("bn_mode") == "LEARN";
    s.store(WeightKind::Other, Some((settings, "scale_filler")));
    s.store(WeightKind::Other, Some((settings, "shift_filler")));
    s.arity((1, 1), (1, if learns { 3 } else { 1 }))?;
    let top: Shape = s.nchw(0)?.into_iter().collect();
    let per_channel = shape![1, top.dim(1), 1, 1];
    s.size_weights(std::iter::repeat(per_channel.clone()));
    s.keep(When::FORWARD, top.count() + statistics_buffers(&top, 2));
    if learns {
        s.plan.effect = Effect::Standardises { eps: FUSED_EPS };
        s.keep(When::FORWARD, top.count());
    }
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    s.top(top)?;
    s.top(per_channel.clone())?;
    s.top(per_channel)
}

fn fused_batch_norm(s: &mut Setup, is_synchronised: bool) -> Outcome {
    let settings = s.settings("bn_param");
    let is_frozen = settings.flag_or_default("frozen");
    for filler in ["slope_filler", "bias_filler"] {
        s.store(
            if is_frozen {
                WeightKind::Statistic
            } else {
                WeightKind::Other
            },
            Some((settings, filler)),
        );
    }
    for _ in 0..2 {
        s.store(WeightKind::Statistic, None);
    }
    let input = s.input();
    // Require at most four axes only if the user has named the Caffe version, because forks for video accept five.
    if s.layer.is_sure_of(Stability::Varying) {
        s.rank_within(0, 0, 4)?;
    }
    let channels = input.legacy()[1];
    s.size_weights(std::iter::repeat(shape![1, channels]));
    // The weights have shape 1×C in the TSN fork, but 1×C×1×1 in the PSPNet fork.
    s.plan.may_pad_weights = !s.layer.is_sure_of(Stability::Varying);
    let learns = s.is_training() && !is_frozen;
    if learns {
        s.plan.effect = Effect::Standardises { eps: FUSED_EPS };
    }
    let own_buffers = input.count() + statistics_buffers(input, 1);
    if is_synchronised || s.uses_cudnn(settings, true) {
        s.keep(
            if is_frozen {
                When::INPUT
            } else {
                When::FORWARD
            },
            if is_frozen { own_buffers } else { channels * 2 },
        );
    } else {
        s.keep(
            When::FORWARD,
            own_buffers
                + if learns {
                    input.count() + channels
                } else {
                    0.into()
                },
        );
    }
    s.same_shape()
}

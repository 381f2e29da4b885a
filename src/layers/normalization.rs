//! Layers that scale values by statistics of their neighbours.

use super::facts::Classes;
use super::plan::{Buffer, Change, Flow, Need, Overlap, Values, WeightKind, When};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, Operation, Shape, shape};
use crate::fault::FaultKind;
use crate::forks::Trait;
use crate::model::Block;

pub const TYPES: &[LayerType] = &[
    LayerType::new(
        "BatchNorm",
        Family::Normalization,
        &["batch_norm_param"],
        batch_norm,
    )
    .computes(Operation::BatchNorm),
    LayerType::new("BN", Family::Normalization, &["bn_param"], |s| {
        fused_batch_norm(s, false)
    })
    .computes(Operation::FusedBatchNorm)
    .varies(),
    LayerType::new("SyncBN", Family::Normalization, &["bn_param"], |s| {
        fused_batch_norm(s, true)
    })
    .varies(),
    LayerType::new("LRN", Family::Normalization, &["lrn_param"], local_response),
    LayerType::new("MVN", Family::Normalization, &["mvn_param"], mean_variance),
    LayerType::new(
        "Normalize",
        Family::Normalization,
        &["norm_param"],
        normalize,
    )
    .varies()
    .shown_by(|layer| layer.block.has("norm_param")),
    LayerType::new(
        "Normalize/unscaled",
        Family::Normalization,
        &["norm_param"],
        normalize_unscaled,
    )
    .varies(),
    LayerType::new("Softmax", Family::Activation, &["softmax_param"], softmax)
        .computes(Operation::Softmax),
];

/// Both kinds of batch normalisation keep a vector over each combination of batch, channels and positions.
fn statistics_buffers(input: &Shape, per_channel: i64) -> Dim {
    input.dim(1) * per_channel + input.dim(0) + input.count_of(0..2) + input.count_from(2)
}

fn batch_norm(s: &mut Setup) -> Outcome {
    for _ in 0..3 {
        s.store(WeightKind::Statistic, None);
    }
    let layer = s.layer;
    if let Some(index) = (0..layer.params.len())
        .find(|&index| layer.params.len() <= 3 && layer.lr_mult(index) != 0.0)
        && !s.fork.has(Trait::AnyBatchNormRates)
    {
        let span = layer.params[index]
            .lr_mult
            .map_or(layer.params[index].span, |given| given.span);
        let finding = layer
            .finding(
                span,
                format!(
                    "has lr_mult: {} on a running statistic",
                    layer.lr_mult(index)
                ),
            )
            .help(
                "Caffe aborts while it sets the layer up. Remove its param blocks; \
                 the learned factor and bias are a Scale layer's.",
            );
        s.report(finding.of_kind(FaultKind::Weights));
    }
    s.rank_within(0, 2, MANY)?;
    let input = s.input();
    s.size_weights([shape![input.dim(1)], shape![input.dim(1)], shape![1]]);
    let uses_batch = s
        .settings("batch_norm_param")
        .flag("use_global_stats")
        .map_or(s.is_training(), |given| !given.value);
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
            Some(settings.block(filler)),
        );
    }
    for _ in 0..2 {
        s.store(WeightKind::Statistic, None);
    }
    let input = s.input();
    let channels = s.nchw(0)?[1];
    s.size_weights(std::iter::repeat(shape![1, channels]));
    let learns = s.is_training() && !is_frozen;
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

fn local_response(s: &mut Setup) -> Outcome {
    let settings = s.settings("lrn_param");
    let size = settings.int_or_default("local_size");
    if size % 2 == 0 {
        s.invalid(
            settings.place_of("local_size"),
            format!("has local_size: {size}"),
            "It must be odd.",
        );
    }
    s.rank_within(0, 4, 4)?;
    let count = s.input().count();
    let is_spatial = settings.choice_or_default("norm_region") == "WITHIN_CHANNEL";
    let uses_cudnn = s.uses_cudnn(
        settings,
        !s.fork.has(Trait::NoCudnnLrn) && (is_spatial || size <= 16),
    );
    match (is_spatial, uses_cudnn) {
        (true, true) => s.keep(When::SETUP, count * 2),
        (true, false) => {
            s.keep(When::FORWARD, count * 3);
            s.keep(When::INPUT, count * 5);
        }
        (false, true) => {}
        (false, false) => s.keep(When::FORWARD, count),
    }
    if uses_cudnn || !is_spatial {
        s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    }
    s.plan.flow = Flow {
        overlap: if is_spatial {
            Overlap::Safe
        } else {
            Overlap::DestroysOnCpu
        },
        needs_input: Need::All,
        needs_output: if is_spatial {
            Need::Nothing
        } else {
            Need::Each
        },
        change: Change::KeepsSign,
        keeps_range: true,
        ..Flow::default()
    };
    s.same_shape()
}

fn mean_variance(s: &mut Setup) -> Outcome {
    let settings = s.settings("mvn_param");
    let dims @ [images, channels, height, width] = s.nchw(0)?;
    let scales = settings.flag_or_default("normalize_variance");
    let is_across = settings.flag_or_default("across_channels");
    let ones = height * width * if is_across { channels } else { 1.into() };
    s.keep(
        When::FORWARD,
        s.input().count() + ones + images * channels * if scales { 2 } else { 1 },
    );
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    if scales {
        let yields = if is_across {
            Values::Any
        } else {
            Values::Standardised
        };
        s.plan.flow = Flow {
            needs_output: Need::All,
            clobbers_gradient: true,
            yields,
            ..Flow::default()
        };
    }
    s.top(dims.into_iter().collect())
}

/// What both kinds of Normalize read and write.
fn divides_by_a_norm(s: &mut Setup) {
    s.plan.flow = Flow {
        needs_input: Need::All,
        clobbers_gradient: true,
        change: Change::KeepsSign,
        keeps_range: true,
        ..Flow::default()
    };
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
}

fn normalize_unscaled(s: &mut Setup) -> Outcome {
    let dims = s.nchw(0)?;
    divides_by_a_norm(s);
    s.keep(When::FORWARD, s.input().count());
    s.top(dims.into_iter().collect())
}

fn normalize(s: &mut Setup) -> Outcome {
    let settings = s.settings("norm_param");
    s.store(WeightKind::Other, Some(settings.block("scale_filler")));
    s.rank_within(0, 2, MANY)?;
    let [images, channels, height, width] = s.nchw(0)?;
    divides_by_a_norm(s);
    let is_shared = settings.flag_or_default("channel_shared");
    s.size_weights([if is_shared {
        shape![]
    } else {
        shape![channels]
    }]);
    s.plan.traffic.weights_on_host = is_shared;
    let norms = if settings.flag_or_default("across_spatial") {
        0.into()
    } else {
        images * height * width
    };
    s.keep(When::FORWARD, channels * height * width + channels + norms);
    s.keep(When::BACKWARD, channels + height * width * 2);
    s.same_shape()
}

/// The checks and buffers of a softmax over the axis in `settings`, alone or inside a loss. Returns the axis.
pub(super) fn softmax_axis(s: &mut Setup, settings: Block) -> Outcome<usize> {
    let axis = s.axis(settings, "axis")?;
    if !s.uses_cudnn(s.settings("softmax_param"), true) {
        s.keep(When::FORWARD, s.input().with(axis, 1).count());
    }
    Ok(axis)
}

fn softmax(s: &mut Setup) -> Outcome {
    s.plan.flow = Flow {
        needs_output: Need::All,
        yields: Values::NonNegative,
        ..Flow::default()
    };
    // A negative axis of an unknown shape changes nothing about the top.
    if let Ok(axis) = softmax_axis(s, s.settings("softmax_param")) {
        s.plan.facts.classes = Some(Classes {
            count: s.input().dim(axis),
            labels: None,
            ignored_label: None,
        });
    }
    if s.plan.traffic.cudnn.handles == 0 {
        s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    }
    s.same_shape()
}

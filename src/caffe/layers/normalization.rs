//! Layers that scale values by statistics of their neighbours.

use super::effect::Effect;
use super::facts::Classes;
use super::formula::{Formula, LocalResponse};
use super::plan::{Buffer, Flow, Need, Overlap, ValueChange, Values, WeightKind, When};
use super::setup::{Outcome, Setup};
use super::{Engine, Family, LayerType, MANY, Operation, shape};
use crate::caffe::forks::{Trait, Variant};
use crate::caffe::model::{Block, Layer};

/// The largest `local_size` that cuDNN supports.
const CUDNN_LRN_SIZE: i64 = 16;

const fn divider(
    key: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(key, Family::Normalization, settings, setup).varies()
}

pub const TYPES: &[LayerType] = &[
    LayerType::new("LRN", Family::Normalization, &["lrn_param"], local_response),
    LayerType::new("MVN", Family::Normalization, &["mvn_param"], mean_variance),
    divider("Normalize", &["norm_param"], normalize)
        .shown_by(|layer| norm_kind(layer) == Some(NormKind::Scaled)),
    divider("Normalize/unscaled", &["norm_param"], normalize_unscaled)
        .shown_by(|layer| norm_kind(layer) == Some(NormKind::Unscaled)),
    divider("Normalize/face", &["normalize_param"], normalize_features)
        .tops(1, 2)
        .shown_by(|layer| norm_kind(layer) == Some(NormKind::Face))
        .from_fork("happynear/caffe-windows"),
    divider("Normalize/any", &[], any_normalization),
    LayerType::new("L2Normalize", Family::Normalization, &[], |s| {
        s.plan.refuses_in_place = true;
        normalize_unscaled(s)
    })
    .from_fork("gy20073/compact_bilinear_pooling"),
    LayerType::new("Softmax", Family::Activation, &["softmax_param"], softmax)
        .computes(Operation::Softmax),
];

fn local_response(s: &mut Setup) -> Outcome {
    let settings = s.settings("lrn_param");
    let size = settings.int_or_default("local_size");
    if size % 2 == 0 {
        s.invalid(
            settings.place_of("local_size"),
            format!("has local_size: {size}"),
            "Set local_size to an odd number.",
        );
    }
    s.rank_within(0, 4, 4)?;
    let count = s.input().count();
    let is_spatial = settings.choice_or_default("norm_region") == "WITHIN_CHANNEL";
    let [k, alpha, beta] = ["k", "alpha", "beta"].map(|field| settings.float_or_default(field));
    // With `WITHIN_CHANNEL`, Caffe ignores `k`.
    let k = if is_spatial { 1.0 } else { k };
    s.plan.effect = Effect::Damps { k, alpha, beta };
    s.plan.formula = Formula::LocalResponse(Box::new(LocalResponse {
        within_channel: is_spatial,
        size,
        k,
        alpha,
        beta,
    }));
    let uses_cudnn = s.uses_cudnn(
        settings,
        !s.fork.has(Trait::NoCudnnLrn) && (is_spatial || size <= CUDNN_LRN_SIZE),
    );
    if uses_cudnn {
        check_cudnn_limits(s, settings);
    }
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
    s.plan.gradient.overruns_on_gpu = !is_spatial && s.input().dim(1).is_below((size - 1) / 2);
    s.plan.flow = Flow {
        cudnn_ignores_output: uses_cudnn,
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
        change: ValueChange::KeepsSign,
        keeps_range: true,
        ..Flow::default()
    };
    s.same_shape()
}

fn check_cudnn_limits(s: &mut Setup, settings: Block) {
    let mut refuse = |field: &str, value: String, limit: String| {
        s.only_with(
            Engine::Cudnn,
            settings.place_of(field),
            &format!("has {field}: {value}, but cuDNN needs {limit}"),
            "Change the value, or add engine: CAFFE to its lrn_param.",
        );
    };
    for (field, least) in [("k", 1e-5), ("beta", 0.01)] {
        let value = settings.float_or_default(field);
        if value < least {
            refuse(field, value.to_string(), format!("at least {least}"));
        }
    }
    let size = settings.int_or_default("local_size");
    if size > CUDNN_LRN_SIZE {
        refuse(
            "local_size",
            size.to_string(),
            format!("at most {CUDNN_LRN_SIZE}"),
        );
    }
}

fn mean_variance(s: &mut Setup) -> Outcome {
    let settings = s.settings("mvn_param");
    let dims @ [images, channels, height, width] = s.nchw(0)?;
    let scales = settings.flag_or_default("normalize_variance");
    let is_across = settings.flag_or_default("across_channels");
    let eps = settings.float_or_default("eps");
    s.plan.formula = Formula::MeanVariance {
        across_channels: is_across,
        eps: scales.then_some(eps),
    };
    let ones = height * width * if is_across { channels } else { 1.into() };
    s.keep(
        When::FORWARD,
        s.input().count() + ones + images * channels * if scales { 2 } else { 1 },
    );
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    if scales {
        s.plan.effect = Effect::Standardises { eps: eps.powi(2) };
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

/// The different layers that forks register under the name Normalize.
#[derive(PartialEq)]
enum NormKind {
    /// SSD's version, which has a learned scale.
    Scaled,
    /// TSN's version, which has no weights.
    Unscaled,
    /// The version in face recognition forks, which can also output the norm.
    Face,
}

fn norm_kind(layer: &Layer) -> Option<NormKind> {
    let fork = layer.fork();
    if layer.block.has("norm_param") {
        Some(NormKind::Scaled)
    } else if layer.block.has("normalize_param")
        || layer.tops.len() == 2
        || fork.schema.has_field("LayerParameter", "normalize_param")
    {
        Some(NormKind::Face)
    } else if fork.schema.has_field("LayerParameter", "norm_param") {
        Some(NormKind::Scaled)
    } else if matches!(
        fork.variant("Normalize"),
        Some(Variant::Known("Normalize/unscaled"))
    ) {
        Some(NormKind::Unscaled)
    } else {
        None
    }
}

/// Sets up a Normalize or BN layer from an unknown fork. Some forks keep the bottom's shape and others pad it to four
/// axes, so the top's number of axes can be unknown.
pub(super) fn any_normalization(s: &mut Setup) -> Outcome {
    s.unknown_weights();
    match s.input().rank() {
        Some(rank) if rank >= 4 => s.same_shape(),
        _ => s.top(s.input().head(2).opened()),
    }
}

fn normalize_features(s: &mut Setup) -> Outcome {
    let [images, channels, height, width] = s.nchw(0)?;
    let norms = shape![images, 1, height, width];
    divides_by_a_norm(s);
    s.plan.flow.needs_input = Need::Nothing;
    s.plan.flow.needs_output = Need::All;
    s.keep(When::FORWARD, s.input().count());
    if s.layer.tops.len() == 1 {
        s.keep(When::FORWARD, norms.count());
    }
    s.keep(When::BACKWARD, norms.count());
    s.top(shape![images, channels, height, width])?;
    s.top(norms)
}

/// Records the in-place behaviour and buffers that all versions of Normalize share.
fn divides_by_a_norm(s: &mut Setup) {
    s.plan.flow = Flow {
        needs_input: Need::All,
        clobbers_gradient: true,
        change: ValueChange::KeepsSign,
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
    s.store(WeightKind::Other, Some((settings, "scale_filler")));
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
    let across_spatial = settings.flag_or_default("across_spatial");
    s.plan.formula = Formula::Normalize {
        across_spatial,
        eps: settings.float_or_default("eps"),
    };
    let norms = if across_spatial {
        0.into()
    } else {
        images * height * width
    };
    s.keep(When::FORWARD, channels * height * width + channels + norms);
    s.keep(When::BACKWARD, channels + height * width * 2);
    s.same_shape()
}

/// Checks the softmax axis in `settings`, records the softmax's buffers, and returns the axis. Used by Softmax and by
/// losses that contain a softmax.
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
    // Continue even if the axis cannot be resolved, because the top has the bottom's shape in any case.
    if let Ok(axis) = softmax_axis(s, s.settings("softmax_param")) {
        s.plan.formula = Formula::Softmax { axis };
        s.plan.facts.classes = Some(Box::new(Classes {
            count: s.input().dim(axis),
            labels: None,
            ignored_label: None,
        }));
    }
    if s.plan.traffic.cudnn.handles == 0 {
        s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    }
    s.same_shape()
}

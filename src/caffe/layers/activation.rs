//! Activations and other element-wise layers.

use super::effect::{Curve, Effect};
use super::formula::{Formula, Linear};
use super::plan::{Buffer, Flow, Need, ValueChange, Values, WeightKind, When};
use super::setup::{Outcome, Setup};
use super::{Engine, Family, LayerType, MANY, Operation, shape};
use crate::caffe::forks::Trait;
use crate::caffe::model::Block;

pub(super) const fn activation(
    name: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(name, Family::Activation, settings, setup)
}

pub const TYPES: &[LayerType] = &[
    activation("ReLU", &["relu_param"], relu).computes(Operation::Rectifier),
    activation("PReLU", &["prelu_param"], prelu),
    activation("ELU", &["elu_param"], |s| {
        let alpha = s.settings("elu_param").float_or_default("alpha");
        bends(s, Curve::Elu { alpha });
        // ELU's backward pass reads the output only for negative inputs, so from the input it needs only the sign.
        flows(
            s,
            Flow {
                needs_input: Need::Sign,
                needs_output: Need::Each,
                ..rectifier(ValueChange::KeepsSign)
            },
        )
    }),
    activation("Sigmoid", &["sigmoid_param"], |s| {
        engine(s, "sigmoid_param");
        bends(s, Curve::Sigmoid);
        flows(
            s,
            Flow {
                needs_output: Need::Each,
                yields: Values::NonNegative,
                ..Flow::default()
            },
        )
    })
    .computes(Operation::Sigmoid),
    activation("TanH", &["tanh_param"], |s| {
        engine(s, "tanh_param");
        bends(s, Curve::Tanh);
        flows(
            s,
            Flow {
                needs_output: Need::Each,
                change: ValueChange::KeepsSign,
                keeps_range: true,
                ..Flow::default()
            },
        )
    }),
    activation("AbsVal", &[], |s| {
        bends(s, Curve::Absolute);
        s.plan.refuses_in_place = true;
        s.touch(When::BACKWARD, Buffer::TopDiff(0));
        flows(
            s,
            Flow {
                needs_input: Need::Sign,
                yields: Values::NonNegative,
                ..Flow::default()
            },
        )
    }),
    activation("BNLL", &[], |s| {
        bends(s, Curve::Softplus);
        flows(
            s,
            Flow {
                needs_input: Need::Each,
                yields: Values::NonNegative,
                ..Flow::default()
            },
        )
    }),
    activation("Clip", &["clip_param"], |s| {
        let [min, max] =
            ["min", "max"].map(|field| s.settings("clip_param").float_or_default(field));
        s.plan.formula = Formula::Clip { min, max };
        flows(
            s,
            Flow {
                needs_input: Need::Each,
                ..Flow::default()
            },
        )
    })
    .computes(Operation::Clip),
    activation("Dropout", &["dropout_param"], dropout).computes(Operation::Dropout),
    activation("Exp", &["exp_param"], |s| {
        let settings = s.settings("exp_param");
        s.plan.formula = Formula::Exp(linear(settings), log_of_base(settings));
        s.require(settings, "base", is_base, "above 0, or -1 for e");
        flows(
            s,
            Flow {
                needs_output: Need::Each,
                yields: Values::NonNegative,
                ..Flow::default()
            },
        )
    }),
    activation("Log", &["log_param"], |s| {
        let settings = s.settings("log_param");
        s.plan.formula = Formula::Log(linear(settings), log_of_base(settings));
        s.require(
            settings,
            "base",
            |base| is_base(base) && base != 1.0,
            "above 0 and not 1, or -1 for e",
        );
        flows(
            s,
            Flow {
                needs_input: Need::Each,
                clobbers_gradient: true,
                ..Flow::default()
            },
        )
    }),
    activation("Power", &["power_param"], power),
    activation("Swish", &["swish_param"], |s| {
        let beta = s.settings("swish_param").float_or_default("beta");
        s.plan.formula = Formula::Swish { beta };
        s.keep(When::FORWARD, s.input().count() * 2);
        flows(
            s,
            Flow {
                needs_output: Need::Each,
                change: ValueChange::KeepsSign,
                keeps_range: true,
                ..Flow::default()
            },
        )
    }),
    activation("Threshold", &["threshold_param"], |s| {
        let threshold = s.settings("threshold_param").float_or_default("threshold");
        s.plan.formula = Formula::Threshold(threshold);
        s.plan.gradient.is_absent = true;
        flows(
            s,
            Flow {
                yields: Values::NonNegative,
                ..Flow::default()
            },
        )
    }),
];

pub(super) fn flows(s: &mut Setup, flow: Flow) -> Outcome {
    s.plan.flow = flow;
    s.same_shape()
}

pub(super) fn rectifier(change: ValueChange) -> Flow {
    Flow {
        change,
        passes: Some(Values::NonNegative),
        keeps_range: true,
        ..Flow::default()
    }
}

fn bends(s: &mut Setup, curve: Curve) {
    s.plan.effect = Effect::Bends(curve);
    s.plan.formula = Formula::Curve(curve);
}

fn linear(settings: Block) -> Linear {
    let [scale, shift] = ["scale", "shift"].map(|field| settings.float_or_default(field));
    Linear { scale, shift }
}

fn log_of_base(settings: Block) -> f32 {
    match settings.float_or_default("base") {
        -1.0 => 1.0,
        base => base.ln(),
    }
}

fn is_base(base: f32) -> bool {
    base == -1.0 || base > 0.0 && base.is_finite()
}

fn engine(s: &mut Setup, settings: &str) {
    let takes_any_axes = s.fork.has(Trait::CudnnAnyAxisActivations);
    if s.uses_cudnn(s.settings(settings), true) && s.input().dims().len() > 4 && !takes_any_axes {
        let advice = format!("Add {settings} {{ engine: CAFFE }}.");
        s.only_with(
            Engine::Cudnn,
            s.layer.kind.span,
            "reads a blob of more than four axes",
            &advice,
        );
    }
}

fn relu(s: &mut Setup) -> Outcome {
    engine(s, "relu_param");
    let slope = s.settings("relu_param").float_or_default("negative_slope");
    bends(s, Curve::Rectifier { slope });
    let flow = match slope {
        0.0 => Flow {
            yields: Values::NonNegative,
            ..rectifier(ValueChange::Masks)
        },
        _ if slope > 0.0 => rectifier(ValueChange::KeepsSign),
        _ => Flow {
            yields: Values::NonNegative,
            ..rectifier(ValueChange::Anything)
        },
    };
    flows(
        s,
        Flow {
            needs_input: Need::Sign,
            ..flow
        },
    )
}

fn prelu(s: &mut Setup) -> Outcome {
    let settings = s.settings("prelu_param");
    let input = s.input();
    s.store(WeightKind::Other, Some((settings, "filler")));
    s.plan.effect = Effect::LearnedRectifier;
    s.plan.formula = Formula::LearnedRectifier;
    s.rank_within(0, 2, MANY)?;
    let channels = s.nchw(0)?[1];
    s.size_weights([if settings.flag_or_default("channel_shared") {
        shape![]
    } else {
        shape![channels]
    }]);
    s.keep(When::WEIGHT, input.count_from(1) * 2);
    if s.conditions.in_place {
        s.keep(When::FORWARD, input.count());
    }
    flows(
        s,
        Flow {
            needs_input: Need::Sign,
            weights_need_input: true,
            saves_input: true,
            ..rectifier(ValueChange::KeepsSign)
        },
    )
}

fn dropout(s: &mut Setup) -> Outcome {
    let settings = s.settings("dropout_param");
    if s.surely_has(Trait::FourAxisBlobs) {
        s.nchw(0)?;
    }
    if s.is_training() {
        s.keep(When::FORWARD, s.input().count());
    }
    let ratio = settings.float_or_default("dropout_ratio");
    let scales_in_training = settings.flag_or_default("scale_train");
    s.plan.effect = match (s.is_training(), scales_in_training) {
        (true, true) if (0.0..1.0).contains(&ratio) => Effect::Drops(ratio),
        (false, true) => Effect::Keeps,
        _ => Effect::Unknown,
    };
    let change = match (s.is_training(), scales_in_training) {
        _ if ratio == 0.0 => ValueChange::Nothing,
        (true, true) | (false, false) => ValueChange::KeepsSign,
        (true, false) => ValueChange::Masks,
        (false, true) => ValueChange::Nothing,
    };
    s.plan.formula = match change {
        ValueChange::Nothing => Formula::Copy,
        _ if s.is_training() => Formula::Random { setting: "phase" },
        _ => Formula::Power(
            Linear {
                scale: 1.0 - ratio,
                shift: 0.0,
            },
            1.0,
        ),
    };
    flows(
        s,
        Flow {
            change,
            keeps_range: true,
            ..Flow::default()
        },
    )
}

fn power(s: &mut Setup) -> Outcome {
    let settings = s.settings("power_param");
    let power = settings.float_or_default("power");
    let inner @ Linear { scale, shift } = linear(settings);
    s.plan.formula = Formula::Power(inner, power);
    let is_constant = power * scale == 0.0;
    let is_linear = is_constant || power == 1.0;
    if power == 1.0 {
        s.plan.effect = Effect::Linear { scale, shift };
    }
    s.plan.traffic.bottoms_on_host = is_constant;
    let flow = Flow {
        needs_input: if is_linear { Need::Nothing } else { Need::Each },
        needs_output: if is_linear || power == 2.0 {
            Need::Nothing
        } else {
            Need::Each
        },
        clobbers_gradient: !is_constant,
        change: match (power, scale, shift) {
            (1.0, 1.0, 0.0) => ValueChange::Nothing,
            (1.0, _, 0.0) if scale > 0.0 => ValueChange::KeepsSign,
            _ => ValueChange::Anything,
        },
        yields: if power == 2.0 {
            Values::NonNegative
        } else {
            Values::Any
        },
        keeps_range: scale >= 0.0 && shift >= 0.0,
        ..Flow::default()
    };
    flows(s, flow)
}

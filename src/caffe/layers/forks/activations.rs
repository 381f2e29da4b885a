//! Element-wise layers from forks.

use crate::caffe::layers::activation::{activation, flows, rectifier};
use crate::caffe::layers::formula::Formula;
use crate::caffe::layers::plan::{Flow, Need, ValueChange, Values, When};
use crate::caffe::layers::setup::{Outcome, Setup};
use crate::caffe::layers::{LayerType, MANY};

const SYNOPSYS: &str = "foss-for-synopsys-dwc-arc-processors/synopsys-caffe";

const fn hard_sigmoid_named(name: &'static str) -> LayerType {
    let settings = &["hard_sigmoid_param", "hardsigmoid_param"];
    activation(name, settings, hard_sigmoid).from_fork(SYNOPSYS)
}

const fn hard_swish_named(name: &'static str) -> LayerType {
    activation(name, &[], hard_swish).from_fork(SYNOPSYS)
}

pub const TYPES: &[LayerType] = &[
    activation("ReLU6", &["relu6_param"], relu6).from_fork("eric612/MobileNet-YOLO"),
    // Converters use different spellings for HardSigmoid and HardSwish.
    hard_sigmoid_named("HardSigmoid"),
    hard_sigmoid_named("Hardsigmoid"),
    hard_sigmoid_named("HSigmoid"),
    hard_sigmoid_named("Hsigmoid"),
    hard_swish_named("HardSwish"),
    hard_swish_named("Hardswish"),
    hard_swish_named("HSwish"),
    hard_swish_named("Hswish"),
    activation("Mish", &["mish_param"], mish).from_fork("ChenYingpeng/darknet2caffe"),
    activation("Insanity", &["insanity_param"], insanity).from_fork("happynear/caffe-windows"),
    activation("SignedSqrt", &[], signed_root).from_fork("gy20073/compact_bilinear_pooling"),
    activation("Sparsify", &["sparsify_param"], |s| s.same_shape()).from_fork("wenwei202/caffe"),
    activation("GradientScaler", &["gradient_scaler_param"], identity)
        .from_fork("yuhuayc/da-faster-rcnn"),
    activation("GradientSilent", &[], identity).from_fork("yuhuayc/da-faster-rcnn"),
    activation("NegSquare", &[], negative_square).from_fork("twhui/LiteFlowNet"),
];

/// ReLU6 can run in place: its gradient is 0 exactly where its output is 0 or 6, so the output is enough for the
/// backward pass.
fn relu6(s: &mut Setup) -> Outcome {
    let mut flow = Flow {
        needs_input: Need::Sign,
        change: ValueChange::KeepsSign,
        keeps_range: true,
        ..Flow::default()
    };
    let slope = s.settings("relu6_param").float_or_default("negative_slope");
    s.plan.formula = Formula::Relu6 { slope };
    if slope == 0.0 {
        flow.change = ValueChange::Masks;
        flow.yields = Values::NonNegative;
    }
    flows(s, flow)
}

/// Sets up HardSigmoid. It appears only in converted models, and the forks that run them have no backward pass for it.
fn hard_sigmoid(s: &mut Setup) -> Outcome {
    s.plan.flow.yields = Values::NonNegative;
    s.same_shape()
}

fn hard_swish(s: &mut Setup) -> Outcome {
    s.plan.flow.change = ValueChange::KeepsSign;
    s.plan.flow.keeps_range = true;
    s.same_shape()
}

fn mish(s: &mut Setup) -> Outcome {
    s.plan.flow.needs_output = Need::Each;
    s.plan.flow.change = ValueChange::KeepsSign;
    s.plan.flow.keeps_range = true;
    s.same_shape()
}

/// A leaky ReLU that picks a random slope for each value during training.
fn insanity(s: &mut Setup) -> Outcome {
    s.rank_within(0, 2, MANY)?;
    if s.is_training() {
        s.keep(When::FORWARD, s.input().count());
    }
    flows(
        s,
        Flow {
            needs_input: Need::Sign,
            ..rectifier(ValueChange::KeepsSign)
        },
    )
}

fn signed_root(s: &mut Setup) -> Outcome {
    s.plan.refuses_in_place = true;
    s.plan.flow.needs_output = Need::Each;
    s.plan.flow.keeps_range = true;
    s.same_shape()
}

/// Sets up a layer that passes its input on unchanged, and changes only the gradient.
fn identity(s: &mut Setup) -> Outcome {
    s.plan.flow.change = ValueChange::Nothing;
    s.plan.flow.keeps_range = true;
    s.same_shape()
}

fn negative_square(s: &mut Setup) -> Outcome {
    s.plan.flow.needs_input = Need::Each;
    s.same_shape()
}

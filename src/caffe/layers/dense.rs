//! Layers that consist of a weight matrix.

use super::effect::Effect;
use super::formula::Formula;
use super::plan::{Overlap, WeightKind, When};
use super::setup::{Outcome, Setup};
use super::{Family, LayerType, input, shape};
use crate::caffe::forks::Trait;

pub const TYPES: &[LayerType] = &[
    LayerType::new(
        "InnerProduct",
        Family::Dense,
        &["inner_product_param"],
        inner_product,
    ),
    LayerType::new("Embed", Family::Dense, &["embed_param"], embed),
    LayerType::new("Parameter", Family::Dense, &["parameter_param"], parameter).bottoms(0, 0),
];

fn inner_product(s: &mut Setup) -> Outcome {
    let settings = s.settings("inner_product_param");
    let has_bias = s.store_matrix_and_bias(settings);
    let outputs = s.at_least(settings, "num_output", 1);
    let input = s.input();
    let axis = s.axis(settings, "axis")?;
    s.checkpoint()?;
    let rows = input.count_of(0..axis);
    let inputs = input.count_from(axis);
    let is_transposed = settings.flag_or_default("transpose");
    s.plan.formula = Formula::InnerProduct {
        axis,
        is_transposed,
    };
    let matrix = if is_transposed {
        shape![inputs, outputs]
    } else {
        shape![outputs, inputs]
    };
    s.size_weights([matrix, shape![outputs]]);
    s.plan.effect = Effect::weighs(outputs);
    s.plan.macs = Some(rows * inputs * outputs);
    s.plan.flow.overlap = Overlap::Destroys;
    if has_bias {
        s.keep(
            if rows == 1.into() && !s.fork.has(Trait::BiasVectorForOneRow) {
                When::SECOND_WEIGHT
            } else {
                When::FORWARD
            },
            rows,
        );
    }
    s.top(input.head(axis).then(&shape![outputs]))
}

fn embed(s: &mut Setup) -> Outcome {
    let settings = s.settings("embed_param");
    let has_bias = s.store_matrix_and_bias(settings);
    let [outputs, words] = ["num_output", "input_dim"].map(|field| s.at_least(settings, field, 1));
    s.plan.gradient.refuses = (0, 1);
    s.plan.formula = Formula::Embed;
    s.checkpoint()?;
    s.size_weights([shape![words, outputs], shape![outputs]]);
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.always_resizes = true;
    if has_bias {
        s.keep(When::FORWARD, s.input().count());
    }
    s.top(s.input().clone().then(&shape![outputs]))
}

fn parameter(s: &mut Setup) -> Outcome {
    let shape = input::dims_of(s.settings("parameter_param").block("shape"));
    s.store(WeightKind::Other, None);
    s.size_weights([shape.clone()]);
    s.plan.formula = Formula::Parameter;
    s.plan.traffic.lends_tops = true;
    s.plan.traffic.lends_diffs = true;
    s.top(shape)
}

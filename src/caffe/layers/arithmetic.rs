//! Layers that combine blobs, or reduce one.

use super::effect::Effect;
use super::formula::{Formula, Reducer};
use super::plan::{Buffer, Need, Overlap, ValueChange, WeightKind, When};
use super::setup::{Outcome, Setup, Stop};
use super::{Dim, Family, LayerType, MANY, Operation, Shape, shape};
use crate::base::wording::counted;
use crate::caffe::forks::{Claim, Stability, Trait};
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::model::Block;

pub const TYPES: &[LayerType] = &[
    LayerType::new("Eltwise", Family::Plumbing, &["eltwise_param"], eltwise)
        .bottoms(1, MANY)
        .computes(Operation::Eltwise),
    LayerType::new("Scale", Family::Normalization, &["scale_param"], scale).bottoms(1, 2),
    LayerType::new("Bias", Family::Normalization, &["bias_param"], bias).bottoms(1, 2),
    LayerType::new(
        "Reduction",
        Family::Plumbing,
        &["reduction_param"],
        reduction,
    ),
    LayerType::new(
        "BatchReduction",
        Family::Plumbing,
        &["batch_reduction_param"],
        batch_reduction,
    )
    .varies(),
    LayerType::new("ArgMax", Family::Plumbing, &["argmax_param"], arg_max)
        .computes(Operation::ArgMax),
];

/// Whether an Eltwise may have a single bottom. The FlowNet forks allow this, to multiply a blob by a constant.
fn may_scale_one_bottom(s: &Setup) -> bool {
    if let Some((least, _)) = s
        .fork
        .source_layer("Eltwise")
        .and_then(|source| source.bottoms)
    {
        return least <= 1;
    }
    let is_flownets = s
        .fork
        .schema
        .has_field("LayerParameter", "correlation_param");
    let has_factor = s.settings("eltwise_param").has("coeff");
    is_flownets
        || has_factor
            && !s.layer.is_sure_of(Stability::Varying)
            && !s.fork.is_sure_of(Claim::NoExtensions)
}

fn eltwise(s: &mut Setup) -> Outcome {
    if s.inputs.len() == 1 && !may_scale_one_bottom(s) {
        s.arity((2, MANY), (1, 1))?;
    }
    let settings = s.settings("eltwise_param");
    let operation = settings.choice_or_default("operation");
    s.plan.facts.variety = Some(operation.into());
    s.plan.facts.masks = operation == "PROD";
    s.plan.effect = match operation {
        "PROD" => Effect::Product,
        "MAX" => Effect::Maximum,
        _ => Effect::Sum,
    };
    s.plan.formula = match operation {
        "PROD" => Formula::Product,
        "MAX" => Formula::Maximum,
        "SUM" => Formula::Sum(
            settings
                .floats("coeff")
                .map(|factor| factor.value)
                .collect(),
        ),
        _ => Formula::Unknown,
    };
    let factors = settings.count("coeff");
    if factors > 0 && operation == "PROD" {
        s.invalid(
            settings.place_of("coeff"),
            "has coeff with operation: PROD",
            "Remove coeff. Only operation: SUM uses it.",
        );
    } else if factors > 0 && factors != s.inputs.len() {
        let predicate = format!(
            "has {} for {}",
            counted(factors, "coeff value"),
            counted(s.inputs.len(), "bottom")
        );
        s.invalid(
            settings.place_of("coeff"),
            predicate,
            "Give one coeff for each bottom, or none.",
        );
    }
    let mut top = s.input().clone();
    for (slot, &other) in s.inputs.iter().enumerate().skip(1) {
        if top.differs(other) {
            let first = s
                .inputs
                .iter()
                .position(|earlier| earlier.differs(other))
                .unwrap_or(0);
            return Err(s.bottoms_differ(
                first,
                slot,
                top.first_difference(other),
                Agreement::Shape,
            ));
        }
        top = top.merged(other);
    }
    let flow = &mut s.plan.flow;
    flow.keeps_range = settings.floats("coeff").all(|factor| factor.value >= 0.0);
    match operation {
        "PROD" if settings.flag_or_default("stable_prod_grad") => {
            flow.needs_input = Need::Each;
            flow.clobbers_gradient = true;
        }
        "PROD" => {
            flow.needs_input = Need::Each;
            flow.needs_output = Need::Each;
            flow.clobbers_gradient = true;
        }
        "MAX" => {
            flow.overlap = Overlap::DestroysOnCpu;
            flow.clobbers_gradient = true;
            s.keep(When::FORWARD, top.count());
        }
        _ => flow.overlap = Overlap::Destroys,
    }
    s.touch(When::BACKWARD, Buffer::TopDiff(0));
    s.top(top)
}

/// An operand that is broadcast over the remaining axes of the first bottom.
struct Broadcast {
    axis: usize,
    shape: Shape,
    outer: Dim,
    inner: Dim,
}

/// Checks and returns the operand of a Scale or Bias layer. It is the second bottom if there is one, or else a learned
/// blob.
fn operand(s: &mut Setup, settings: Block) -> Outcome<Broadcast> {
    let input = s.input();
    let shape = match s.inputs.get(1) {
        Some(&given) => given.clone(),
        None => {
            let axes = s.at_least(settings, "num_axes", -1);
            let axis = s.axis(settings, "axis")?;
            s.checkpoint()?;
            match usize::try_from(axes) {
                Ok(axes) if input.rank().unwrap_or(super::MAX_AXES) < axis + axes => {
                    let mismatch = ShapeMismatch::CoveredAxes { axis, axes };
                    return Err(s.mismatch_at(settings.place_of("num_axes"), None, mismatch));
                }
                Ok(axes) => input.tail(axis).head(axes),
                Err(_) => input.tail(axis),
            }
        }
    };
    let rank = shape.rank().ok_or(Stop)?;
    let axis = if rank == 0 {
        0
    } else {
        s.axis(settings, "axis")?
    };
    let covered = input.tail(axis);
    let difference = covered.first_difference(&shape);
    if difference.is_some() || covered.rank().is_some_and(|left| left < rank) {
        let involves = [(0, difference.map(|at| at + axis)), (1, difference)];
        let mismatch = ShapeMismatch::Broadcast { axis };
        return Err(s.mismatch_in(&involves, mismatch));
    }
    Ok(Broadcast {
        axis,
        shape,
        outer: input.count_of(0..axis),
        inner: input.count_from(axis + rank),
    })
}

fn scale(s: &mut Setup) -> Outcome {
    let settings = s.settings("scale_param");
    let is_learned = s.inputs.len() == 1;
    s.plan.facts.masks = !is_learned;
    let has_bias = settings.flag_or_default("bias_term");
    s.plan.effect = match (is_learned, has_bias) {
        (true, _) => Effect::Scales,
        (false, false) => Effect::Product,
        (false, true) => Effect::Unknown,
    };
    let filler = settings.block("filler");
    if is_learned {
        s.store(WeightKind::Other, Some((settings, "filler")));
    }
    if has_bias {
        s.store(WeightKind::Other, Some((settings, "bias_filler")));
        s.axis(settings, "axis")
            .map(drop)
            .or_else(|Stop| s.checkpoint())?;
    }
    let starts_positive = !filler.exists()
        || filler.text_or_default("type") == "constant" && filler.float_or_default("value") > 0.0;
    let flow = &mut s.plan.flow;
    flow.weights_need_input = is_learned;
    flow.saves_input = true;
    if is_learned && !has_bias && starts_positive {
        flow.change = ValueChange::KeepsSign;
        flow.keeps_range = true;
    }
    s.same_shape()?;
    let Broadcast {
        axis,
        shape,
        outer,
        inner,
    } = operand(s, settings)?;
    s.plan.formula = Formula::Scale { axis };
    let count = s.input().count();
    let factors = shape.count();
    s.size_weights([shape.clone(), shape]);
    let (of_scale, of_bias) = if is_learned {
        (When::WEIGHT, When::SECOND_WEIGHT)
    } else {
        (When::SECOND_INPUT, When::WEIGHT)
    };
    if s.conditions.in_place {
        s.keep(When::FORWARD, count);
    }
    if count.differs(factors) {
        s.touch(of_scale, Buffer::BottomDiff(0));
        s.keep(of_scale, if outer.is_below(inner) { inner } else { outer });
        if inner.differs(1) && outer.differs(1) {
            s.keep(of_scale, outer * factors);
        }
    }
    if has_bias {
        s.keep(of_bias, inner);
    }
    Ok(())
}

fn bias(s: &mut Setup) -> Outcome {
    let settings = s.settings("bias_param");
    let is_learned = s.inputs.len() == 1;
    s.plan.effect = if is_learned {
        Effect::Shifts
    } else {
        Effect::Sum
    };
    if is_learned {
        s.store(WeightKind::Other, Some((settings, "filler")));
    }
    s.same_shape()?;
    let Broadcast {
        axis, shape, inner, ..
    } = operand(s, settings)?;
    s.plan.formula = Formula::Bias { axis };
    s.size_weights([shape]);
    s.keep(
        if is_learned {
            When::WEIGHT
        } else {
            When::SECOND_INPUT
        },
        inner,
    );
    Ok(())
}

fn reduction(s: &mut Setup) -> Outcome {
    let settings = s.settings("reduction_param");
    let input = s.input();
    let axis = s.axis(settings, "axis")?;
    let operation = settings.choice_or_default("operation");
    let factor = settings.float_or_default("coeff");
    let reduces = |reducer| Formula::Reduction {
        axis,
        reducer,
        factor,
    };
    s.plan.formula = match operation {
        "SUM" => reduces(Reducer::Sum),
        "ASUM" => reduces(Reducer::AbsoluteSum),
        "SUMSQ" => reduces(Reducer::SquareSum),
        "MEAN" => reduces(Reducer::Mean),
        _ => Formula::Unknown,
    };
    let is_linear = matches!(operation, "SUM" | "MEAN");
    if is_linear {
        s.keep(When::FORWARD, input.count_from(axis));
    }
    s.plan.flow.needs_input = if is_linear { Need::Nothing } else { Need::Each };
    s.plan.always_resizes = true;
    let is_scaled = factor != 1.0 || operation == "MEAN" && input.count_from(axis) != 1.into();
    s.plan.traffic.tops_on_host = !is_scaled;
    s.plan.traffic.backward_on_host = true;
    s.touch(When::INPUT, Buffer::BottomDiff(0));
    s.top(input.head(axis))
}

fn batch_reduction(s: &mut Setup) -> Outcome {
    let settings = s.settings("batch_reduction_param");
    let reduction = settings.block("reduction_param");
    let input = s.input();
    let axis = s.axis(reduction, "axis")?;
    let levels: Vec<i64> = settings.ints("level").map(|level| level.value).collect();
    let operation = reduction.choice_or_default("operation");
    let is_positional = settings.flag_or_default("pos");
    if matches!(operation, "ASUM" | "SUMSQ") {
        s.invalid(
            reduction.place_of("operation"),
            format!("has operation: {operation}"),
            "Use SUM, MEAN or TOPK. The layer implements no other operation.",
        );
    }
    if levels.len() > 1 && (is_positional || operation == "TOPK") {
        s.invalid(
            settings.place_of("level"),
            "has several levels with pos or TOPK",
            "Keep only one level.",
        );
    }
    let mut top = input.head(axis);
    if !matches!(levels[..], [] | [1]) {
        let cells = levels
            .iter()
            .fold(Dim::from(0), |sum, &level| sum + Dim::from(level) * level);
        if cells.differs(input.dim(axis)) {
            let mismatch = ShapeMismatch::Levels { cells, axis };
            s.mismatch_at(settings.place_of("level"), Some(axis), mismatch);
        }
        top = top.then(&shape![levels.len() as i64]);
    }
    if is_positional {
        s.rank_within(0, axis + 2, MANY)?;
    }
    if operation == "TOPK" {
        s.on_host();
    }
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    s.top(top.then(&input.tail(axis + 1 + usize::from(is_positional))))
}

fn arg_max(s: &mut Setup) -> Outcome {
    let settings = s.settings("argmax_param");
    let input = s.input();
    s.plan.gradient.is_absent = true;
    s.on_host();
    let best = s.at_least(settings, "top_k", 1);
    let axis = if settings.has("axis") {
        Some(s.axis(settings, "axis")?)
    } else {
        None
    };
    s.rank_within(
        0,
        1,
        if s.fork.has(Trait::FourAxisArgMax) {
            4
        } else {
            MANY
        },
    )?;
    let candidates = axis.map_or(input.count_from(1), |axis| input.dim(axis));
    if candidates.is_below(best) {
        let mismatch = ShapeMismatch::FewCandidates {
            top_k: best,
            candidates,
        };
        s.mismatch_at(settings.place_of("top_k"), axis, mismatch);
    }
    let gives_values = settings.flag_or_default("out_max_val");
    s.plan.formula = Formula::ArgMax {
        axis,
        count: best,
        gives_values,
    };
    let rows = if gives_values { 2 } else { 1 };
    let rank = if s.fork.has(Trait::FourAxisArgMax) {
        Some(4)
    } else {
        input.rank()
    };
    let padding = rank.map_or_else(Shape::unknown, |rank| {
        std::iter::repeat_n(1, rank.saturating_sub(3)).collect()
    });
    s.top(axis.map_or_else(
        || shape![input.dim(0), rows, best].then(&padding),
        |axis| input.with(axis, best),
    ))
}

//! Layers that change a blob's shape or axis order.

use super::formula::Formula;
use super::plan::{Buffer, Sharing, When};
use super::rearrange::{copies, plumbing, shares};
use super::setup::{Outcome, Setup, Stop};
use super::{Dim, LayerType, MANY, MAX_AXES, Operation, Shape, shape};
use crate::caffe::forks::Trait;
use crate::caffe::layers::mismatch::ShapeMismatch;
use crate::caffe::model::Block;

pub const TYPES: &[LayerType] = &[
    plumbing("Flatten", &["flatten_param"], flatten),
    plumbing("Reshape", &["reshape_param"], reshape).computes(Operation::Reshape),
    plumbing("Permute", &["permute_param"], permute),
];

fn flatten(s: &mut Setup) -> Outcome {
    let settings = s.settings("flatten_param");
    let input = s.input();
    s.plan.refuses_in_place = !s.fork.has(Trait::ReshapesInPlace);
    shares(s, Sharing::DataThenDiff);
    let start = s.axis(settings, "axis")?;
    if input.rank().is_none() && settings.int_or_default("end_axis") == -1 {
        return s.top(input.head(start).then(&shape![Dim::UNKNOWN]));
    }
    let end = s.axis(settings, "end_axis")? + 1;
    if end < start {
        return Err(s.invalid(
            settings.place_of("end_axis"),
            format!("flattens from axis {start} back to axis {}", end - 1),
            "Set end_axis so that it does not come before axis.",
        ));
    }
    s.plan.formula = Formula::Reshape {
        start,
        dims: [-1].into(),
        kept: input.tail(end).dims().len(),
    };
    s.top(
        input
            .head(start)
            .then(&shape![input.count_of(start..end)])
            .then(&input.tail(end)),
    )
}

fn reshape(s: &mut Setup) -> Outcome {
    let settings = s.settings("reshape_param");
    let input = s.input();
    s.plan.refuses_in_place = !s.fork.has(Trait::ReshapesInPlace);
    shares(s, Sharing::DataAndDiff);
    let wanted: Vec<_> = settings.block("shape").ints("dim").collect();
    let mut negative = wanted.iter().filter(|dim| dim.value < 0);
    if let Some(bad) = negative
        .clone()
        .find(|dim| dim.value < -1)
        .or(negative.nth(1))
    {
        s.invalid(
            bad.span,
            format!("has a dim: {} whose size Caffe cannot compute", bad.value),
            "Use dim: -1 at most once, and no other negative dim.",
        );
    }
    let axis = settings.int_or_default("axis");
    let axes = s.at_least(settings, "num_axes", -1);
    s.checkpoint()?;
    let rank = input.rank().map(|rank| rank as i64);
    let start = if axis < 0 {
        rank.ok_or(Stop)? + axis + 1
    } else {
        axis
    };
    let copied_end = wanted
        .iter()
        .rposition(|dim| dim.value == 0)
        .map_or(0, |last| last as i64 + 1);
    if start < 0 || start + axes.max(copied_end) > rank.unwrap_or(MAX_AXES as i64) {
        let mismatch = ShapeMismatch::ReshapeAxes;
        return Err(s.mismatch_at(settings.place_of("shape"), None, mismatch));
    }
    let start = start as usize;
    let rest = usize::try_from(axes).map_or(shape![], |axes| input.tail(start + axes));
    s.plan.formula = Formula::Reshape {
        start,
        dims: wanted.iter().map(|dim| dim.value).collect(),
        kept: rest.dims().len(),
    };
    let built = |inferred: Dim| {
        let new = wanted
            .iter()
            .enumerate()
            .map(|(index, dim)| match dim.value {
                0 => input.dim(start + index),
                -1 => inferred,
                size => size.into(),
            });
        input.head(start).then(&new.collect()).then(&rest)
    };
    // An axis copied with `dim: 0` has the same size in the bottom and the top. Leave it out of the count, so that the
    // check works even if the batch size is unknown.
    let is_copied =
        |axis: usize| axis < start || wanted.get(axis - start).is_some_and(|dim| dim.value == 0);
    let product = |shape: &Shape, end: Option<usize>| {
        end.map_or(Dim::UNKNOWN, |end| {
            (0..end)
                .filter(|&axis| !is_copied(axis))
                .fold(Dim::from(1), |product, axis| product * shape.dim(axis))
        })
    };
    let fixed = built(1.into());
    let (available, taken) = match input.count().get() {
        None if axes == -1 => (product(input, input.rank()), product(&fixed, fixed.rank())),
        _ => (input.count(), fixed.count()),
    };
    let infers = wanted.iter().any(|dim| dim.value == -1);
    let inferred = if infers { available / taken } else { 1.into() };
    if (inferred * taken).differs(available) {
        let target = built(Dim::UNKNOWN);
        let mismatch = ShapeMismatch::ReshapeCount { target, infers };
        return Err(s.mismatch_at(settings.place_of("shape"), None, mismatch));
    }
    s.top(built(inferred))
}

fn permute(s: &mut Setup) -> Outcome {
    let input = s.input();
    let mut order = named_axes(s, s.settings("permute_param"), "order")?;
    let named = order.iter().max().map_or(0, |last| last + 1);
    order.extend(
        (0..named)
            .filter(|axis| !order.contains(axis))
            .collect::<Vec<_>>(),
    );
    s.plan.formula = Formula::Permute(order[..].into());
    if order.is_sorted() {
        shares(s, Sharing::DataThenDiff);
    } else {
        copies(s);
        s.keep(When::FORWARD, 3 * input.dims().len() as i64);
        s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    }
    s.top(
        order
            .iter()
            .map(|&axis| input.dim(axis))
            .collect::<Shape>()
            .then(&input.tail(named)),
    )
}

/// Reads a field that lists axes of the first bottom. Checks that each axis exists and appears only once.
pub(super) fn named_axes(s: &mut Setup, settings: Block, field: &str) -> Outcome<Vec<usize>> {
    let input = s.input();
    let mut order: Vec<usize> = Vec::new();
    for axis in settings.ints(field) {
        let index = usize::try_from(axis.value).unwrap_or(MANY);
        if index >= input.rank().unwrap_or(MAX_AXES) {
            let mismatch = ShapeMismatch::NamedAxis { axis: axis.value };
            return Err(s.mismatch_at(axis.span, None, mismatch));
        }
        if order.contains(&index) {
            return Err(s.invalid(
                axis.span,
                format!("names axis {index} twice"),
                "Name each axis at most once.",
            ));
        }
        order.push(index);
    }
    Ok(order)
}

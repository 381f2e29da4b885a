//! Layers that move values without changing them.

use super::plan::{Buffer, Change, Overlap, Sharing, When};
use super::setup::{Outcome, Setup, Stop};
use super::{Dim, Family, LayerType, MANY, MAX_AXES, Operation, Shape, shape};
use crate::forks::Trait;
use crate::model::Block;

use crate::wording::counted;

const fn plumbing(
    name: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(name, Family::Plumbing, settings, setup)
}

pub const TYPES: &[LayerType] = &[
    plumbing("Concat", &["concat_param"], concat)
        .bottoms(1, MANY)
        .computes(Operation::Concat),
    plumbing("Slice", &["slice_param"], slice).tops(1, MANY),
    plumbing("Split", &[], split).tops(1, MANY),
    plumbing("Flatten", &["flatten_param"], flatten),
    plumbing("Reshape", &["reshape_param"], reshape).computes(Operation::Reshape),
    plumbing("Permute", &["permute_param"], permute),
    plumbing("Tile", &["tile_param"], tile),
    plumbing("Crop", &["crop_param"], crop).bottoms(2, 2),
    plumbing("BatchReindex", &[], batch_reindex).bottoms(2, 2),
    plumbing("Filter", &[], filter)
        .bottoms(2, MANY)
        .tops(1, MANY),
    plumbing("Gather", &[], one_rank)
        .bottoms(1, MANY)
        .tops(1, MANY)
        .varies(),
    plumbing("Scatter", &[], one_rank)
        .bottoms(1, MANY)
        .tops(1, MANY)
        .varies(),
    plumbing("Silence", &[], |s| {
        s.plan.traffic.bottoms_on_host = true;
        s.plan.flow.shape_only_from = Some(0);
        Ok(())
    })
    .bottoms(1, MANY)
    .tops(0, 0),
];

fn shares(s: &mut Setup, sharing: Sharing) {
    s.plan.traffic.sharing = sharing;
    s.plan.flow.change = Change::Nothing;
    s.plan.flow.keeps_range = true;
}

fn copies(s: &mut Setup) {
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.keeps_range = true;
}

/// Concat and Slice take their axis under an older name too.
fn axis_or_older(s: &mut Setup, settings: Block, older: &str) -> Outcome<usize> {
    s.exclusive(settings, "axis", older);
    s.checkpoint()?;
    s.axis(settings, if settings.has(older) { older } else { "axis" })
}

fn concat(s: &mut Setup) -> Outcome {
    s.arity(
        (
            if s.surely_has(Trait::JoinsNeedTwo) {
                2
            } else {
                1
            },
            MANY,
        ),
        (1, 1),
    )?;
    let axis = axis_or_older(s, s.settings("concat_param"), "concat_dim")?;
    let mut rest = s.input().with(axis, Dim::UNKNOWN);
    let mut length = s.input().dim(axis);
    for (slot, &other) in s.inputs.iter().enumerate().skip(1) {
        if rest.differs(other) {
            let first = s
                .inputs
                .iter()
                .position(|earlier| earlier.with(axis, Dim::UNKNOWN).differs(other))
                .unwrap_or(0);
            return Err(s.mismatch(
                first,
                slot,
                rest.first_difference(other),
                &format!("Its bottoms may differ only on axis {axis}."),
            ));
        }
        rest = rest.merged(&other.with(axis, Dim::UNKNOWN));
        length = length + other.dim(axis);
    }
    s.plan.always_resizes = s.inputs.len() > 1;
    if s.inputs.len() == 1 {
        shares(s, Sharing::DataAndDiff)
    } else {
        copies(s)
    }
    s.top(rest.with(axis, length))
}

fn slice(s: &mut Setup) -> Outcome {
    s.arity(
        (1, 1),
        (
            if s.surely_has(Trait::JoinsNeedTwo) {
                2
            } else {
                1
            },
            MANY,
        ),
    )?;
    let settings = s.settings("slice_param");
    let input = s.input();
    let parts = s.layer.tops.len() as i64;
    let axis = axis_or_older(s, settings, "slice_dim")?;
    let length = input.dim(axis);
    let points = settings.count("slice_point") as i64;
    if parts == 1 {
        shares(s, Sharing::DataAndDiff)
    } else {
        copies(s)
    }
    s.plan.always_resizes = parts > 1;
    if points == 0 {
        if length.is(|length| length % parts != 0) {
            let predicate = format!(
                "cannot cut axis {axis} of {} into {parts} equal parts",
                s.bottom(0)
            );
            return Err(s.misfit(
                &[(0, Some(axis))],
                predicate,
                "Give a slice_point for each cut.",
            ));
        }
        return (0..parts).try_for_each(|_| s.top(input.with(axis, length / parts)));
    }
    if points != parts - 1 {
        let predicate = format!("has {points} slice_point for {}", counted(parts, "top"));
        return Err(s.invalid(
            settings.place_of("slice_point"),
            predicate,
            "Give one fewer than there are tops.",
        ));
    }
    let mut start = 0;
    for point in settings.ints("slice_point") {
        if point.value <= start {
            return Err(s.invalid(
                point.span,
                format!("cuts at {} after {start}", point.value),
                "Each slice_point must be above the one before, and above 0.",
            ));
        }
        if length.is_below(point.value + 1) {
            let predicate = format!(
                "cuts at {}, but axis {axis} of {} ends at {length}",
                point.value,
                s.bottom(0)
            );
            return Err(s.unfit(
                point.span,
                Some(axis),
                predicate,
                "Each slice_point must lie inside the axis.",
            ));
        }
        s.top(input.with(axis, point.value - start))?;
        start = point.value;
    }
    s.top(input.with(axis, length - start))
}

fn split(s: &mut Setup) -> Outcome {
    s.plan.refuses_in_place = true;
    shares(s, Sharing::Data);
    (0..s.layer.tops.len()).try_for_each(|_| s.same_shape())
}

/// Gather and Scatter, as they are without MPI.
fn one_rank(s: &mut Setup) -> Outcome {
    s.tops_match_bottoms(0)?;
    s.plan.gradient.is_transparent = true;
    shares(s, Sharing::DataAndDiff);
    s.inputs.iter().try_for_each(|&input| s.top(input.clone()))
}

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
            "end_axis must not come before axis.",
        ));
    }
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
            format!("has dim: {} that cannot be worked out", bad.value),
            "One dim may be -1, and no other may be negative.",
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
        let predicate = format!("reads axes that {} does not have", s.bottom(0));
        return Err(s.unfit(
            settings.place_of("shape"),
            None,
            predicate,
            "axis, num_axes and each dim: 0 must lie within the input's axes.",
        ));
    }
    let start = start as usize;
    let rest = usize::try_from(axes).map_or(shape![], |axes| input.tail(start + axes));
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
    // Axes that are copied cancel out, so the batch need not be known.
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
        let target = built(Dim::UNKNOWN).to_string().replace('?', "-1");
        let advice = if infers {
            "The other dimensions must divide the number of values."
        } else {
            "Both must hold the same number of values; dim: 0 copies an axis and dim: -1 takes the rest."
        };
        return Err(s.unfit(
            settings.place_of("shape"),
            None,
            format!("cannot lay {} out as {target}", s.bottom(0)),
            advice,
        ));
    }
    s.top(built(inferred))
}

fn permute(s: &mut Setup) -> Outcome {
    let settings = s.settings("permute_param");
    let input = s.input();
    let mut order: Vec<usize> = Vec::new();
    for axis in settings.ints("order") {
        let index = usize::try_from(axis.value).unwrap_or(MANY);
        if index >= input.rank().unwrap_or(MAX_AXES) {
            return Err(s.unfit(
                axis.span,
                None,
                format!(
                    "names axis {}, which {} does not have",
                    axis.value,
                    s.bottom(0)
                ),
                "Axes are counted from 0.",
            ));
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
    let named = order.iter().max().map_or(0, |last| last + 1);
    order.extend(
        (0..named)
            .filter(|axis| !order.contains(axis))
            .collect::<Vec<_>>(),
    );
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

fn tile(s: &mut Setup) -> Outcome {
    let settings = s.settings("tile_param");
    let tiles = s.at_least(settings, "tiles", 1);
    let axis = s.axis(settings, "axis")?;
    s.plan.always_resizes = tiles > 1;
    s.plan.flow.keeps_range = true;
    s.top(s.input().with(axis, s.input().dim(axis) * tiles))
}

fn crop(s: &mut Setup) -> Outcome {
    let settings = s.settings("crop_param");
    let input = s.input();
    let model = s.inputs[1];
    let start = s.axis(settings, "axis")?;
    let offsets: Vec<i64> = settings.ints("offset").map(|offset| offset.value).collect();
    s.plan.traffic.bottoms_on_host = true;
    s.plan.traffic.backward_on_host = true;
    s.plan.flow.keeps_range = true;
    s.plan.flow.shape_only_from = Some(1);
    s.touch(When::FORWARD, Buffer::BottomData(0));
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    s.touch(When::BACKWARD, Buffer::TopDiff(0));
    let Some(rank) = input.rank() else {
        return s.top(input.head(start).opened());
    };
    if offsets.len() > 1 && offsets.len() != rank - start {
        let predicate = format!(
            "has {} for the {} that it crops of {}",
            counted(offsets.len(), "offset"),
            counted(rank - start, "axis"),
            s.bottom(0)
        );
        return Err(s.unfit(
            settings.place_of("offset"),
            None,
            predicate,
            "Give one offset, or one for each axis from axis on.",
        ));
    }
    s.rank_within(1, rank, MANY)?;
    for axis in start..rank {
        let offset = offsets
            .get(axis - start)
            .or(offsets.first())
            .copied()
            .unwrap_or(0);
        if (input.dim(axis) - offset).is_below(model.dim(axis)) {
            let predicate = format!(
                "cannot cut the size of {} out of {} at offset {offset}",
                s.bottom(1),
                s.bottom(0)
            );
            return Err(s.misfit(
                &[(1, Some(axis)), (0, Some(axis))],
                predicate,
                "The first bottom is the one that is cut, and must be the larger.",
            ));
        }
    }
    if s.fork.has(Trait::CropsOnGpu) {
        s.keep(When::FORWARD, 3 * rank as i64);
    }
    s.top(input.head(start).then(&model.head(rank).tail(start)))
}

fn batch_reindex(s: &mut Setup) -> Outcome {
    s.plan.gradient.refuses = (1, 2);
    s.rank_within(0, 1, MANY)?;
    s.rank_within(1, 1, 1)?;
    copies(s);
    s.touch(
        When::INPUT,
        Buffer::Temporary(s.inputs[1].dim(0) + s.input().dim(0) * 2),
    );
    s.top(s.input().with(0, s.inputs[1].dim(0)))
}

/// Its tops have the shape that they have at set-up, when every sample passes.
fn filter(s: &mut Setup) -> Outcome {
    s.tops_match_bottoms(1)?;
    let last = s.inputs.len() - 1;
    s.plan.gradient.refuses = (last, last + 1);
    (0..=last).try_for_each(|slot| s.rank_within(slot, 1, MANY))?;
    let selector = s.inputs[last];
    if let Some(axis) = selector
        .dims()
        .iter()
        .skip(1)
        .position(|dim| dim.differs(1))
    {
        let predicate = format!(
            "selects by {}, which has more than one value a sample",
            s.bottom(last)
        );
        return Err(s.misfit(
            &[(last, Some(axis + 1))],
            predicate,
            "The last bottom is the selector.",
        ));
    }
    for slot in 0..last {
        if s.inputs[slot].dim(0).differs(selector.dim(0)) {
            return Err(s.mismatch(
                slot,
                last,
                Some(0),
                "The selector needs one value for each sample.",
            ));
        }
        s.top(s.inputs[slot].clone())?;
    }
    s.plan.flow.keeps_range = true;
    Ok(())
}

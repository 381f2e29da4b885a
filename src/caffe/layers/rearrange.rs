//! Layers that join, cut, repeat or select values without changing them.

use super::effect::Effect;
use super::formula::Formula;
use super::plan::{Buffer, Overlap, Sharing, ValueChange, When};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, Operation};
use crate::base::wording::counted;
use crate::caffe::forks::Trait;
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::model::Block;

pub(super) const fn plumbing(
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
    plumbing("Split", &[], split)
        .tops(1, MANY)
        .computes(Operation::Split),
    plumbing("Tile", &["tile_param"], tile),
    plumbing("BatchReindex", &[], batch_reindex).bottoms(2, 2),
    plumbing("Filter", &[], filter)
        .bottoms(2, MANY)
        .tops(1, MANY),
    plumbing("Gather", &[], one_rank)
        .computes(Operation::Split)
        .bottoms(1, MANY)
        .tops(1, MANY)
        .varies(),
    plumbing("Scatter", &[], one_rank)
        .computes(Operation::Split)
        .bottoms(1, MANY)
        .tops(1, MANY)
        .varies(),
    plumbing("Silence", &[], |s| {
        s.plan.traffic.bottoms_on_host = true;
        s.plan.flow.shape_only_from = Some(0);
        s.plan.formula = Formula::Copy;
        Ok(())
    })
    .bottoms(1, MANY)
    .tops(0, 0),
];

pub(super) fn shares(s: &mut Setup, sharing: Sharing) {
    s.plan.effect = Effect::Keeps;
    s.plan.traffic.sharing = sharing;
    s.plan.flow.change = ValueChange::Nothing;
    s.plan.flow.keeps_range = true;
}

pub(super) fn copies(s: &mut Setup) {
    s.plan.effect = Effect::Keeps;
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.keeps_range = true;
}

/// Reads the axis of a Concat or Slice. `older` is the deprecated name of the `axis` field.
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
            return Err(s.bottoms_differ(
                first,
                slot,
                rest.first_difference(other),
                Agreement::OtherAxes { axis },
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
    s.plan.effect = Effect::Joins;
    s.plan.formula = Formula::Concat { axis };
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
    s.plan.facts.cut_axis = Some(axis);
    let length = input.dim(axis);
    let points = settings
        .ints("slice_point")
        .map(|point| point.value)
        .collect();
    s.plan.formula = Formula::Slice { axis, points };
    let points = settings.count("slice_point") as i64;
    if parts == 1 {
        shares(s, Sharing::DataAndDiff)
    } else {
        copies(s)
    }
    s.plan.always_resizes = parts > 1;
    if points == 0 {
        if length.is(|length| length % parts != 0) {
            let mismatch = ShapeMismatch::UnequalSlices { axis, parts };
            return Err(s.mismatch_in(&[(0, Some(axis))], mismatch));
        }
        return (0..parts).try_for_each(|_| s.top(input.with(axis, length / parts)));
    }
    if points != parts - 1 {
        let predicate = format!(
            "has {} for {}",
            counted(points, "slice_point value"),
            counted(parts, "top")
        );
        return Err(s.invalid(
            settings.place_of("slice_point"),
            predicate,
            "Give one slice_point fewer than there are tops, or none.",
        ));
    }
    let mut start = 0;
    for point in settings.ints("slice_point") {
        if point.value <= start {
            return Err(s.invalid(
                point.span,
                format!(
                    "has slice_point: {}, which is not above {start}",
                    point.value
                ),
                "List the slice points in increasing order, starting above 0.",
            ));
        }
        if length.is_below(point.value + 1) {
            let mismatch = ShapeMismatch::SliceOutside {
                point: point.value,
                axis,
                length,
            };
            return Err(s.mismatch_at(point.span, Some(axis), mismatch));
        }
        s.top(input.with(axis, point.value - start))?;
        start = point.value;
    }
    s.top(input.with(axis, length - start))
}

fn split(s: &mut Setup) -> Outcome {
    s.plan.refuses_in_place = true;
    shares(s, Sharing::Data);
    s.plan.formula = Formula::Copy;
    (0..s.layer.tops.len()).try_for_each(|_| s.same_shape())
}

/// Sets up Gather and Scatter as they behave without MPI, where they pass their bottoms through.
fn one_rank(s: &mut Setup) -> Outcome {
    s.tops_match_bottoms(0)?;
    s.plan.gradient.is_transparent = true;
    shares(s, Sharing::DataAndDiff);
    s.inputs.iter().try_for_each(|&input| s.top(input.clone()))
}

fn tile(s: &mut Setup) -> Outcome {
    let settings = s.settings("tile_param");
    let tiles = s.at_least(settings, "tiles", 1);
    let axis = s.axis(settings, "axis")?;
    s.plan.formula = Formula::Tile { axis, tiles };
    s.plan.always_resizes = tiles > 1;
    s.plan.flow.keeps_range = true;
    s.top(s.input().with(axis, s.input().dim(axis) * tiles))
}

fn batch_reindex(s: &mut Setup) -> Outcome {
    s.plan.facts.masks = true;
    s.plan.formula = Formula::Reindex;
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

/// Sets up Filter. The tops get their largest possible shape, as if every sample passed the filter.
fn filter(s: &mut Setup) -> Outcome {
    s.plan.facts.masks = true;
    s.plan.formula = Formula::Filter;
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
        let mismatch = ShapeMismatch::WideSelector;
        return Err(s.mismatch_in(&[(last, Some(axis + 1))], mismatch));
    }
    for slot in 0..last {
        if s.inputs[slot].dim(0).differs(selector.dim(0)) {
            return Err(s.bottoms_differ(slot, last, Some(0), Agreement::Selector));
        }
        s.top(s.inputs[slot].clone())?;
    }
    s.plan.flow.keeps_range = true;
    Ok(())
}

//! Layers that resize, compare or warp whole feature maps.

use super::formula::{Formula, Interpolation, NewSize};
use super::mismatch::{Agreement, ShapeMismatch};
use super::plan::{Overlap, Sharing};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, shape};
use crate::caffe::forks::Stability;
use crate::caffe::model::Block;

pub const TYPES: &[LayerType] = &[
    LayerType::new("Interp", Family::Pooling, &["interp_param"], interpolate)
        .bottoms(1, 2)
        .varies(),
    LayerType::new(
        "Downsample",
        Family::Pooling,
        &["downsample_param"],
        downsample,
    )
    .bottoms(1, 2)
    .varies(),
    LayerType::new("Diff", Family::Other, &["diff_param"], super::input::opaque)
        .bottoms(2, MANY)
        .varies(),
    LayerType::new("Edge", Family::Other, &["edge_param"], super::input::opaque)
        .bottoms(0, MANY)
        .tops(0, MANY)
        .varies(),
    LayerType::new("FlowWarp", Family::Other, &["flow_warp_param"], flow_warp)
        .bottoms(2, 2)
        .varies(),
];

fn flow_warp(s: &mut Setup) -> Outcome {
    let image = s.nchw(0)?;
    let flow = s.nchw(1)?;
    if flow[1].differs(2) {
        return Err(s.mismatch_in(&[(1, Some(1))], ShapeMismatch::FlowChannels));
    }
    if let Some(axis) = [0, 2, 3]
        .into_iter()
        .find(|&axis| image[axis].differs(flow[axis]))
    {
        return Err(s.bottoms_differ(0, 1, Some(axis), Agreement::OtherAxes { axis: 1 }));
    }
    s.plan.flow.overlap = Overlap::Destroys;
    s.same_shape()
}

fn interpolate(s: &mut Setup) -> Outcome {
    let settings = s.settings("interp_param");
    let [images, channels, height, width] = s.nchw(0)?;
    let zooms = settings.has("zoom_factor");
    let shrinks = settings.has("shrink_factor");
    let has_size = settings.has("height") && settings.has("width");
    // py-RFCN-priv uses a second bottom only with `use_blob_size`, and then it ignores the other size settings.
    let by_blob = settings.flag("use_blob_size");
    let must_use_blob = by_blob.is_some_and(|given| given.value);
    let has_model = s.inputs.len() == 2 && (by_blob.is_none() || must_use_blob);
    if must_use_blob && !has_model {
        return Err(s.invalid(
            settings.place_of("use_blob_size"),
            "has use_blob_size: true, but no second bottom",
            "Add a second bottom that has the output size you want.",
        ));
    }
    let ways = [zooms, shrinks, has_size, has_model]
        .into_iter()
        .filter(|&is_given| is_given)
        .count();
    let is_ambiguous = ways > 1 && !must_use_blob;
    // DeepLab accepts several size settings and picks one, so report several only if the user has named the Caffe version.
    if ways == 0 || is_ambiguous && s.layer.is_sure_of(Stability::Varying) {
        let advice = "Use exactly one of these: zoom_factor, shrink_factor, height and width \
             together, or a second bottom.";
        return Err(s.invalid(
            settings.head(),
            "has no setting for its output size, or more than one",
            advice,
        ));
    }
    let trimmed = trimmed(s, settings);
    let [zoom, shrink] =
        ["zoom_factor", "shrink_factor"].map(|field| s.at_least(settings, field, 1));
    let size = if has_model {
        (!is_ambiguous).then_some(NewSize::OfSecondBottom)
    } else if has_size && zooms == shrinks {
        Some(NewSize::Stated)
    } else {
        Some(NewSize::Scaled { shrink, zoom })
    };
    let [height, width] = match size {
        None => [Dim::UNKNOWN; 2],
        Some(NewSize::OfSecondBottom) => s.nchw(1).map(|[.., height, width]| [height, width])?,
        Some(NewSize::Stated) => {
            ["height", "width"].map(|field| settings.int_or_default(field).into())
        }
        Some(NewSize::Scaled { .. }) => {
            s.plan.always_resizes = zoom != shrink;
            [height, width].map(|size| (size + trimmed - 1) / shrink * zoom + 1)
        }
    };
    if let Some(size) = size {
        let cuts = ["pad_beg", "pad_end"].map(|field| -settings.int_or_default(field));
        s.plan.formula = Formula::Interpolate(Box::new(Interpolation { cuts, size }));
    }
    s.plan.flow.keeps_range = true;
    s.plan.flow.shape_only_from = Some(1);
    s.top(shape![images, channels, height, width])
}

/// Returns `pad_beg + pad_end`, which Interp adds to the height and width before it resizes. Reports a positive pad.
fn trimmed(s: &mut Setup, settings: Block) -> i64 {
    let mut trimmed = 0;
    for field in ["pad_beg", "pad_end"] {
        trimmed += settings.int_or_default(field);
        if settings.int_or_default(field) > 0 {
            s.invalid(
                settings.place_of(field),
                format!("has a positive {field}"),
                &format!(
                    "Set {field} to 0 or less. This layer can crop its input, but cannot pad it."
                ),
            );
        }
    }
    trimmed
}

fn downsample(s: &mut Setup) -> Outcome {
    let settings = s.settings("downsample_param");
    let [images, channels, ..] = s.nchw(0)?;
    let [height, width]: [Dim; 2] = match s.inputs.len() {
        1 => ["top_height", "top_width"].map(|field| s.at_least(settings, field, 1).into()),
        _ => s.nchw(1).map(|[_, _, height, width]| [height, width])?,
    };
    let top = shape![images, channels, height, width];
    s.plan.gradient.refuses = (0, 2);
    s.plan.flow.shape_only_from = Some(1);
    if top == *s.input() && top.count().get().is_some() {
        s.plan.traffic.sharing = Sharing::DataAndDiff;
    } else {
        s.plan.flow.overlap = Overlap::Destroys;
    }
    s.top(top)
}

//! Layers that cut a part out of a blob.

use super::effect::Effect;
use super::formula::Formula;
use super::plan::{Buffer, Overlap, When};
use super::rearrange::{copies, plumbing};
use super::setup::{Outcome, Setup};
use super::{LayerType, MANY, Shape, shape};

use crate::caffe::forks::Trait;
use crate::caffe::layers::mismatch::ShapeMismatch;
use crate::caffe::model::{Format, Layer};

pub const TYPES: &[LayerType] = &[
    plumbing("Crop", &["crop_param"], crop).bottoms(2, 2),
    plumbing("AutoCrop", &[], crop_to_fit)
        .bottoms(2, 2)
        .from_fork("yun-liu/RCF"),
    plumbing("CropCenter", &["crop_center_param"], crop_center).from_fork("lltcggie/caffe"),
];

/// Whether the layer is the Crop of the first FCN fork, which has no `crop_param`.
fn predates_crop_settings(layer: &Layer) -> bool {
    layer.format == Format::V1
        || !layer
            .fork()
            .schema
            .has_field("LayerParameter", "crop_param")
}

/// Sets up a Crop without settings. It crops to the second bottom's height and width, at offsets that it derives from
/// earlier layers.
fn crop_to_fit(s: &mut Setup) -> Outcome {
    let [images, channels, ..] = s.nchw(0)?;
    let [.., height, width] = s.nchw(1)?;
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.keeps_range = true;
    s.plan.effect = Effect::Keeps;
    s.plan.flow.shape_only_from = Some(1);
    s.top(shape![images, channels, height, width])
}

fn crop_center(s: &mut Setup) -> Outcome {
    let settings = s.settings("crop_center_param");
    let input = s.input();
    let axes = settings.count("crop_size");
    s.rank_within(0, axes, axes)?;
    let top: Shape = settings
        .ints("crop_size")
        .enumerate()
        .map(|(axis, margin)| input.dim(axis) - 2 * margin.value)
        .collect();
    copies(s);
    s.plan.always_resizes = settings.ints("crop_size").any(|margin| margin.value > 0);
    s.top(top)
}

fn crop(s: &mut Setup) -> Outcome {
    let settings = s.settings("crop_param");
    if !settings.exists() && predates_crop_settings(s.layer) {
        s.plan.formula = Formula::AlignedCrop;
        return crop_to_fit(s);
    }
    let input = s.input();
    let model = s.inputs[1];
    let start = s.axis(settings, "axis")?;
    let mut offsets: Vec<i64> = settings.ints("offset").map(|offset| offset.value).collect();
    s.plan.traffic.bottoms_on_host = true;
    s.plan.traffic.backward_on_host = true;
    s.plan.flow.keeps_range = true;
    s.plan.effect = Effect::Keeps;
    s.plan.flow.shape_only_from = Some(1);
    s.touch(When::FORWARD, Buffer::BottomData(0));
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    s.touch(When::BACKWARD, Buffer::TopDiff(0));
    let Some(rank) = input.rank() else {
        return s.top(input.head(start).opened());
    };
    if offsets.len() > 1 && offsets.len() != rank - start {
        let mismatch = ShapeMismatch::CropOffsets {
            offsets: offsets.len(),
            axes: rank - start,
        };
        return Err(s.mismatch_at(settings.place_of("offset"), None, mismatch));
    }
    s.rank_within(1, rank, MANY)?;
    let for_all = offsets.first().copied().unwrap_or(0);
    offsets.resize(rank - start, for_all);
    for (axis, &offset) in (start..).zip(&offsets) {
        if (input.dim(axis) - offset).is_below(model.dim(axis)) {
            let mismatch = ShapeMismatch::CropOutside { offset };
            return Err(s.mismatch_in(&[(1, Some(axis)), (0, Some(axis))], mismatch));
        }
    }
    s.plan.formula = Formula::Crop {
        axis: start,
        offsets: offsets.into(),
    };
    if s.fork.has(Trait::CropsOnGpu) {
        s.keep(When::FORWARD, 3 * rank as i64);
    }
    s.top(input.head(start).then(&model.head(rank).tail(start)))
}

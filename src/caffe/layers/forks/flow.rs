//! The layers of FlowNet and its descendants, for optical flow.

use crate::base::shape::Dim;
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::layers::plan::{Overlap, WeightKind, When};
use crate::caffe::layers::setup::{Outcome, Setup};
use crate::caffe::layers::{Family, LayerType, shape};

/// The number of coefficients that describe one sample's augmentation.
const COEFFICIENTS: i64 = 42;
const AUGMENTATION: &[&str] = &["augmentation_param", "coeff_schedule_param"];

const fn flownet(
    name: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(name, Family::Other, settings, setup).from_fork("lmb-freiburg/flownet2")
}

pub const TYPES: &[LayerType] = &[
    flownet("Correlation", &["correlation_param"], correlation).bottoms(2, 2),
    flownet("Resample", &["resample_param"], resample).bottoms(1, 2),
    flownet("ChannelNorm", &[], |s| map_of(s, 1)),
    flownet("DataAugmentation", AUGMENTATION, augment_images)
        .bottoms(1, 2)
        .tops(1, 2),
    flownet("FlowAugmentation", AUGMENTATION, augment_flow).bottoms(3, 3),
    flownet("GenerateAugmentationParameters", AUGMENTATION, |s| {
        s.on_host();
        s.top(shape![s.input().dim(0), COEFFICIENTS, 1, 1])
    })
    .bottoms(1, 3),
    flownet("FLOWriter", &["writer_param"], |s| {
        s.on_host();
        is_flow(s, 0)
    })
    .tops(0, 0),
    flownet("Warp", &[], warp)
        .bottoms(2, 2)
        .from_fork("twhui/LiteFlowNet"),
    flownet("FlowTransformer", &[], |s| {
        // The layer stores each pixel's position before and after the flow.
        s.keep(When::FORWARD, s.input().with(1, 2).count() * 2);
        s.plan.flow.overlap = Overlap::Destroys;
        s.same_shape()
    })
    .bottoms(2, 2)
    .from_fork("bryanyzhu/Hidden-Two-Stream"),
    flownet("Grid", &[], |s| {
        s.plan.flow.shape_only_from = Some(0);
        map_of(s, 2)
    })
    .from_fork("twhui/LiteFlowNet"),
    flownet("ExpMax", &["expmax_param"], |s| {
        s.keep(When::FORWARD, s.input().with(1, 1).count());
        s.same_shape()
    })
    .from_fork("twhui/LiteFlowNet"),
];

/// Adds a top that has the first bottom's batch size, height and width, and the given number of channels.
fn map_of(s: &mut Setup, channels: i64) -> Outcome {
    let [images, _, height, width] = s.nchw(0)?;
    s.plan.flow.overlap = Overlap::Destroys;
    s.top(shape![images, channels, height, width])
}

fn is_flow(s: &mut Setup, slot: usize) -> Outcome {
    if s.nchw(slot)?[1].differs(2) {
        let mismatch = ShapeMismatch::FlowChannels;
        return Err(s.mismatch_in(&[(slot, Some(1))], mismatch));
    }
    Ok(())
}

fn correlation(s: &mut Setup) -> Outcome {
    let settings = s.settings("correlation_param");
    let kernel = s.at_least(settings, "kernel_size", 1);
    if kernel > 0 && kernel % 2 == 0 {
        s.invalid(
            settings.place_of("kernel_size"),
            format!("has kernel_size: {kernel}"),
            "Set kernel_size to an odd number.",
        );
    }
    if !settings.has("max_displacement") {
        s.lacks(settings, "max_displacement", 0);
    }
    let step = s.at_least(settings, "stride_1", 1);
    let search_step = s.at_least(settings, "stride_2", 1);
    let first @ [images, channels, height, width] = s.nchw(0)?;
    let second = s.nchw(1)?;
    if let Some(axis) = (1..4).find(|&axis| first[axis].differs(second[axis])) {
        s.bottoms_differ(0, 1, Some(axis), Agreement::Image);
    }
    s.checkpoint()?;
    let reach = settings.int_or_default("max_displacement");
    let border = reach + (kernel - 1) / 2;
    let padded = [height, width].map(|size| size + 2 * settings.int_or_default("pad"));
    let [height, width] = padded.map(|size| (size - 2 * border + step - 1) / step);
    let side = Dim::from(reach / search_step * 2 + 1);
    let top = shape![images, side * side, height, width];
    s.plan.macs = Some(top.count() * channels * kernel * kernel);
    s.plan.flow.overlap = Overlap::Destroys;
    // The layer keeps a padded copy of each bottom.
    s.keep(When::FORWARD, images * channels * padded[0] * padded[1] * 2);
    s.top(top)
}

fn resample(s: &mut Setup) -> Outcome {
    let settings = s.settings("resample_param");
    let [images, channels, ..] = s.nchw(0)?;
    let [height, width] = if s.inputs.len() == 2 {
        let [.., height, width] = s.nchw(1)?;
        [height, width]
    } else if settings.has("factor") && !settings.has("height") {
        // FlowNet 2 ignores `factor`. Its descendants use it, but each rounds the result differently.
        [Dim::UNKNOWN; 2]
    } else {
        ["height", "width"].map(|field| s.at_least(settings, field, 1).into())
    };
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.shape_only_from = Some(1);
    s.top(shape![images, channels, height, width])
}

fn warp(s: &mut Setup) -> Outcome {
    let [images, channels, ..] = s.nchw(0)?;
    let [flows, _, height, width] = s.nchw(1)?;
    if images.differs(flows) {
        return Err(s.bottoms_differ(0, 1, Some(0), Agreement::Batch));
    }
    is_flow(s, 1)?;
    s.plan.flow.overlap = Overlap::Destroys;
    s.top(shape![images, channels, height, width])
}

fn augment_images(s: &mut Setup) -> Outcome {
    let settings = s.settings("augmentation_param");
    // The layer stores an iteration count. With a running mean, it also stores the mean per pixel and per channel.
    let stored = if settings.int_or_default("recompute_mean") > 0 {
        3
    } else {
        1
    };
    for _ in 0..stored {
        s.store(WeightKind::Statistic, None);
    }
    let [images, channels, mut height, mut width] = s.nchw(0)?;
    if let (Some(rows), Some(columns)) = (settings.int("crop_height"), settings.int("crop_width")) {
        if height.is_below(rows.value) || width.is_below(columns.value) {
            let mismatch = ShapeMismatch::CropTooLarge {
                rows: rows.value,
                columns: columns.value,
            };
            return Err(s.mismatch_at(rows.span, None, mismatch));
        }
        height = rows.value.into();
        width = columns.value.into();
    }
    s.size_weights([
        shape![1, 1, 1, 1],
        shape![1, channels, height, width],
        shape![1, channels, 1, 1],
    ]);
    s.plan.flow.overlap = Overlap::Destroys;
    s.top(shape![images, channels, height, width])?;
    match s.inputs.get(1) {
        Some(&given) => s.top(given.clone()),
        None => s.top(shape![images, COEFFICIENTS, 1, 1]),
    }
}

fn augment_flow(s: &mut Setup) -> Outcome {
    let settings = s.settings("augmentation_param");
    let [height, width] = ["crop_height", "crop_width"].map(|field| s.at_least(settings, field, 1));
    is_flow(s, 0)?;
    s.plan.flow.overlap = Overlap::Destroys;
    s.top(shape![s.input().dim(0), 2, height, width])
}

//! Segmentation layers from forks. They upsample, refine or load per-pixel maps.

use crate::base::shape::Dim;
use crate::caffe::layers::data::{
    batch, listed_image_size, prefetched, reader, resized, transformed,
};
use crate::caffe::layers::formula::Formula;
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::layers::plan::{Need, Overlap, WeightKind, When};
use crate::caffe::layers::rearrange::copies;
use crate::caffe::layers::setup::{Outcome, Setup, Stop};
use crate::caffe::layers::{Family, LayerType, MANY, Operation, shape};
use crate::caffe::model::Block;

const fn enlarger(
    key: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(key, Family::Pooling, settings, setup)
}

pub const TYPES: &[LayerType] = &[
    enlarger("Upsample", &["upsample_param"], repeat_pixels)
        .varies()
        .shown_by(|layer| layer.bottoms.len() != 2)
        .from_fork("eric612/MobileNet-YOLO"),
    enlarger("Upsample/masked", &["upsample_param"], place_by_mask)
        .computes(Operation::Unpooling)
        .bottoms(2, 2)
        .varies()
        .shown_by(|layer| layer.bottoms.len() == 2)
        .from_fork("TimoSaemann/caffe-enet"),
    enlarger("Unpooling", &["unpooling_param"], unpool)
        .bottoms(1, 2)
        .from_fork("HyeonwooNoh/caffe"),
    LayerType::new(
        "MultiStageMeanfield",
        Family::Other,
        &["multi_stage_meanfield_param"],
        mean_field,
    )
    .bottoms(3, 3)
    .from_fork("torrvision/caffe"),
    LayerType::new(
        "PointwiseSpatialAttention",
        Family::Other,
        &["pointwise_spatial_attention_param"],
        attention,
    )
    .bottoms(2, 2)
    .from_fork("hszhao/PSANet"),
    LayerType::new(
        "EltwiseAccuracy",
        Family::Loss,
        &["eltwise_accuracy_param"],
        |s| {
            s.on_host();
            s.plan.gradient.refuses = (0, 2);
            s.top(shape![1, 1, 1, 1])
        },
    )
    .bottoms(2, 2)
    .from_fork("HyeonwooNoh/caffe"),
    reader(
        "ImageLabelmapData",
        &["image_data_param", "transform_param"],
        images_with_maps,
    )
    .from_fork("yun-liu/RCF"),
    reader(
        "DenseImageData",
        &["dense_image_data_param", "transform_param"],
        dense_images,
    )
    .reads(crate::caffe::layers::facts::Storage::ImagePairList)
    .from_fork("TimoSaemann/caffe-enet"),
];

/// Returns `scale`, or an unknown size if it has a fraction. Some forks accept a fractional scale, and each rounds the
/// result differently.
fn whole_scale(settings: Block) -> Option<Dim> {
    let scale = settings.float("scale")?.value;
    Some(if scale.fract() == 0.0 {
        (scale as i64).into()
    } else {
        Dim::UNKNOWN
    })
}

/// Sets up YOLO's Upsample, which repeats each pixel.
fn repeat_pixels(s: &mut Setup) -> Outcome {
    const SEGNETS: [&str; 6] = [
        "scale_h",
        "scale_w",
        "pad_out_h",
        "pad_out_w",
        "upsample_h",
        "upsample_w",
    ];
    let settings = s.settings("upsample_param");
    s.rank_within(0, 2, MANY)?;
    copies(s);
    // If `scale` is missing or SegNet's fields are set, forks compute different sizes, so treat the scale as unknown.
    let mut scale = whole_scale(settings).unwrap_or(Dim::UNKNOWN);
    if SEGNETS.iter().any(|field| settings.has(field)) {
        scale = Dim::UNKNOWN;
    }
    s.plan.always_resizes = scale.is(|scale| scale > 1);
    s.plan.formula = scale.get().map_or(Formula::Unknown, Formula::Enlarge);
    let mut top = s.input().clone();
    let rank = top.rank().ok_or(Stop)?;
    for axis in rank - 2..rank {
        top = top.with(axis, top.dim(axis) * scale);
    }
    s.top(top)
}

/// Sets up SegNet's Upsample, which puts each value back at the position where a max pooling found it.
fn place_by_mask(s: &mut Setup) -> Outcome {
    const USUAL_SCALE: i64 = 2;
    let settings = s.settings("upsample_param");
    s.rank_within(0, 4, 4)?;
    let input = s.input();
    let mask = s.inputs[1];
    if input.differs(mask) {
        return Err(s.bottoms_differ(0, 1, input.first_difference(mask), Agreement::PoolingMask));
    }
    let mut top = input.head(2);
    let has_size = settings.has("upsample_h") && settings.has("upsample_w");
    let axes = [
        (2, "upsample_h", "scale_h", "pad_out_h"),
        (3, "upsample_w", "scale_w", "pad_out_w"),
    ];
    for (axis, size, own_scale, is_odd) in axes {
        let scale = match settings.int(own_scale) {
            Some(given) => given.value.into(),
            None => whole_scale(settings).unwrap_or(USUAL_SCALE.into()),
        };
        let size = if has_size {
            settings.int_or_default(size).into()
        } else {
            input.dim(axis).or(mask.dim(axis)) * scale - i64::from(settings.flag_or_default(is_odd))
        };
        top = top.then(&shape![size]);
    }
    copies(s);
    s.plan.always_resizes = !has_size;
    s.top(top)
}

fn unpool(s: &mut Setup) -> Outcome {
    let settings = s.settings("unpooling_param");
    let [images, channels, ..] = s.nchw(0)?;
    let [height, width] = if settings.has("unpool_h") {
        ["unpool_h", "unpool_w"].map(|field| s.at_least(settings, field, 1))
    } else {
        [s.at_least(settings, "unpool_size", 1); 2]
    };
    copies(s);
    s.top(shape![images, channels, height, width])
}

/// Sets up MultiStageMeanfield, an unrolled conditional random field. It runs on the CPU.
fn mean_field(s: &mut Setup) -> Outcome {
    // The layer stores three blobs: the weights of its two filters, and the class compatibility matrix.
    for _ in 0..3 {
        s.store(WeightKind::Other, None);
    }
    let dims @ [_, classes, ..] = s.nchw(0)?;
    s.size_weights(std::iter::repeat(shape![1, 1, classes, classes]));
    s.on_host();
    s.plan.traffic.weights_on_host = true;
    s.top(dims.into_iter().collect())
}

/// Sets up PSANet's attention. For each position, the second bottom holds one weight per relative offset to another
/// position.
fn attention(s: &mut Setup) -> Outcome {
    let settings = s.settings("pointwise_spatial_attention_param");
    let [images, channels, height, width] = s.nchw(0)?;
    let side = |field, size: Dim| match settings.int(field) {
        Some(given) => given.value.into(),
        None => size * 2 - 1,
    };
    let offsets = side("attention_mask_height", height) * side("attention_mask_width", width);
    let wanted = shape![images, offsets, height, width];
    if let Some(axis) = wanted.first_difference(s.inputs[1]) {
        let mismatch = ShapeMismatch::AttentionWeights { wanted };
        return Err(s.mismatch_in(&[(1, Some(axis))], mismatch));
    }
    let pairs = images * height * width * height * width;
    let masks = if settings.flag_or_default("is_softmax") {
        2
    } else {
        1
    };
    s.keep(When::FORWARD, pairs * masks);
    s.keep(When::SECOND_INPUT, pairs * masks);
    s.plan.macs = Some(pairs * channels);
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.needs_input = Need::All;
    s.same_shape()
}

fn images_with_maps(s: &mut Setup) -> Outcome {
    let settings = s.settings("image_data_param");
    let batch = batch(s, settings);
    let data = transformed(s, batch, listed_image_size(settings))?;
    let labels = data.with(1, 1);
    prefetched(s, data, labels)
}

fn dense_images(s: &mut Setup) -> Outcome {
    let settings = s.settings("dense_image_data_param");
    let batch = batch(s, settings);
    let [channels, ..] = listed_image_size(settings);
    let mut size = resized(settings);
    let mut divisor = s.at_least(settings, "label_divide_factor", 1);
    let crop = ["crop_height", "crop_width"].map(|field| settings.int_or_default(field));
    if crop.iter().all(|&side| side > 0) {
        size = crop.map(Dim::from);
        divisor = 1;
    }
    let data = transformed(s, batch, [channels, size[0], size[1]])?;
    let labels = shape![data.dim(0), 1, data.dim(2) / divisor, data.dim(3) / divisor];
    prefetched(s, data, labels)
}

//! Layers that read their tops from files. The prototxt gives only part of their shape.

use super::effect::Effect;
use super::facts::Storage;
use super::plan::{Role, When};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, Operation, Shape, shape};
use crate::base::source::Spanned;
use crate::caffe::forks::Trait;
use crate::caffe::layers::mismatch::Agreement;
use crate::caffe::model::Block;

pub(super) const fn reader(
    name: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(name, Family::Data, settings, setup)
        .bottoms(0, 0)
        .tops(2, 2)
}

pub const TYPES: &[LayerType] = &[
    reader("Data", &["data_param", "transform_param"], database)
        .tops(1, 2)
        .reads(Storage::Database),
    reader(
        "ImageData",
        &["image_data_param", "transform_param", "data_param"],
        image_list,
    )
    .reads(Storage::ImageList),
    reader(
        "WindowData",
        &["window_data_param", "transform_param", "data_param"],
        windows,
    ),
    reader(
        "AnnotatedData",
        &["data_param", "annotated_data_param", "transform_param"],
        annotated,
    )
    .tops(1, MANY)
    .reads(Storage::AnnotatedDatabase)
    .computes(Operation::BoxData)
    .varies(),
    reader(
        "SegData",
        &["seg_data_param", "transform_param"],
        segmentation,
    )
    .varies(),
    reader("HDF5Data", &["hdf5_data_param"], hdf5)
        .tops(1, MANY)
        .reads(Storage::Hdf5List),
    LayerType::new("HDF5Output", Family::Data, &["hdf5_output_param"], |s| {
        if s.nchw(0)?[0].differs(s.nchw(1)?[0]) {
            Err(s.bottoms_differ(0, 1, Some(0), Agreement::Batch))
        } else {
            Ok(())
        }
    })
    .bottoms(2, 2)
    .tops(0, 0)
    .computes(Operation::Hdf5Output),
];

pub(super) fn batch(s: &mut Setup, settings: Block) -> Dim {
    let size = s.at_least(settings, "batch_size", 1);
    let given = settings.int("batch_size");
    s.source(Some(given.unwrap_or(Spanned {
        value: size,
        span: settings.head(),
    })))
}

/// Returns the shape of a batch after `transform_param` is applied. `sample` is the known size of a sample before the
/// transform.
pub(super) fn transformed(s: &mut Setup, batch: Dim, sample: [Dim; 3]) -> Outcome<Shape> {
    let transform = s.settings("transform_param");
    check_transform(s, transform);
    s.plan.effect = Effect::Pixels;
    let record = s
        .conditions
        .sample
        .map_or([Dim::UNKNOWN; 3], |sample| sample.size);
    let [channels, height, width] = [0, 1, 2].map(|axis| sample[axis].or(record[axis]));
    let resized = after_resizing(s, transform.block("resize_param"), [height, width]);
    let [height, width] = after_cropping(s, transform, resized);
    let hint = s.conditions.hint.cloned().unwrap_or_default();
    let channels = channel_count(s, transform, channels.or(hint.dim(1)));
    s.checkpoint()?;
    Ok(shape![batch, channels, height, width].merged(&hint))
}

fn check_transform(s: &mut Setup, transform: Block) {
    s.exclusive(transform, "mean_file", "mean_value");
    // Caffe reads `force_color` and `force_gray` only when it decodes an encoded record.
    let decodes = s.conditions.sample.is_some_and(|sample| sample.is_encoded);
    if decodes
        && transform.flag_or_default("force_color")
        && transform.flag_or_default("force_gray")
    {
        s.invalid(
            transform.place_of("force_gray"),
            "has both force_color and force_gray",
            "Remove one of the two.",
        );
    }
    let expansion = transform.block("expand_param");
    if expansion.exists() && expansion.float_or_default("max_expand_ratio") <= 1.0 {
        let span = expansion.place_of("max_expand_ratio");
        s.invalid(
            span,
            "has a max_expand_ratio of 1 or less",
            "Set max_expand_ratio above 1.",
        );
    }
}

fn after_resizing(s: &mut Setup, resize: Block, size: [Dim; 2]) -> [Dim; 2] {
    if !resize.exists() {
        return size;
    }
    let wanted = ["height", "width"].map(|field| s.at_least(resize, field, 1).into());
    let keeps_proportions = resize.choice_or_default("resize_mode") == "FIT_SMALL_SIZE";
    if keeps_proportions {
        [Dim::UNKNOWN; 2]
    } else {
        wanted
    }
}

fn after_cropping(s: &mut Setup, transform: Block, size: [Dim; 2]) -> [Dim; 2] {
    let square = s.layer.transform("crop_size").int("crop_size");
    let crops = [["crop_h", "crop_height"], ["crop_w", "crop_width"]].map(|[short, long]| {
        let mut given = [square, transform.int(short), transform.int(long)]
            .into_iter()
            .flatten();
        given.find(|crop| crop.value > 0)
    });
    // With `multi_scale`, the TSN fork crops at a random size and then resizes to `crop_size`, so any crop size is
    // valid.
    let rescales = transform.flag_or_default("multi_scale");
    let too_large =
        (0..2).find_map(|axis| crops[axis].filter(|crop| size[axis].is_below(crop.value)));
    if let Some(crop) = too_large
        && !rescales
    {
        let predicate = format!(
            "has crop_size: {}, but its images are only {}×{}",
            crop.value, size[0], size[1]
        );
        s.invalid(
            crop.span,
            predicate,
            "Use a smaller crop_size or larger images.",
        );
    }
    [0, 1].map(|axis| crops[axis].map_or(size[axis], |crop| crop.value.into()))
}

/// Checks the `mean_value` count and returns the number of channels. `stored` is the channel count from the data or
/// from the user.
fn channel_count(s: &mut Setup, transform: Block, stored: Dim) -> Dim {
    const USUAL: i64 = 3;
    let means = transform.count("mean_value") as i64;
    if means > 1 && stored.differs(means) && !s.fork.has(Trait::RepeatsMeans) {
        let predicate = format!("has {means} mean_value entries for images of {stored} channels");
        let advice = "Give one mean_value for all channels, or one for each channel. Check \
             for a decimal comma, which splits one number into two.";
        s.invalid(transform.place_of("mean_value"), predicate, advice);
    }
    let may_decode = !s.conditions.sample.is_some_and(|sample| sample.is_raw);
    if stored.get().is_some() {
        return stored;
    } else if means > 1 {
        return means.into();
    } else if may_decode && transform.flag_or_default("force_color") {
        return 3.into();
    } else if may_decode && transform.flag_or_default("force_gray") {
        return 1.into();
    }
    if let Role::Source { lacks_channels, .. } = &mut s.plan.role {
        *lacks_channels = true;
    }
    if s.conditions.assumes_usual_data {
        USUAL.into()
    } else {
        Dim::UNKNOWN
    }
}

/// Adds the tops and prefetch buffers of a data layer. In BVLC Caffe, the tops point into a prefetched batch. Older
/// forks copy the batch, and TSN keeps its single batch in host memory.
pub(super) fn prefetched(s: &mut Setup, data: Shape, labels: Shape) -> Outcome {
    const FIXED_PREFETCH: i64 = 3;
    s.plan.traffic.lends_tops = s.fork.has(Trait::LendsBatches);
    let batches = if s.fork.has(Trait::LendsBatches) {
        s.settings("data_param").int_or_default("prefetch")
    } else if s.fork.has(Trait::PrefetchesOnHost) {
        0
    } else {
        FIXED_PREFETCH
    };
    if batches > 0 {
        // Older forks use an extra thread to read the database.
        let has_reader = s.fork.has(Trait::SharesDataReaders)
            && super::data_source(s.layer).is_some_and(|source| source.is_database());
        s.plan.traffic.threads = 1 + u8::from(has_reader);
    }
    for top in [data, labels].into_iter().take(s.layer.tops.len()) {
        if batches > 0 {
            s.keep(When::SETUP, top.count() * batches);
        }
        s.top(top)?;
    }
    Ok(())
}

pub(super) fn labelled(s: &mut Setup, batch: Dim, sample: [Dim; 3]) -> Outcome {
    let data = transformed(s, batch, sample)?;
    let labels = shape![data.dim(0)];
    prefetched(s, data, labels)
}

/// Returns `new_height` and `new_width`. Each is unknown if it is not set.
pub(super) fn resized(settings: Block) -> [Dim; 2] {
    ["new_height", "new_width"].map(|field| {
        Some(settings.int_or_default(field))
            .filter(|size| *size > 0)
            .into()
    })
}

fn database(s: &mut Setup) -> Outcome {
    let batch = batch(s, s.settings("data_param"));
    labelled(s, batch, [Dim::UNKNOWN; 3])
}

/// Returns the channels, height and width that an `image_data_param` sets. The other sizes are unknown.
pub fn listed_image_size(settings: Block) -> [Dim; 3] {
    let [height, width] = resized(settings);
    [
        if settings.flag_or_default("is_color") {
            3
        } else {
            1
        }
        .into(),
        height,
        width,
    ]
}

fn image_list(s: &mut Setup) -> Outcome {
    let settings = s.settings("image_data_param");
    let batch = batch(s, settings);
    let sample @ [_, height, width] = listed_image_size(settings);
    if height.get().is_some() != width.get().is_some() {
        let given = if height.get().is_some() {
            "new_height"
        } else {
            "new_width"
        };
        s.invalid(
            settings.place_of(given),
            format!("has only {given}"),
            "Give both new_height and new_width, or neither.",
        );
    }
    labelled(s, batch, sample)
}

fn windows(s: &mut Setup) -> Outcome {
    let batch = batch(s, s.settings("window_data_param"));
    s.at_least(s.layer.transform("crop_size"), "crop_size", 1);
    labelled(s, batch, [Dim::UNKNOWN; 3])
}

fn annotated(s: &mut Setup) -> Outcome {
    let settings = s.settings("data_param");
    let annotations = s.settings("annotated_data_param");
    let batch = batch(s, settings);
    let resize = s.settings("transform_param").block("resize_param");
    if resize.choice_or_default("resize_mode") == "FIT_SMALL_SIZE" && batch.differs(1) {
        s.invalid(
            settings.place_of("batch_size"),
            format!("has batch_size: {batch} with FIT_SMALL_SIZE"),
            "Set batch_size: 1, because FIT_SMALL_SIZE gives images of different sizes.",
        );
    }
    let data = transformed(s, batch, [Dim::UNKNOWN; 3])?;
    let boxes = if s.conditions.assumes_usual_data {
        data.dim(0)
    } else {
        Dim::UNKNOWN
    };
    // If the database records have no bounding boxes, the second top holds one class label per image instead.
    let has_boxes = annotations.exists() || s.conditions.assumes_usual_data;
    prefetched(
        s,
        data,
        if has_boxes {
            shape![1, 1, boxes, super::detection::label_columns(s)]
        } else {
            shape![Dim::UNKNOWN, 1, Dim::UNKNOWN, Dim::UNKNOWN]
        },
    )
}

fn segmentation(s: &mut Setup) -> Outcome {
    s.source(None);
    let data = shape![1, 3, Dim::UNKNOWN, Dim::UNKNOWN]
        .merged(&s.conditions.hint.cloned().unwrap_or_default());
    let labels = data.with(1, 1);
    prefetched(s, data, labels)
}

fn hdf5(s: &mut Setup) -> Outcome {
    let batch = batch(s, s.settings("hdf5_data_param"));
    let transform = s.settings("transform_param");
    if transform.exists() {
        s.invalid(
            transform.head(),
            "has a transform_param",
            "Remove transform_param, and transform the data when you write the HDF5 files.",
        );
    }
    s.plan.effect = Effect::Unstated;
    for slot in 0..s.layer.tops.len() {
        match s.conditions.sample.and_then(|sample| sample.rows.get(slot)) {
            Some(row) => s.top(shape![batch].then(row))?,
            None => s.top(shape![batch].opened())?,
        }
    }
    Ok(())
}

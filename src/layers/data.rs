//! Layers that read their tops from files. The prototxt gives only part of their shape.

use super::plan::{Role, When};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, Shape, shape};
use crate::model::Block;
use crate::schema::Dialect;

const fn reader(
    name: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(name, Family::Data, settings, setup)
        .bottoms(0, 0)
        .tops(2, 2)
}

pub const TYPES: &[LayerType] = &[
    reader("Data", &["data_param", "transform_param"], database).tops(1, 2),
    reader(
        "ImageData",
        &["image_data_param", "transform_param", "data_param"],
        image_list,
    ),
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
    .varies(),
    reader(
        "VideoData",
        &["video_data_param", "data_param", "transform_param"],
        video,
    )
    .tops(1, MANY)
    .varies(),
    reader(
        "SegData",
        &["seg_data_param", "transform_param"],
        segmentation,
    )
    .varies(),
    reader("HDF5Data", &["hdf5_data_param"], hdf5).tops(1, MANY),
    LayerType::new("HDF5Output", Family::Data, &["hdf5_output_param"], |s| {
        if s.nchw(0)?[0].differs(s.nchw(1)?[0]) {
            Err(s.mismatch(0, 1, Some(0), "Both must have the same batch size."))
        } else {
            Ok(())
        }
    })
    .bottoms(2, 2)
    .tops(0, 0),
];

fn batch(s: &mut Setup, settings: Block, default: i64) -> Dim {
    let size = s.at_least(settings, "batch_size", default, 1);
    s.source(Some(settings.int("batch_size").unwrap_or(
        crate::source::Spanned {
            value: size,
            span: settings.head(),
        },
    )))
}

/// The shape of a batch of samples after `transform_param`, from what is known of a sample before it.
fn transformed(
    s: &mut Setup,
    batch: Dim,
    [channels, mut height, mut width]: [Dim; 3],
) -> Outcome<Shape> {
    let transform = s.settings("transform_param");
    s.exclusive(transform, "mean_file", "mean_value");
    if transform.flag_or("force_color", false) && transform.flag_or("force_gray", false) {
        s.invalid(
            transform.place_of("force_gray"),
            "has both force_color and force_gray",
            "Keep one of them.",
        );
    }
    let expansion = transform.block("expand_param");
    if expansion.exists() && expansion.float_or("max_expand_ratio", 1.0) <= 1.0 {
        s.invalid(
            expansion.place_of("max_expand_ratio"),
            "expands by a max_expand_ratio of at most 1",
            "It must be above 1.",
        );
    }
    let record = s.conditions.record.unwrap_or([Dim::UNKNOWN; 3]);
    (height, width) = (height.or(record[1]), width.or(record[2]));
    let resize = transform.block("resize_param");
    if resize.exists() {
        let [new_height, new_width] =
            ["height", "width"].map(|field| s.at_least(resize, field, 0, 1).into());
        let keeps_proportions = resize.choice_or("resize_mode", "WARP") == "FIT_SMALL_SIZE";
        (height, width) = if keeps_proportions {
            (Dim::UNKNOWN, Dim::UNKNOWN)
        } else {
            (new_height, new_width)
        };
    }

    let square = s.layer.transform("crop_size");
    let crop_of = |fields: [&'static str; 2]| {
        let given = [
            (square, "crop_size"),
            (transform, fields[0]),
            (transform, fields[1]),
        ]
        .map(|(block, field)| block.int(field));
        given.into_iter().flatten().find(|crop| crop.value > 0)
    };
    let crops = [
        crop_of(["crop_h", "crop_height"]),
        crop_of(["crop_w", "crop_width"]),
    ];
    // The TSN fork crops at a random size and scales that to crop_size.
    let rescales = transform.flag_or("multi_scale", false);
    if let Some((crop, _)) = crops.iter().zip([height, width]).find_map(|(crop, size)| {
        crop.zip(Some(size))
            .filter(|(crop, _)| size.is_below(crop.value) && !rescales)
    }) {
        s.invalid(
            crop.span,
            format!(
                "crops {} pixels out of images of {height}×{width}",
                crop.value
            ),
            "The crop may not exceed the image.",
        );
    }

    let hint = s.conditions.hint.cloned().unwrap_or_default();
    let means = transform.count("mean_value") as i64;
    let mut channels = channels.or(record[0]).or(hint.dim(1));
    if means > 1 && channels.differs(means) && s.dialect != Dialect::Tsn {
        let advice = "Give one for all channels, or one for each. A decimal comma makes two values out of one.";
        s.invalid(
            transform.place_of("mean_value"),
            format!("has {means} mean_value for images of {channels} channels"),
            advice,
        );
    }
    let forced = [("force_color", 3), ("force_gray", 1)]
        .into_iter()
        .find(|(field, _)| transform.flag_or(field, false));
    channels = channels.or((means > 1)
        .then_some(means)
        .or(forced.map(|(_, channels)| channels))
        .into());
    if let (None, Role::Source { lacks_channels, .. }) = (channels.get(), &mut s.plan.role) {
        *lacks_channels = true;
        channels = s.conditions.assumes_usual_data.then_some(3).into();
    }
    s.checkpoint()?;
    let [crop_height, crop_width] = crops.map(|crop| Dim::from(crop.map(|crop| crop.value)));
    Ok(shape![
        batch,
        channels,
        crop_height.or(height),
        crop_width.or(width)
    ]
    .merged(&hint))
}

/// A thread loads batches ahead. BVLC's tops are one of them; the forks copy, and TSN keeps its one batch on the host.
fn prefetched(s: &mut Setup, data: Shape, labels: Shape) -> Outcome {
    let batches = match s.dialect {
        Dialect::Bvlc => s.settings("data_param").int_or("prefetch", 4),
        Dialect::Ssd | Dialect::Rcnn => 3,
        Dialect::Tsn => 0,
    };
    s.plan.traffic.lends_tops = s.dialect == Dialect::Bvlc;
    for top in [data, labels].into_iter().take(s.layer.tops.len()) {
        if batches > 0 {
            s.keep(When::SETUP, top.count() * batches);
        }
        s.top(top)?;
    }
    Ok(())
}

fn labelled(s: &mut Setup, batch: Dim, sample: [Dim; 3]) -> Outcome {
    let data = transformed(s, batch, sample)?;
    let labels = shape![data.dim(0)];
    prefetched(s, data, labels)
}

/// `new_height` and `new_width`, where they are given.
fn resized(settings: Block) -> [Dim; 2] {
    ["new_height", "new_width"].map(|field| {
        Some(settings.int_or(field, 0))
            .filter(|size| *size > 0)
            .into()
    })
}

fn database(s: &mut Setup) -> Outcome {
    let batch = batch(s, s.settings("data_param"), 0);
    labelled(s, batch, [Dim::UNKNOWN; 3])
}

/// Channels, height and width, as far as an `image_data_param` decides them.
pub fn listed_image_size(settings: Block) -> [Dim; 3] {
    let [height, width] = resized(settings);
    [
        if settings.flag_or("is_color", true) {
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
    let batch = batch(s, settings, (s.dialect != Dialect::Tsn).into());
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
    let batch = batch(s, s.settings("window_data_param"), 0);
    s.at_least(s.layer.transform("crop_size"), "crop_size", 0, 1);
    labelled(s, batch, [Dim::UNKNOWN; 3])
}

fn annotated(s: &mut Setup) -> Outcome {
    let (settings, annotations) = (s.settings("data_param"), s.settings("annotated_data_param"));
    let batch = batch(s, settings, 0);
    let resize = s.settings("transform_param").block("resize_param");
    if resize.choice_or("resize_mode", "WARP") == "FIT_SMALL_SIZE" && batch.differs(1) {
        s.invalid(
            settings.place_of("batch_size"),
            format!("has batch_size: {batch} with FIT_SMALL_SIZE"),
            "Images then differ in size, so the batch must be 1.",
        );
    }
    let data = transformed(s, batch, [Dim::UNKNOWN; 3])?;
    let boxes = if s.conditions.assumes_usual_data {
        data.dim(0)
    } else {
        Dim::UNKNOWN
    };
    // Records without annotations give one class label an image instead.
    let has_boxes = annotations.exists() || s.conditions.assumes_usual_data;
    prefetched(
        s,
        data,
        if has_boxes {
            shape![1, 1, boxes, 8]
        } else {
            shape![Dim::UNKNOWN, 1, Dim::UNKNOWN, Dim::UNKNOWN]
        },
    )
}

fn video(s: &mut Setup) -> Outcome {
    if s.dialect != Dialect::Tsn {
        let batch = batch(s, s.settings("data_param"), 0);
        return labelled(s, batch, [3.into(), Dim::UNKNOWN, Dim::UNKNOWN]);
    }
    s.arity((0, 0), (2, MANY))?;
    let settings = s.settings("video_data_param");
    let batch = batch(s, settings, 0);
    let per_frame = match settings.choice_or("modality", "FLOW") {
        "RGB" if settings.flag_or("grayscale", false) => Some(1),
        "RGB" => Some(3),
        "FLOW" => Some(2),
        "RGB_FLOW" => Some(8),
        _ => None,
    };
    let branches = s.settings("transform_param").count("is_roi").max(1) as i64;
    let channels = Dim::from(per_frame)
        * settings.int_or("new_length", 1)
        * settings.int_or("num_segments", 1)
        * branches;
    let [height, width] = resized(settings);
    let data = match per_frame {
        Some(_) => transformed(s, batch, [channels, height, width])?,
        None => shape![batch, channels, Dim::UNKNOWN, Dim::UNKNOWN],
    };
    let labels = shape![data.dim(0), 1, 1, 1];
    prefetched(s, data, labels)
}

fn segmentation(s: &mut Setup) -> Outcome {
    s.source(None);
    let data = shape![1, 3, Dim::UNKNOWN, Dim::UNKNOWN]
        .merged(&s.conditions.hint.cloned().unwrap_or_default());
    let labels = data.with(1, 1);
    prefetched(s, data, labels)
}

fn hdf5(s: &mut Setup) -> Outcome {
    let batch = batch(s, s.settings("hdf5_data_param"), 0);
    let transform = s.settings("transform_param");
    if transform.exists() {
        s.invalid(
            transform.head(),
            "has a transform_param",
            "HDF5 data is used as stored: transform it when you write the files.",
        );
    }
    (0..s.layer.tops.len()).try_for_each(|_| s.top(shape![batch].opened()))
}

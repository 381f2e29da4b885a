//! The three different layers that forks register under the name VideoData.

use super::data::{batch, labelled, listed_image_size, prefetched, reader, resized, transformed};
use super::setup::{Outcome, Setup};
use super::{Dim, LayerType, MANY, shape};
use crate::caffe::forks::Claim;
use crate::caffe::model::Layer;

const SETTINGS: &[&str] = &["video_data_param", "data_param", "transform_param"];

pub const TYPES: &[LayerType] = &[
    reader("VideoData", SETTINGS, video)
        .tops(1, MANY)
        .varies()
        .shown_by(|layer| kind(layer) == Some(Kind::Stream)),
    reader("VideoData/segments", SETTINGS, video_segments)
        .tops(2, MANY)
        .varies()
        .shown_by(|layer| kind(layer) == Some(Kind::Segments)),
    reader("VideoData/clips", SETTINGS, video_clips)
        .varies()
        .shown_by(|layer| kind(layer) == Some(Kind::Clips))
        .from_fork("chuckcho/video-caffe"),
    reader("VideoData/any", SETTINGS, any_video)
        .tops(1, MANY)
        .varies(),
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// SSD's version, which reads single frames from a camera or a file.
    Stream,
    /// TSN's version, which reads several segments of a video.
    Segments,
    /// The version in the C3D forks, which reads clips.
    Clips,
}

/// For each kind of VideoData, the fields that only that kind has.
const MARKS: [(Kind, &[&str]); 3] = [
    (
        Kind::Stream,
        &["video_type", "video_file", "device_id", "skip_frames"],
    ),
    (
        Kind::Segments,
        &["num_segments", "modality", "name_pattern"],
    ),
    (Kind::Clips, &["is_color", "root_folder"]),
];

fn kind(layer: &Layer) -> Option<Kind> {
    let marked_by = |has: &dyn Fn(&str) -> bool| {
        let marked = MARKS
            .iter()
            .find(|(_, fields)| fields.iter().any(|field| has(field)));
        marked.map(|&(kind, _)| kind)
    };
    let settings = layer.settings("video_data_param");
    let written = marked_by(&|field| settings.has(field));
    // Do not use the schema of a guessed fork to choose the kind of VideoData. The TSN and C3D forks share fields, so the
    // guess could be wrong.
    if written.is_some() || !layer.fork().is_sure_of(Claim::Ancestry) && settings.exists() {
        return written;
    }
    marked_by(&|field| layer.fork().schema.has_field("VideoDataParameter", field))
}

fn video(s: &mut Setup) -> Outcome {
    let batch = batch(s, s.settings("data_param"));
    labelled(s, batch, [3.into(), Dim::UNKNOWN, Dim::UNKNOWN])
}

/// Stacks frames from several segments of a video along the channels.
fn video_segments(s: &mut Setup) -> Outcome {
    let settings = s.settings("video_data_param");
    let batch = batch(s, settings);
    let per_frame = match settings.choice_or_default("modality") {
        "RGB" if settings.flag_or_default("grayscale") => Some(1),
        "RGB" => Some(3),
        "FLOW" => Some(2),
        "RGB_FLOW" => Some(8),
        _ => None,
    };
    let branches = s.settings("transform_param").count("is_roi").max(1) as i64;
    let channels = Dim::from(per_frame)
        * settings.int_or_default("new_length")
        * settings.int_or_default("num_segments")
        * branches;
    let [height, width] = resized(settings);
    let data = match per_frame {
        Some(_) => transformed(s, batch, [channels, height, width])?,
        None => shape![batch, channels, Dim::UNKNOWN, Dim::UNKNOWN],
    };
    let labels = shape![data.dim(0), 1, 1, 1];
    prefetched(s, data, labels)
}

/// Puts a clip's frames on a separate axis, after the channels.
fn video_clips(s: &mut Setup) -> Outcome {
    let settings = s.settings("video_data_param");
    let batch = batch(s, settings);
    let frames = s.at_least(settings, "new_length", 1);
    // Hide the shape that the user has given from `transformed`. That function expects the height at axis 2, but a clip
    // has its frames there.
    let hint = s.conditions.hint.take().cloned().unwrap_or_default();
    let image = transformed(s, batch, listed_image_size(settings))?;
    let data = image.head(2).then(&shape![frames]).then(&image.tail(2));
    prefetched(s, data.merged(&hint), shape![batch])
}

fn any_video(s: &mut Setup) -> Outcome {
    let batch = s.source(s.settings("video_data_param").int("batch_size"));
    (0..s.layer.tops.len()).try_for_each(|_| s.top(shape![batch].opened()))
}

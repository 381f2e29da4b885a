//! Guesses the output size of an unknown data layer from common setting names, such as `batch_size` and `crop_size`.

use super::forks::param_str::ParamStr;
use super::{Dim, Shape, shape};
use crate::caffe::model::Layer;

const BATCH: &[&str] = &["batch_size", "batchsize", "batch"];
const CHANNELS: &[&str] = &["channels", "num_channels"];
/// Setting names that give an image's size. Each entry lists the names for a square size, a height and a width. Crop
/// settings come first, because cropping happens after resizing.
const SIDES: [[&[&str]; 3]; 2] = [
    [
        &["crop_size", "cropsize", "crop_shape", "crop_dim"],
        &["crop_height", "crop_h"],
        &["crop_width", "crop_w"],
    ],
    [
        &[
            "im_shape",
            "im_size",
            "img_size",
            "image_size",
            "input_size",
            "new_size",
        ],
        &[
            "new_height",
            "height",
            "im_height",
            "img_height",
            "image_height",
            "resize_height",
        ],
        &[
            "new_width",
            "width",
            "im_width",
            "img_width",
            "image_width",
            "resize_width",
        ],
    ],
];
/// The keys that give the number of frames that a video layer stacks along the channel axis.
const FRAMES: [&[&str]; 3] = [
    &["new_length", "num_frames"],
    &["num_segments"],
    &["num_shots"],
];

pub struct StatedSize {
    /// The shape of the first top. Sizes that the settings do not give are unknown.
    pub shape: Shape,
    pub is_in_param_str: bool,
}

pub fn stated_size(layer: &Layer) -> Option<StatedSize> {
    let text = ParamStr::of(layer);
    let numbers = |key: &str| {
        let in_text = text.and_then(|text| text.value_in_any_case(key)?.whole_numbers());
        let numbers =
            in_text.or_else(|| Some(vec![field(layer, key)?.parse::<i32>().ok()?.into()]))?;
        numbers.iter().all(|&number| number > 0).then_some(numbers)
    };
    let number = |keys: &[&str]| {
        Dim::from(keys.iter().find_map(|key| match numbers(key)?[..] {
            [only] => Some(only),
            _ => None,
        }))
    };
    let pair = |keys: &[&str]| {
        keys.iter().find_map(|key| match numbers(key)?[..] {
            [side] => Some([side.into(), side.into()]),
            [height, width] => Some([height.into(), width.into()]),
            _ => None,
        })
    };
    let sides = SIDES.iter().find_map(|[both, height, width]| {
        pair(both)
            .or(Some([number(height), number(width)])
                .filter(|sides| !sides.contains(&Dim::UNKNOWN)))
    });
    let [height, width] = sides.unwrap_or([Dim::UNKNOWN; 2]);
    let frames = FRAMES
        .iter()
        .filter_map(|keys| number(keys).get())
        .reduce(i64::saturating_mul);
    let per_frame = match (
        field(layer, "modality").as_deref(),
        field(layer, "is_color").as_deref(),
    ) {
        (Some("FLOW"), _) => Dim::from(2),
        (_, Some("false")) => 1.into(),
        _ if frames.is_some() => 3.into(),
        _ => Dim::UNKNOWN,
    };
    let channels = number(CHANNELS).or(per_frame) * frames.unwrap_or(1);
    let shape = shape![number(BATCH), channels, height, width];
    shape
        .dims()
        .iter()
        .any(|dim| dim.get().is_some())
        .then_some(StatedSize {
            shape,
            is_in_param_str: text.is_some(),
        })
}

/// Returns the raw value of `key` from any of the layer's settings blocks, even if no schema declares the field.
fn field(layer: &Layer, key: &str) -> Option<String> {
    let document = layer.block.document;
    let blocks = layer.block.field_ids();
    let mut fields = blocks
        .flat_map(|block| document.tree.children(Some(block)))
        .map(|id| document.tree.field(id));
    let found = fields.find(|field| document.source.text(field.name) == key)?;
    Some(document.source.text(found.value).into_owned())
}

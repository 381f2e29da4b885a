//! Describes a data layer's preprocessing, which users of the deploy net must do themselves.

use super::inputs::Input;
use super::opencv;
use crate::analysis::shapes::Analysis;
use crate::base::shape::Shape;
use crate::base::wording::{listed, quoted};
use crate::caffe::layers::facts::Storage;
use crate::caffe::layers::{data_source, is_input};
use crate::caffe::model::{Format, Layer, Phase};

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub height: i64,
    pub width: i64,
}

impl Size {
    fn new(height: i64, width: i64) -> Option<Self> {
        (height > 0 && width > 0).then_some(Self { height, width })
    }
}

/// The preprocessing steps of a data layer in TEST, in the order in which it applies them.
pub struct Preprocessing {
    pub resize: Option<Size>,
    /// SSD's `resize_mode`, or `None` if the image is simply stretched.
    pub fitting: Option<&'static str>,
    /// The interpolation method, named as in SSD's `interp_mode`.
    pub interpolation: &'static str,
    pub mean_file: Option<String>,
    pub crop: Option<Size>,
    pub means: Vec<f32>,
    pub scale: f32,
}

/// Returns the preprocessing notes for one input. `source` is the layer that produced the input.
pub fn describe(analysis: &Analysis, source: &Layer, input: &Input) -> Vec<String> {
    let Some(layer) = data_layer(analysis, source, input.name) else {
        return Vec::new();
    };
    let preprocessing = Preprocessing::of(analysis, layer);
    let reads_images = layer.block.has("window_data_param")
        || data_source(layer).is_some_and(|source| source.holds_images());
    let mut steps = Vec::new();
    if reads_images {
        steps.push(match input.dims.get(1) {
            Some(1) => "read it as grey values from 0 to 255".to_owned(),
            Some(3) => "read it as BGR values from 0 to 255".to_owned(),
            _ => "order its channels as in the training data".to_owned(),
        });
        if preprocessing.resize.is_none() {
            steps.push("resize it to the size of the training images".to_owned());
        }
    } else {
        steps.push(format!("prepare it like the data for {}", layer.title()));
    }
    steps.extend(preprocessing.steps());
    let shape: Shape = input.dims.iter().copied().collect();
    let name = quoted(input.name);
    let mut notes = vec![format!("to feed {name} ({shape}): {}", steps.join("; "))];

    let mut unknown: Vec<&str> = (layer.block.unknown_fields().iter())
        .map(|unknown_field| unknown_field.name)
        .collect();
    unknown.dedup();
    if layer.block.has("memory_data_param") && layer.block.has("transform_param") {
        notes.push(format!(
            "{} applies its transform_param only in AddDatumVector and AddMatVector. If you trained through \
             set_input_arrays or Reset, skip the transform_param steps",
            layer.title()
        ));
    } else if !unknown.is_empty() {
        notes.push(format!(
            "{} may do more preprocessing, because it has fork-specific settings: {}",
            layer.title(),
            listed(unknown, "and")
        ));
    } else if layer.is_opaque {
        notes.push(format!(
            "{} may do more preprocessing, because caffelint does not understand all of its settings",
            layer.title()
        ));
    } else if reads_images {
        notes.push(opencv::remark(&preprocessing, input));
    }
    notes
}

/// Returns `source` if it is a data layer. For an Input layer, returns the data layer that produces the same blob in
/// another phase or stage, preferring TEST.
fn data_layer<'l>(
    analysis: &Analysis<'l>,
    source: &'l Layer<'l>,
    blob: &str,
) -> Option<&'l Layer<'l>> {
    if !is_input(source) {
        return Some(source);
    }
    let gives_blob = |layer: &&Layer| layer.tops.first().is_some_and(|top| top.value == blob);
    let is_for_training = |layer: &&Layer| {
        let mut rules = layer.include.iter();
        rules.any(|rule| rule.phase == Some(Phase::Train))
    };
    // Search backwards: if data layers differ only by stage, the one for testing is usually written last.
    (analysis.net.layers.iter().rev())
        .filter(|layer| layer.bottoms.is_empty() && !is_input(layer))
        .filter(gives_blob)
        .min_by_key(is_for_training)
}

impl Preprocessing {
    fn of(analysis: &Analysis, layer: &Layer) -> Self {
        let transform = layer.settings("transform_param");
        let square = layer.transform("crop_size").int("crop_size");
        let [height, width] = [["crop_h", "crop_height"], ["crop_w", "crop_width"]].map(|names| {
            let sides = names.map(|name| transform.int(name));
            let given = square.into_iter().chain(sides.into_iter().flatten());
            given.map(|side| side.value).find(|&side| side > 0)
        });
        let mean_file = layer.transform("mean_file").text("mean_file");
        let scale = layer.transform("scale").float("scale");
        let mut found = Self {
            resize: stored_size(analysis, layer),
            fitting: None,
            interpolation: "LINEAR",
            mean_file: mean_file.map(|file| file.value.into_owned()),
            crop: height.zip(width).and_then(|(h, w)| Size::new(h, w)),
            means: Vec::from_iter(transform.floats("mean_value").map(|mean| mean.value)),
            scale: scale.map_or(1.0, |scale| scale.value),
        };

        let resize = transform.block("resize_param");
        // MobileNet-YOLO trains at several sizes, and accepts any of them.
        if transform.count("resize_param") > 1 {
            found.resize = None;
        } else if resize.exists() {
            let [height, width] = ["height", "width"].map(|side| resize.int_or_default(side));
            found.resize = Size::new(height, width);
            found.fitting = Some(resize.choice_or_default("resize_mode")).filter(|&m| m != "WARP");
            // SSD picks one of the listed modes at random. Prefer LINEAR if it is listed.
            let modes = || resize.choices("interp_mode").map(|mode| mode.value);
            if !modes().any(|mode| mode == found.interpolation) {
                found.interpolation = modes().next().unwrap_or(found.interpolation);
            }
        }

        // WindowData resizes each window to crop_size instead of cropping. It reads `scale` only from its own block,
        // and Caffe's upgrade of a V1 net clears that field.
        let windows = layer.settings("window_data_param");
        if windows.exists() {
            found.resize = found.crop.take();
            found.scale = match layer.format {
                Format::V1 => 1.0,
                _ => windows.float_or_default("scale"),
            };
        }
        found
    }

    fn steps(&self) -> Vec<String> {
        let mut steps = Vec::new();
        if let Some(Size { height, width }) = self.resize {
            let step = format!("resize it to height {height} and width {width}");
            steps.push(match self.fitting {
                Some(mode) => format!("{step} with resize_mode {mode}"),
                None => step,
            });
        }
        // Subtract the mean image before cropping, because it has the size of the uncropped image.
        if let Some(file) = &self.mean_file {
            steps.push(format!("subtract the mean image {file}"));
        }
        if let Some(Size { height, width }) = self.crop {
            steps.push(format!("crop the central {height}×{width}"));
        }
        if !self.means.is_empty() {
            let means: Vec<String> = self.means.iter().map(f32::to_string).collect();
            steps.push(format!("subtract the mean {}", means.join(", ")));
        }
        if self.scale != 1.0 {
            steps.push(format!("multiply by {}", self.scale));
        }
        steps
    }
}

/// Returns the size of the images before `transform_param` is applied. Returns `None` if it is unknown or may vary.
fn stored_size(analysis: &Analysis, layer: &Layer) -> Option<Size> {
    let source = data_source(layer).filter(|source| source.holds_images())?;
    let is_listed = source.storage == Storage::ImageList;
    if is_listed && source.settings.int_or_default("new_height") > 0 {
        let [height, width] =
            ["new_height", "new_width"].map(|side| source.settings.int_or_default(side));
        return Size::new(height, width);
    }
    // Image files can differ in size, unless a mean file forces them all to have one size.
    let sample = analysis.overrides.samples.get(&layer.block.span())?;
    if (is_listed || sample.is_encoded) && !layer.transform("mean_file").has("mean_file") {
        return None;
    }
    Size::new(sample.size[1].get()?, sample.size[2].get()?)
}

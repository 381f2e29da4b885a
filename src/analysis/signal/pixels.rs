//! The size of the images that a data layer hands on.

use super::Moments;
use crate::caffe::model::Layer;

/// Those of photographs.
pub const PIXEL_MEAN: f64 = 115.0;
pub const PIXEL_SPREAD: f64 = 70.0;
/// It brings pixels to a spread of about 1.
pub const UNIT_SCALE: f64 = 1.0 / 128.0;

pub fn pixel_scale(layer: &Layer) -> f64 {
    layer.transform("scale").float_or_default("scale").into()
}

/// Before `scale`. A mean file is taken to be exact.
pub(super) fn centred_pixels(layer: &Layer) -> Moments {
    if layer.transform("mean_file").has("mean_file") {
        return Moments::of_data(0.0, PIXEL_SPREAD);
    }
    let means = layer.settings("transform_param").floats("mean_value");
    let channel = |mean: f32| {
        (
            Moments::of_data(PIXEL_MEAN - f64::from(mean), PIXEL_SPREAD),
            1.0,
        )
    };
    let channels: Vec<_> = means.map(|mean| channel(mean.value)).collect();
    if channels.is_empty() {
        channel(0.0).0
    } else {
        Moments::mixed(&channels)
    }
}

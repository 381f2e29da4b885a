//! The range of the pixel values that a data layer produces.

use super::Moments;
use crate::caffe::model::Layer;

/// The typical pixel mean of photographs. `PIXEL_SPREAD` is their typical standard deviation.
pub const PIXEL_MEAN: f64 = 115.0;
pub const PIXEL_SPREAD: f64 = 70.0;
/// The `scale` that gives pixels a standard deviation of roughly 1.
pub const UNIT_SCALE: f64 = 1.0 / 128.0;

pub fn pixel_scale(layer: &Layer) -> f64 {
    layer.transform("scale").float_or_default("scale").into()
}

/// Returns the pixel statistics after mean subtraction and before `scale`. A mean file is assumed to be exact.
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

//! The mean and variance of the values that a filler generates.

use crate::base::shape::Dim;
use crate::caffe::layers::plan::Weight;
use crate::caffe::model::Layer;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Draw {
    pub mean: f64,
    pub variance: f64,
}

impl Draw {
    pub const fn constant(mean: f64) -> Self {
        Self {
            mean,
            variance: 0.0,
        }
    }

    pub const fn centred(variance: f64) -> Self {
        Self {
            mean: 0.0,
            variance,
        }
    }

    pub fn rms(self) -> f64 {
        (self.mean * self.mean + self.variance).sqrt()
    }

    pub fn is_zero(self) -> bool {
        self == Self::constant(0.0)
    }

    /// Returns the distribution of a weight blob's initial values. `usual` is the constant to use if there is no
    /// filler, and `count` is the number of values in the blob. Returns `None` for a fork's filler, or if a needed size
    /// is unknown.
    pub(super) fn of(
        weight: &Weight,
        layer: &Layer,
        usual: f64,
        count: Option<f64>,
    ) -> Option<Self> {
        let Some(filler) = weight.filler_in(layer).filter(|filler| filler.exists()) else {
            return Some(Self::constant(usual));
        };
        let number = |field| f64::from(filler.float_or_default(field));
        let fan = |axis| Some(count? / size(weight.shape.dim(axis))?);
        let fan_out = || {
            if weight.shape.rank() == Some(1) {
                count
            } else {
                fan(1)
            }
        };
        let scaled = |gain: f64| {
            let fan = match filler.choice_or_default("variance_norm") {
                "FAN_OUT" => fan_out()?,
                "AVERAGE" => (fan(0)? + fan_out()?) / 2.0,
                _ => fan(0)?,
            };
            Some(Self::centred(gain / fan))
        };
        match &*filler.text_or_default("type") {
            "constant" => Some(Self::constant(number("value"))),
            "gaussian" => {
                let kept = match filler.int_or_default("sparse") {
                    ..0 => 1.0,
                    sparse => sparse as f64 / size(weight.shape.dim(0))?,
                };
                let mean = number("mean");
                Some(Self {
                    mean: kept * mean,
                    variance: kept * (number("std").powi(2) + (1.0 - kept).max(0.0) * mean * mean),
                })
            }
            "uniform" => Some(Self {
                mean: (number("min") + number("max")) / 2.0,
                variance: (number("max") - number("min")).powi(2) / 12.0,
            }),
            "xavier" => scaled(1.0),
            "msra" => scaled(2.0),
            "positive_unitball" => fan(0).map(|fan| Self {
                mean: 1.0 / fan,
                variance: 1.0 / (3.0 * fan * fan),
            }),
            // The bilinear kernel is a triangle from 0 to 1 on each of two axes, so its mean is 0.5 × 0.5.
            "bilinear" => Some(Self::constant(0.25)),
            _ => None,
        }
    }
}

pub(super) fn size(dim: Dim) -> Option<f64> {
    dim.get().filter(|size| *size > 0).map(|size| size as f64)
}

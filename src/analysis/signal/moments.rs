//! The three statistics that describe a blob's values, and how layers change them.

use std::sync::LazyLock;

use super::filler::Draw;
use crate::caffe::layers::effect::Curve;

/// The assumed correlation between the inputs of one output. It matters only if the weights have a non-zero mean.
const INPUT_CORRELATION: f64 = 0.25;
/// An upper limit that keeps the arithmetic finite. Caffe's floats overflow at the square root of this value.
const LARGEST_VARIANCE: f64 = 1e77;

/// Sample points from -4 to 4, each with its probability under a standard normal distribution.
static NORMAL: LazyLock<[(f64, f64); 32]> = LazyLock::new(|| {
    let points: [f64; 32] = std::array::from_fn(|index| (index as f64 - 15.5) / 4.0);
    let density = |z: f64| (-z * z / 2.0).exp();
    let total: f64 = points.into_iter().map(density).sum();
    points.map(|z| (z, density(z) / total))
});

/// Models a blob's values as a mean plus two independent normal distributions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    pub mean: f64,
    /// The variance between channels that is the same for every input, such as that of biases.
    pub fixed: f64,
    /// The variance of the part that depends on the input.
    pub varying: f64,
}

impl Moments {
    pub fn of_data(mean: f64, spread: f64) -> Self {
        Self {
            mean,
            fixed: 0.0,
            varying: spread * spread,
        }
    }

    pub fn rms(self) -> f64 {
        self.mean_square().sqrt()
    }

    /// The root mean square of the part that depends on the input.
    pub fn signal(self) -> f64 {
        self.varying.sqrt()
    }

    pub(super) fn mean_square(self) -> f64 {
        self.fixed_square() + self.varying
    }

    fn fixed_square(self) -> f64 {
        self.mean * self.mean + self.fixed
    }

    /// Scales the values down to `LARGEST_VARIANCE`. Returns `None` if they are not finite, as after a setting of
    /// `nan`.
    pub(super) fn bounded(self) -> Option<Self> {
        let square = self.mean_square();
        let excess = (square / LARGEST_VARIANCE).max(1.0);
        square.is_finite().then(|| self.scaled(1.0 / excess.sqrt()))
    }

    pub(super) fn scaled(self, factor: f64) -> Self {
        Self {
            mean: self.mean * factor,
            fixed: self.fixed * factor * factor,
            varying: self.varying * factor * factor,
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            mean: self.mean + other.mean,
            fixed: self.fixed + other.fixed,
            varying: self.varying + other.varying,
        }
    }

    pub(super) fn times(self, other: Self) -> Self {
        Self {
            mean: self.mean * other.mean,
            fixed: self.fixed * other.fixed_square() + self.mean * self.mean * other.fixed,
            varying: self.varying * other.mean_square() + self.fixed_square() * other.varying,
        }
    }

    /// Returns the statistics of several blobs joined together. Each part comes with its number of values.
    pub(super) fn mixed(parts: &[(Self, f64)]) -> Self {
        let total: f64 = parts.iter().map(|(_, count)| count).sum();
        let average = |of: &dyn Fn(Self) -> f64| {
            let shares = parts.iter().map(|&(part, count)| of(part) * count / total);
            shares.sum::<f64>()
        };
        let mean = average(&|part| part.mean);
        Self {
            mean,
            fixed: average(&|part| part.fixed + (part.mean - mean).powi(2)),
            varying: average(&|part| part.varying),
        }
    }

    /// Returns the statistics of a weighted sum of `fan_in` such values.
    pub(super) fn weighed(self, fan_in: f64, weight: Draw) -> Self {
        let random = fan_in * weight.variance;
        let common = fan_in * weight.mean * weight.mean;
        let alike = 1.0 + (fan_in - 1.0).max(0.0) * INPUT_CORRELATION;
        Self {
            mean: fan_in * weight.mean * self.mean,
            fixed: random * self.fixed_square() + common * self.fixed,
            varying: (random + common * alike) * self.varying,
        }
    }

    pub(super) fn dropped(self, ratio: f64) -> Self {
        // Dropout also adds noise to values that do not depend on the input. Do not count that noise as input-dependent variance.
        let noise = ratio / (1.0 - ratio);
        Self {
            mean: self.mean,
            fixed: self.fixed + self.fixed_square() * noise,
            varying: self.varying * (1.0 + noise),
        }
    }

    /// Applies pooling over `count` values. Neighbours are correlated, so they count as √`count` independent values.
    pub(super) fn pooled(self, count: f64, takes_largest: bool) -> Self {
        let independent = count.max(1.0).sqrt();
        if takes_largest {
            Self {
                mean: self.mean + self.signal() * 0.8 * independent.ln().powf(0.8),
                ..self
            }
        } else {
            Self {
                varying: self.varying / independent,
                ..self
            }
        }
    }

    pub(super) fn standardised(self, eps: f64) -> Self {
        Self::of_data(0.0, (self.varying / (self.varying + eps)).sqrt())
    }

    /// Applies an activation function by numerical integration. Its linear part keeps the ratio of `fixed` to `varying`
    /// variance. Its nonlinear part is approximated as a cubic function.
    pub(super) fn bent(self, curve: Curve) -> Self {
        let variance = self.fixed + self.varying;
        let centre = curve.at(self.mean);
        if variance == 0.0 {
            return Self::of_data(centre, 0.0);
        }
        // A spread far below the mean would be lost to rounding, so use a wider spread and scale the result back.
        let least = 1e-6 * self.mean.abs().max(centre.abs());
        let probe = variance.sqrt().max(least);
        let (mut mean, mut square, mut slope) = (0.0, 0.0, 0.0);
        for &(z, share) in NORMAL.iter() {
            let y = (curve.at(self.mean + probe * z) - centre) / probe;
            mean += share * y;
            square += share * y * y;
            slope += share * y * z;
        }
        let straight = slope * slope;
        let rest = (square - mean * mean - straight).max(0.0);
        let alike = self.fixed / variance;
        Self {
            mean: centre + mean * variance.sqrt(),
            fixed: self.fixed * (straight + rest * alike * alike),
            varying: self.varying * (straight + rest * (1.0 + alike + alike * alike)),
        }
    }
}

impl From<Draw> for Moments {
    fn from(draw: Draw) -> Self {
        Self {
            mean: draw.mean,
            fixed: draw.variance,
            varying: 0.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELU: Curve = Curve::Rectifier { slope: 0.0 };

    fn assert_near(got: f64, wanted: f64) {
        assert!((got / wanted - 1.0).abs() < 0.02, "{got} is not {wanted}");
    }

    #[test]
    fn a_rectifier_halves_the_mean_square_at_any_size() {
        for spread in [1e-30, 1.0, 1e20] {
            let output = Moments::of_data(0.0, spread).bent(RELU);
            assert_near(output.mean_square(), spread * spread / 2.0);
        }
    }

    #[test]
    fn a_faint_signal_survives_beside_a_bias() {
        assert_near(Moments::of_data(1.0, 1e-25).bent(RELU).signal(), 1e-25);
        let squashed = Moments::of_data(0.0, 4e-25).bent(Curve::Sigmoid);
        assert_near(squashed.signal(), 1e-25);
        assert_near(squashed.mean, 0.5);
    }

    #[test]
    fn weights_with_a_mean_add_up_coherently() {
        let weight = Draw {
            mean: 0.5,
            variance: 0.0,
        };
        assert_near(
            Moments::of_data(2.0, 0.0).weighed(100.0, weight).rms(),
            100.0,
        );
    }

    #[test]
    fn dropout_makes_no_signal_of_a_bias() {
        let output = Moments::of_data(1.0, 0.0).dropped(0.5);
        assert_near(output.mean_square(), 2.0);
        assert_eq!(output.signal(), 0.0);
    }

    #[test]
    fn eps_limits_what_batch_norm_restores() {
        assert_near(Moments::of_data(9.0, 50.0).standardised(1e-5).rms(), 1.0);
        assert_near(Moments::of_data(9.0, 1e-9).standardised(1e-4).rms(), 1e-7);
    }
}

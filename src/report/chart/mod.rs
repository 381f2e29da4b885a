//! Draws a run's training curves, as text for a terminal or as SVG.

pub mod svg;
pub mod text;

use crate::triage::Diagnosis;

/// An axis becomes logarithmic if its largest value exceeds its smallest by more than this factor.
const WIDEST_LINEAR: f64 = 100.0;

/// Returns the iteration at which the run failed, and the name of the cause.
fn failure(found: &[Diagnosis]) -> Option<(u64, &str)> {
    let mut found = found.iter();
    found.find_map(|one| Some((one.iteration?, one.cause.name.as_str())))
}

/// A chart axis, which maps values to positions between 0 and 1.
#[derive(Clone, Copy)]
struct Axis {
    low: f64,
    high: f64,
    is_logarithmic: bool,
}

impl Axis {
    /// Returns a linear axis for the values, or `None` if no value is finite.
    fn linear(values: impl Iterator<Item = f64>) -> Option<Self> {
        // Skip values outside the `f32` range. Caffe does not produce them, and their difference
        // might overflow.
        let (low, high) = values
            .filter(|value| value.abs() <= f32::MAX.into())
            .fold((f64::MAX, f64::MIN), |(low, high), value| {
                (low.min(value), high.max(value))
            });
        (low <= high).then_some(Self {
            low,
            high,
            is_logarithmic: false,
        })
    }

    /// Returns a linear or logarithmic axis, whichever suits the values. A logarithmic axis draws 0
    /// at its lower end.
    fn fitting(values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let all = Self::linear(values.clone())?;
        match Self::linear(values.filter(|value| *value > 0.0)) {
            Some(positive) if all.low >= 0.0 && positive.high > WIDEST_LINEAR * positive.low => {
                Some(Self {
                    is_logarithmic: true,
                    ..positive
                })
            }
            // Start the axis at 0, so that the noise of a flat curve does not fill the chart.
            _ if all.low >= 0.0 && all.high > 0.0 => Some(Self { low: 0.0, ..all }),
            _ => Some(all),
        }
    }

    fn share(self, value: f64) -> f64 {
        let value = value.clamp(self.low, self.high);
        if self.low == self.high {
            0.5
        } else if self.is_logarithmic {
            (value.ln() - self.low.ln()) / (self.high.ln() - self.low.ln())
        } else {
            (value - self.low) / (self.high - self.low)
        }
    }

    /// Returns a few round values on the axis, for its tick marks.
    fn ticks(self) -> Vec<f64> {
        if self.is_logarithmic {
            let (low, high) = (self.low.log10().ceil(), self.high.log10().floor());
            let powers = (low as i32..=high as i32).step_by((high - low) as usize / 6 + 1);
            return powers.map(|power| 10_f64.powi(power)).collect();
        }
        let rough = (self.high - self.low) / 6.0;
        let power = 10_f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0, 10.0].into_iter().map(|step| step * power);
        let Some(step) = steps.find(|step| *step >= rough && *step > 0.0) else {
            return vec![self.low];
        };
        let ticks = (0..8).map(|place| ((self.low / step).ceil() + f64::from(place)) * step);
        ticks
            .filter(|tick| *tick <= self.high + step / 1e6)
            .collect()
    }
}

/// Formats a value with four significant digits.
fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

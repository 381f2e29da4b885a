//! Estimates the magnitude of a net's values in the first forward pass, from the input scale and the fillers.

mod cause;
mod filler;
mod matrix;
mod moments;
mod pixels;
mod verdict;
mod walk;

pub use cause::Causes;
pub use matrix::{Filler, Matrix};
pub use moments::Moments;
pub use pixels::{PIXEL_MEAN, PIXEL_SPREAD, UNIT_SCALE, pixel_scale};
pub use verdict::{Failure, Start, Verdict, recovers_from_zero};
pub use walk::Changes;

use super::shapes::Analysis;
use walk::Walk;

/// Returns the statistics of each blob version when no weights are loaded. Data with an unknown range is assumed to
/// have a standard deviation of 1.
pub fn from_scratch(analysis: &Analysis) -> Vec<Option<Moments>> {
    let walk = Walk {
        analysis,
        is_loaded: &|_| false,
        unstated: 1.0,
        changes: &Changes::default(),
    };
    walk.run()
}

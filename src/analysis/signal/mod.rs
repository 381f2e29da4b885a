//! The size of a net's values in its first forward pass, from the input's scale and the fillers.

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

/// For each version, when no weights are loaded. Data of unstated size are taken to have a spread of 1.
pub fn from_scratch(analysis: &Analysis) -> Vec<Option<Moments>> {
    let walk = Walk {
        analysis,
        is_loaded: &|_| false,
        unstated: 1.0,
        changes: &Changes::default(),
    };
    walk.run()
}

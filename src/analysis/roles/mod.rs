//! Finds the role of each layer and blob in a net: input, label, score, or head (a layer that produces scores). Most
//! queries are methods of `Analysis`.

mod aliases;
mod alignment;
mod detectors;
mod heads;
mod labels;
mod predictions;
mod scorers;
mod walk;

pub use aliases::Aliases;
pub use detectors::{Head, RegionHeads};
pub use heads::{is_depthwise, sizing_block};
pub use labels::{LabelPath, Labels};
pub use predictions::Predictions;
pub use scorers::{Scorer, scorers};

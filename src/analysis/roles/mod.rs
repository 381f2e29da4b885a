//! Says what each layer and blob of a net is for: the input, the labels, the scores, and the layers that make them.
//!
//! The answers follow from the graph and from the facts that each layer type publishes. Most are methods of `Analysis`.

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

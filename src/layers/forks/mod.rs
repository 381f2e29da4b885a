//! Layer types that no built-in dialect has.

pub(super) mod activations;
pub(super) mod convolutions;
pub(super) mod flow;
pub(super) mod recognition;
pub(super) mod segmentation;
pub(super) mod sequences;

//! Layer types from the forks that `--dialect` cannot select.

pub(super) mod activations;
pub(super) mod cascade;
pub(super) mod convolutions;
pub(super) mod faster_rcnn;
pub(super) mod flow;
pub(super) mod param_str;
pub(super) mod recognition;
pub(super) mod regions;
pub(super) mod segmentation;
pub(super) mod sequences;
pub(super) mod yolo;

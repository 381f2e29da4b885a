//! What follows from one net or two.

pub mod compare;
pub mod memory;
pub mod onnx;
pub mod roles;
pub mod shapes;
pub mod signal;
pub mod targets;

//! Analyses of one net, such as shapes and memory, and the comparison of two nets.

pub mod compare;
pub mod memory;
pub mod onnx;
pub mod roles;
pub mod shapes;
pub mod signal;
pub mod targets;

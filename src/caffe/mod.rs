//! What Caffe is: its forks, its nets and solvers, their graphs, and its layers.

pub mod forks;
pub mod graph;
pub mod layers;
pub mod model;

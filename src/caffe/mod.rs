//! caffelint's model of Caffe: its forks, nets, solvers, graphs and layers.

pub mod forks;
pub mod graph;
pub mod layers;
pub mod model;

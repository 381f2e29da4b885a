//! Reads the files that a model refers to: weights, databases, images and label maps.

pub mod datum;
pub mod hdf5;
pub mod image;
pub mod image_list;
pub mod label_map;
pub mod labels;
pub mod lmdb;
pub mod mask;
mod reflect;
pub mod script;
pub mod values;
pub mod weights;
pub mod wire;

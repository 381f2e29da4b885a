//! All that is known of each layer type: arity, settings, shapes, weights, buffers and in-place behaviour.

mod activation;
mod arithmetic;
mod batch_norm;
mod convolution;
mod crop;
mod data;
mod dense;
mod detection;
pub mod effect;
pub mod facts;
pub mod fault;
mod filler;
mod forks;
pub mod formula;
mod generic;
mod geometry;
mod input;
mod limit;
mod loss;
pub mod mismatch;
mod normalization;
pub mod plan;
mod pooling;
mod rearrange;
mod recurrent;
mod registry;
mod repeats;
mod resample;
mod reshape;
mod run;
mod scoring;
mod setup;
mod stated;
mod uncertainty;
mod video;
mod window;

pub use data::listed_image_size;
pub use facts::Operation;
pub use fault::LayerFault;
pub use registry::{LayerType, data_source, is_computing, is_input, loss_words, meaning};
pub use repeats::Repeats;
pub use run::{Planned, set_up, split_plan};
pub use scoring::Scoring;
pub use setup::Conditions;
pub use stated::stated_size;
pub use window::Window;

use crate::base::keyword::Keyword;
use crate::base::shape::{Dim, Shape, shape};

pub const MAX_AXES: usize = 32;
/// Means that a count has no upper limit.
const MANY: usize = usize::MAX;

/// Whether Caffe was built with cuDNN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Cudnn,
    Caffe,
}

impl Keyword for Engine {
    const ALL: &'static [Self] = &[Self::Cudnn, Self::Caffe];

    fn word(self) -> &'static str {
        match self {
            Self::Cudnn => "cudnn",
            Self::Caffe => "caffe",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Family {
    Data,
    Convolution,
    Dense,
    Pooling,
    Activation,
    Normalization,
    /// Layers that move or combine values, such as Concat and Eltwise.
    Plumbing,
    Detection,
    /// Losses and metrics.
    Loss,
    #[default]
    Other,
}

const FAMILIES: &[&[LayerType]] = &[
    activation::TYPES,
    arithmetic::TYPES,
    batch_norm::TYPES,
    convolution::TYPES,
    crop::TYPES,
    data::TYPES,
    dense::TYPES,
    detection::TYPES,
    input::TYPES,
    loss::TYPES,
    normalization::TYPES,
    pooling::TYPES,
    rearrange::TYPES,
    recurrent::TYPES,
    resample::TYPES,
    reshape::TYPES,
    video::TYPES,
    forks::activations::TYPES,
    forks::convolutions::TYPES,
    forks::flow::TYPES,
    forks::recognition::TYPES,
    forks::segmentation::TYPES,
    forks::sequences::TYPES,
    forks::cascade::TYPES,
    forks::faster_rcnn::TYPES,
    forks::regions::TYPES,
    forks::yolo::TYPES,
];

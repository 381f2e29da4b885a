//! Exactly what a layer's forward pass computes, with its settings resolved. Axes count from the front.

use super::Window;
use super::effect::Curve;

/// Windows are in `Facts::windows`. A bias is there if the plan has a weight blob for it.
#[derive(Default)]
pub enum Formula {
    /// The set-up does not say, or it stopped early.
    #[default]
    Unknown,
    /// Its output differs from run to run, because of this setting.
    Random {
        setting: &'static str,
    },
    Input,
    /// Each top is filled with one number.
    Constants(Box<[f32]>),
    /// Its top is its weight blob.
    Parameter,
    /// Each top, if it has any, holds the values of its first bottom.
    Copy,

    Curve(Curve),
    LearnedRectifier,
    /// A leaky ReLU whose output is at most 6.
    Relu6 {
        slope: f32,
    },
    Clip {
        min: f32,
        max: f32,
    },
    Power(Linear, f32),
    /// With the natural logarithm of the base.
    Exp(Linear, f32),
    Log(Linear, f32),
    Swish {
        beta: f32,
    },
    Threshold(f32),

    Convolution {
        axis: usize,
        is_transposed: bool,
    },
    Im2col {
        axis: usize,
    },
    Pooling {
        method: PoolMethod,
        rounds_up: bool,
    },
    /// The two windows of each level.
    Pyramid(PoolMethod, Box<[[Window; 2]]>),
    /// Repeats each pixel this many times down and across.
    Enlarge(i64),
    Interpolate(Box<Interpolation>),

    InnerProduct {
        axis: usize,
        is_transposed: bool,
    },
    Embed,
    Recurrent {
        cell: CellKind,
        has_static: bool,
        exposes_state: bool,
    },
    LstmUnit,

    /// With a factor for each bottom, or with none.
    Sum(Box<[f32]>),
    Product,
    Maximum,
    /// The operand is the second bottom or the first weight blob, and lines up with `axis`.
    Scale {
        axis: usize,
    },
    Bias {
        axis: usize,
    },
    /// The first bottom scales the channels of the second, and the third is added.
    ScaleAndAdd,
    /// Over `axis` and all after it.
    Reduction {
        axis: usize,
        reducer: Reducer,
        factor: f32,
    },
    ArgMax {
        axis: Option<usize>,
        count: i64,
        gives_values: bool,
    },

    BatchNorm {
        eps: f32,
        uses_batch: bool,
    },
    LocalResponse(Box<LocalResponse>),
    MeanVariance {
        across_channels: bool,
        /// `None` if it only subtracts the mean.
        eps: Option<f32>,
    },
    /// Divides by the L2 norm, and multiplies by its weight blob.
    Normalize {
        across_spatial: bool,
        eps: f32,
    },
    Softmax {
        axis: usize,
    },

    Concat {
        axis: usize,
    },
    /// Without points, the parts are equal.
    Slice {
        axis: usize,
        points: Box<[i64]>,
    },
    Tile {
        axis: usize,
        tiles: i64,
    },
    Reindex,
    Filter,
    /// Replaces the axes from `start` on, except for the last `kept`. A dim of 0 copies, and -1 takes the rest.
    Reshape {
        start: usize,
        dims: Box<[i64]>,
        kept: usize,
    },
    /// Axes that are not listed stay where they are.
    Permute(Box<[usize]>),
    ShuffleChannels {
        groups: i64,
    },
    /// With an offset for each axis from `axis` on.
    Crop {
        axis: usize,
        offsets: Box<[i64]>,
    },
    /// Crops where the pixels of the two bottoms line up, which the layers above decide.
    AlignedCrop,

    Priors(Box<Priors>),
    Detections(Box<Detections>),
}

/// `scale × x + shift`.
#[derive(Clone, Copy)]
pub struct Linear {
    pub scale: f32,
    pub shift: f32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PoolMethod {
    Max,
    Average,
    /// As it is in TEST: a mean in which each value is its own weight.
    Stochastic,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CellKind {
    Lstm,
    Rnn,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reducer {
    Sum,
    AbsoluteSum,
    SquareSum,
    Mean,
}

pub struct LocalResponse {
    pub within_channel: bool,
    pub size: i64,
    pub k: f32,
    pub alpha: f32,
    pub beta: f32,
}

/// A bilinear resizing that keeps the corners.
pub struct Interpolation {
    /// The rows and columns that are first cut from the start, and from the end.
    pub cuts: [i64; 2],
    pub size: NewSize,
}

#[derive(Clone, Copy)]
pub enum NewSize {
    /// That of the top's shape.
    Stated,
    OfSecondBottom,
    Scaled {
        shrink: i64,
        zoom: i64,
    },
}

/// Pairs hold the width, then the height.
pub struct Priors {
    /// Of each prior of a cell, in pixels.
    pub sizes: Vec<[f32; 2]>,
    /// The file gives a size with a fraction, which the layer drops.
    pub drops_fractions: bool,
    /// `None` for the size of the second bottom.
    pub image: Option<[f32; 2]>,
    /// `None` spreads the cells evenly over the image.
    pub step: Option<[f32; 2]>,
    pub offset: f32,
    pub clips: bool,
    pub variances: [f32; 4],
}

pub struct Detections {
    pub classes: i64,
    pub background: i64,
    pub shares_boxes: bool,
    pub coding: BoxCoding,
    pub applies_variances: bool,
    /// OpenCV's own setting: it cuts the boxes at the image's edge before it suppresses any.
    pub clips: bool,
    pub least_score: Option<f32>,
    pub most_overlap: f32,
    /// Whether `most_overlap` falls as boxes are kept.
    pub adapts_overlap: bool,
    /// The most boxes of a class before suppression, and of an image after it.
    pub top_k: Option<i64>,
    pub keep_top_k: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BoxCoding {
    Corner,
    CenterSize,
    CornerSize,
}

//! Exactly what a layer's forward pass computes, with its settings resolved. Axis indexes are never negative.

use super::Window;
use super::effect::Curve;

/// What a layer's forward pass computes. Kernel sizes, strides and padding are stored separately, in `Facts::windows`. A
/// bias is added if the layer has a bias blob.
#[derive(Default)]
pub enum Formula {
    /// caffelint does not know what the layer computes, or stopped checking the layer early.
    #[default]
    Unknown,
    /// The output is random. `setting` names the setting that causes this.
    Random {
        setting: &'static str,
    },
    Input,
    /// Each top is filled with one constant.
    Constants(Box<[f32]>),
    /// The top is the layer's weight blob.
    Parameter,
    /// Each top is a copy of the first bottom.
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
    /// Computes `base ^ (scale × x + shift)`. The `f32` is the natural logarithm of the base.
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
    /// Spatial pyramid pooling, with the height and width windows of each level.
    Pyramid(PoolMethod, Box<[[Window; 2]]>),
    /// Repeats each pixel this many times vertically and horizontally.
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

    /// Adds the bottoms. The list has one coefficient per bottom, or is empty if they are all 1.
    Sum(Box<[f32]>),
    Product,
    Maximum,
    /// Multiplies by the second bottom or the first weight blob, whose axes line up with the input from `axis` on.
    Scale {
        axis: usize,
    },
    Bias {
        axis: usize,
    },
    /// Multiplies each channel of the second bottom by a factor from the first, and adds the third bottom.
    ScaleAndAdd,
    /// Reduces over `axis` and all later axes.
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
        /// `None` if the layer only subtracts the mean.
        eps: Option<f32>,
    },
    /// Divides by the L2 norm, and multiplies by the layer's weight blob.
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
    /// Slices `axis` at `points`, or into equal parts if `points` is empty.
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
    /// Replaces the axes from `start` on with `dims`, but keeps the last `kept` axes. A dim of 0 copies the input's
    /// size, and -1 is inferred.
    Reshape {
        start: usize,
        dims: Box<[i64]>,
        kept: usize,
    },
    /// Reorders the axes. Axes that are not listed keep their position.
    Permute(Box<[usize]>),
    ShuffleChannels {
        groups: i64,
    },
    /// Crops every axis from `axis` on, with one offset for each.
    Crop {
        axis: usize,
        offsets: Box<[i64]>,
    },
    /// Crops so that the pixels of the two bottoms line up. The offsets depend on the earlier layers.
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
    /// Stochastic pooling as it works in TEST: an average in which each value is weighted by itself.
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

/// A bilinear resize that aligns the corners.
pub struct Interpolation {
    /// The number of rows and columns that are cropped before resizing: first at the start, then at the end.
    pub cuts: [i64; 2],
    pub size: NewSize,
}

#[derive(Clone, Copy)]
pub enum NewSize {
    /// The layer's settings give the output height and width directly.
    Stated,
    OfSecondBottom,
    Scaled {
        shrink: i64,
        zoom: i64,
    },
}

/// The settings of a PriorBox layer. Each pair is `[width, height]`.
pub struct Priors {
    /// The size of each prior in a cell, in pixels.
    pub sizes: Vec<[f32; 2]>,
    /// True if the file gives a fractional size, which the layer truncates.
    pub drops_fractions: bool,
    /// The image size, or `None` to use the size of the second bottom.
    pub image: Option<[f32; 2]>,
    /// The distance between cells, or `None` to spread the cells evenly over the image.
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
    /// A setting that only OpenCV has: clip the boxes to the image before non-maximum suppression.
    pub clips: bool,
    pub least_score: Option<f32>,
    pub most_overlap: f32,
    /// Whether the threshold `most_overlap` decreases as more boxes are kept (adaptive NMS).
    pub adapts_overlap: bool,
    /// The maximum number of boxes per class before NMS. `keep_top_k` is the maximum per image after NMS.
    pub top_k: Option<i64>,
    pub keep_top_k: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BoxCoding {
    Corner,
    CenterSize,
    CornerSize,
}

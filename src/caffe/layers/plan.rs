//! [`Plan`] holds what caffelint has worked out about one layer. Other modules read it instead of testing the layer's type.

use std::ops::BitOr;

use smallvec::SmallVec;

use super::effect::Effect;
use super::facts::{Facts, Operation};
use super::formula::Formula;
use super::{Dim, Family, Shape};
use crate::base::source::Spanned;
use crate::caffe::model::{Block, Layer};

#[derive(Default)]
pub struct Plan {
    pub family: Family,
    pub operation: Operation,
    pub facts: Facts,
    /// Whether caffelint knows the layer's type. If false, an empty `weights` list means "unknown", not "no weights".
    pub is_known: bool,
    /// Whether the layer's settings could be read and passed Caffe's checks.
    pub is_valid: bool,
    /// True if caffelint knows only the layer's general kind, so the memory estimate might miss some of its buffers.
    pub is_approximate: bool,
    /// True if the prototxt declares the top shapes directly, as in an Input layer, so the user can override them.
    pub is_declared: bool,
    pub weights: Vec<Weight>,
    /// True if some forks pad the weight shapes to four axes by appending axes of size 1.
    pub may_pad_weights: bool,
    /// The number of multiply-adds in one forward pass. `None` for layers where the number is negligible.
    pub macs: Option<Dim>,
    /// True if the output's size differs from the input's size for every realistic input.
    pub always_resizes: bool,
    /// True if Caffe aborts when the first top and the first bottom are the same blob.
    pub refuses_in_place: bool,
    pub role: Role,
    pub gradient: Gradient,
    pub flow: Flow,
    pub effect: Effect,
    pub formula: Formula,
    pub traffic: Traffic,
}

impl Plan {
    /// Describes the weights for a message, such as "weight shape 96×3×11×11 and bias shape 96".
    pub fn describe_weights(&self) -> String {
        describe_weights(self.weights.iter().map(|weight| &weight.shape))
    }
}

pub fn describe_weights<'s>(shapes: impl Iterator<Item = &'s Shape>) -> String {
    match Vec::from_iter(shapes)[..] {
        [] => "no weights".to_owned(),
        [weight] => format!("weight shape {weight}"),
        [weight, bias] => format!("weight shape {weight} and bias shape {bias}"),
        ref all => format!("weight shapes {}", crate::base::wording::listed(all, "and")),
    }
}

pub struct Weight {
    pub shape: Shape,
    /// The filler that initialises this blob, or `None` if the layer initialises it itself.
    pub filler: Option<FillerField>,
    pub kind: WeightKind,
}

/// The names of a settings block and of the filler field in it, such as `("convolution_param", "weight_filler")`.
pub type FillerField = (&'static str, &'static str);

impl Weight {
    pub fn filler_in<'a>(&self, layer: &Layer<'a>) -> Option<Block<'a>> {
        let (settings, field) = self.filler?;
        Some(layer.settings(settings).block(field))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WeightKind {
    /// Weights that multiply the input. They start at 0 if there is no filler.
    Matrix,
    Other,
    /// A stored value that is not learned by gradient descent, such as a running mean.
    Statistic,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Plain,
    /// A data or input layer. `lacks_channels` is true if caffelint could not find out its number of channels.
    Source {
        batch: Option<Spanned<i64>>,
        lacks_channels: bool,
    },
    Priors {
        per_cell: i64,
    },
    /// A layer that reads box offsets, class scores and priors. The fields are the numbers of values that it needs per
    /// prior.
    BoxReader {
        offsets: i64,
        scores: i64,
    },
}

#[derive(Clone, Copy, Default)]
pub struct Gradient {
    /// True if the first top is a loss by default. `loss_weight` can override this.
    pub is_loss: bool,
    /// The range of bottom indexes (start, end) for which the layer aborts if it is asked for a gradient.
    pub refuses: (usize, usize),
    /// True if each top needs a gradient only when the bottom at the same index does.
    pub is_transparent: bool,
    /// True if the layer has no backward pass, so Caffe aborts if it tries to run one.
    pub is_absent: bool,
    /// The index of a bottom (usually the labels) for which `force_backward` does not force a gradient.
    pub label: Option<usize>,
    /// True if the GPU forward pass uses the first bottom's diff as scratch space, and does not clear it afterwards.
    pub litters: bool,
    /// True if Caffe's own backward kernel reads and writes outside the blobs, because the input has too few channels.
    pub overruns_on_gpu: bool,
}

/// Which values a layer reads and overwrites. This decides whether the layer can safely run in place.
#[derive(Clone, Copy, Default)]
pub struct Flow {
    pub overlap: Overlap,
    /// Which input values the backward pass needs to compute the input's gradient.
    pub needs_input: Need,
    /// Whether the backward pass needs the input to compute the weights' gradient.
    pub weights_need_input: bool,
    pub needs_output: Need,
    /// True if cuDNN computes the gradient without reading the output (observed with cuDNN 9.19).
    pub cudnn_ignores_output: bool,
    /// True if the layer saves a copy of its input for the backward pass when it runs in place.
    pub saves_input: bool,
    /// True if the in-place backward pass overwrites gradient values before it has read them.
    pub clobbers_gradient: bool,
    /// The layer reads only the shapes, not the values, of the bottoms from this index on.
    pub shape_only_from: Option<usize>,
    pub change: ValueChange,
    /// The kind of input values that the layer leaves unchanged. For example, ReLU leaves non-negative values
    /// unchanged.
    pub passes: Option<Values>,
    pub yields: Values,
    /// True if the output is non-negative whenever the input is non-negative.
    pub keeps_range: bool,
}

/// Whether the forward pass corrupts its own input when the top and the bottom are the same blob.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Overlap {
    #[default]
    Safe,
    Destroys,
    DestroysOnCpu,
    DestroysWithCudnn,
}

/// Which values of a blob a layer's backward pass needs. A later in-place layer corrupts the gradient if the number of
/// its [`ValueChange`] is at least the number of this `Need`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    #[default]
    Nothing = 0,
    /// Every value.
    All = 1,
    /// Only the values at positions where the gradient is not 0.
    Each = 2,
    /// Only the signs of the values, at positions where the gradient is not 0.
    Sign = 3,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueChange {
    Nothing = 0,
    /// The layer changes values only at positions where it also sets the gradient to 0, as ReLU does.
    Masks = 1,
    KeepsSign = 2,
    #[default]
    Anything = 3,
}

impl ValueChange {
    pub fn harms(self, need: Need) -> bool {
        need != Need::Nothing && self as u8 >= need as u8
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Values {
    #[default]
    Any,
    NonNegative,
    /// Mean 0 and variance 1 in each channel.
    Standardised,
}

/// A bit set of the steps (such as forward or backward) in which GPU code accesses a buffer. Caffe allocates the buffer
/// only if one of those steps runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct When(u8);

impl When {
    pub const SETUP: Self = Self(1);
    pub const FORWARD: Self = Self(2);
    /// Whenever the layer's backward pass runs.
    pub const BACKWARD: Self = Self(4);
    /// When the backward pass computes the first bottom's gradient. The next three constants are for the second bottom,
    /// the first weight blob and the second weight blob.
    pub const INPUT: Self = Self(8);
    pub const SECOND_INPUT: Self = Self(16);
    pub const WEIGHT: Self = Self(32);
    pub const SECOND_WEIGHT: Self = Self(64);

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for When {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Copy)]
pub enum Buffer {
    /// An internal buffer of the layer, with this many 4-byte values.
    Private(Dim),
    /// An internal buffer that is freed when the pass ends.
    Temporary(Dim),
    BottomData(usize),
    BottomDiff(usize),
    TopData(usize),
    TopDiff(usize),
    Weight(usize),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Sharing {
    #[default]
    None,
    /// Every top shares its bottom's data, but has its own diff.
    Data,
    DataAndDiff,
    /// The top shares the bottom's data. In the backward pass, the bottom also starts to share the top's diff.
    DataThenDiff,
}

/// How a layer's use of GPU memory differs from the default. By default, the forward pass accesses the data of the
/// bottoms, tops and weights. The backward pass accesses the diffs of the tops, and of the bottoms that get a gradient.
#[derive(Clone, Default)]
pub struct Traffic {
    pub touches: SmallVec<[(When, Buffer); 2]>,
    pub sharing: Sharing,
    /// Each `*_on_host` flag means that the blobs it names stay in CPU memory, unless `touches` lists a GPU access to them.
    pub bottoms_on_host: bool,
    pub tops_on_host: bool,
    pub weights_on_host: bool,
    pub backward_on_host: bool,
    /// True if the tops' data points into one of the layer's own buffers, which `touches` already counts.
    pub lends_tops: bool,
    /// True if the tops' diffs point into one of the layer's own buffers.
    pub lends_diffs: bool,
    /// The number of prefetch threads. Each thread has its own cuBLAS handle.
    pub threads: u8,
    pub cudnn: Cudnn,
}

/// The cuDNN resources that a layer uses. Sizes are numbers of values, not bytes. They are set only for convolutions, and
/// are 0 if unknown.
#[derive(Clone, Copy, Default)]
pub struct Cudnn {
    pub handles: u32,
    /// The input size of one group, for the whole batch. `output` and `filters` are also per group.
    pub input: u32,
    pub output: u32,
    pub filters: u32,
    /// The size of the column buffer that Caffe's own engine would use instead of cuDNN.
    pub columns: u32,
    /// True if the kernel is 3×3 with stride 1, so that cuDNN can use the Winograd algorithm.
    pub suits_winograd: bool,
}

impl Cudnn {
    /// Caffe creates three cuDNN handles per convolution group: for the forward pass, weight gradient and input gradient.
    pub const HANDLES_PER_GROUP: u32 = 3;

    pub fn groups(self) -> u32 {
        self.handles / Self::HANDLES_PER_GROUP
    }

    /// Whether the convolution has so many groups that their cuDNN handles use significant memory.
    pub fn is_depthwise(self) -> bool {
        self.groups() >= 32
    }
}

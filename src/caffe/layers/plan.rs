//! What a layer's set-up decides: the only thing that the rest of the program knows of a layer type.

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
    /// Whether the type is one that caffelint knows, so that absent weights and traits mean that there are none.
    pub is_known: bool,
    /// Whether its settings were read and passed Caffe's checks.
    pub is_sound: bool,
    /// Only its kind is known, so it may keep buffers that are not counted.
    pub is_approximate: bool,
    /// Its tops' shapes are simply declared, so the user may try others.
    pub is_declared: bool,
    pub weights: Vec<Weight>,
    /// Some forks store them with four axes, of which the added ones have size 1.
    pub may_pad_weights: bool,
    /// Multiply-adds of one forward pass, for layers that have any to speak of.
    pub macs: Option<Dim>,
    /// Its output is of another size than any real input, whatever that is.
    pub always_resizes: bool,
    /// It aborts if its first top is its first bottom.
    pub refuses_in_place: bool,
    pub role: Role,
    pub gradient: Gradient,
    pub flow: Flow,
    pub effect: Effect,
    pub formula: Formula,
    pub traffic: Traffic,
}

impl Plan {
    /// "weights of 96×3×11×11 and 96".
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
    /// How it starts. `None` for what the layer sets itself.
    pub filler: Option<FillerField>,
    pub kind: WeightKind,
}

/// The names of a layer's block of settings, and of the filler in it.
pub type FillerField = (&'static str, &'static str);

impl Weight {
    pub fn filler_in<'a>(&self, layer: &Layer<'a>) -> Option<Block<'a>> {
        let (settings, field) = self.filler?;
        Some(layer.settings(settings).block(field))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WeightKind {
    /// It multiplies the input, and starts at 0 without a filler.
    Matrix,
    Other,
    /// Stored, but never learned from a gradient.
    Statistic,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Plain,
    /// A data or input layer. `lacks_channels` if nothing gives its channel count.
    Source {
        batch: Option<Spanned<i64>>,
        lacks_channels: bool,
    },
    Priors {
        per_cell: i64,
    },
    /// It reads box offsets, class scores and priors, and wants so many values for each prior.
    BoxReader {
        offsets: i64,
        scores: i64,
    },
}

#[derive(Clone, Copy, Default)]
pub struct Gradient {
    /// Its first top is a loss unless `loss_weight` says otherwise.
    pub is_loss: bool,
    /// The bottoms for which it aborts when asked for a gradient, as a range.
    pub refuses: (usize, usize),
    /// Each top needs a gradient only if its own bottom does.
    pub is_transparent: bool,
    /// It aborts whenever its backward pass runs.
    pub is_absent: bool,
    /// The bottom that `force_backward` leaves alone.
    pub label: Option<usize>,
    /// Its forward pass on the GPU uses its first bottom's diff as scratch space, and leaves values there.
    pub litters: bool,
    /// Caffe's own backward kernel reads and writes outside the blobs, because the input has too few channels.
    pub overruns_on_gpu: bool,
}

/// What a layer reads and writes, from which the verdict on any in-place use follows.
#[derive(Clone, Copy, Default)]
pub struct Flow {
    pub overlap: Overlap,
    /// What its gradient with respect to the input needs of that input.
    pub needs_input: Need,
    /// Whether its weights' gradient needs the input.
    pub weights_need_input: bool,
    pub needs_output: Need,
    /// cuDNN 9.19 computes the gradient without the output.
    pub cudnn_ignores_output: bool,
    /// In place, it keeps a copy of the input for its backward pass.
    pub saves_input: bool,
    /// In place, it writes the gradient that it has yet to read.
    pub clobbers_gradient: bool,
    /// From this bottom on, it reads only the shape.
    pub shape_only_from: Option<usize>,
    pub change: ValueChange,
    /// Inputs of this kind pass through unchanged.
    pub passes: Option<Values>,
    pub yields: Values,
    /// If no input is negative, no output is.
    pub keeps_range: bool,
}

/// What the forward pass does when top and bottom are one blob.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Overlap {
    #[default]
    Safe,
    Destroys,
    DestroysOnCpu,
    DestroysWithCudnn,
}

/// Ordered so that a need is harmed by a change of its own rank or above.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    #[default]
    Nothing = 0,
    /// Every value.
    All = 1,
    /// The values whose own gradient is not 0.
    Each = 2,
    /// Only which of those are positive.
    Sign = 3,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueChange {
    Nothing = 0,
    /// It changes only values whose gradient it sets to 0.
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

/// The moments at which GPU code touches a buffer. Any one of them allocates it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct When(u8);

impl When {
    pub const SETUP: Self = Self(1);
    pub const FORWARD: Self = Self(2);
    /// Whenever the layer's backward pass runs.
    pub const BACKWARD: Self = Self(4);
    /// When that computes the gradient of the first bottom, of the second, of the first weight blob or of the second.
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
    /// So many 4-byte values that only this layer holds.
    Private(Dim),
    /// The same, freed when the pass ends.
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
    /// Every top is its bottom's data. Gradients are their own.
    Data,
    DataAndDiff,
    /// The same data, and in the backward pass the bottom takes over the top's diff.
    DataThenDiff,
}

/// How a layer's use of GPU memory departs from the usual: the forward pass touches the data of its bottoms, tops and
/// weights, and the backward pass the diffs of its tops and of the bottoms that it computes a gradient for.
#[derive(Clone, Default)]
pub struct Traffic {
    pub touches: SmallVec<[(When, Buffer); 2]>,
    pub sharing: Sharing,
    /// These stay on the host, apart from what `touches` lists.
    pub bottoms_on_host: bool,
    pub tops_on_host: bool,
    pub weights_on_host: bool,
    pub backward_on_host: bool,
    /// Its tops are one of its own buffers, which `touches` counts.
    pub lends_tops: bool,
    /// The same for their diffs.
    pub lends_diffs: bool,
    /// The threads that load its data ahead. Each has a cuBLAS handle.
    pub threads: u8,
    pub cudnn: Cudnn,
}

/// What a layer asks of cuDNN. Only a convolution has sizes, which are numbers of values, and 0 where unknown.
#[derive(Clone, Copy, Default)]
pub struct Cudnn {
    pub handles: u32,
    /// Of one group, for the whole batch.
    pub input: u32,
    pub output: u32,
    pub filters: u32,
    /// The column buffer that Caffe's own engine would take instead.
    pub columns: u32,
    /// The kernel is 3×3, with stride 1.
    pub suits_winograd: bool,
}

impl Cudnn {
    /// One each for the forward pass, the weights' gradient and the input's gradient.
    pub const HANDLES_PER_GROUP: u32 = 3;

    pub fn groups(self) -> u32 {
        self.handles / Self::HANDLES_PER_GROUP
    }

    /// Below 32 groups, the handles cost little.
    pub fn is_depthwise(self) -> bool {
        self.groups() >= 32
    }
}

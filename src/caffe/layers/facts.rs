//! What a layer is, in terms that hold for every type and fork that does the same.

use std::borrow::Cow;
use std::ops::Range;

use super::{Dim, Shape, Window};
use crate::base::source::{Span, Spanned};
use crate::caffe::model::{Block, Text};

/// What a layer computes, for those that a check asks about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Other,
    Input,
    Python,
    /// Hands its input on as it is.
    Split,
    Dropout,
    Deconvolution,
    /// Puts each value back where the mask of a max pooling says.
    Unpooling,
    Rectifier,
    Sigmoid,
    Softmax,
    Clip,
    /// Stock Caffe's, whose `use_global_stats` goes by the phase.
    BatchNorm,
    /// With a learned factor and bias of its own.
    FusedBatchNorm,
    Concat,
    Eltwise,
    Reshape,
    ArgMax,
    SoftmaxLoss,
    SigmoidLoss,
    EuclideanLoss,
    /// Compares predicted box offsets with their targets.
    BoxLoss,
    /// Reads images with their boxes.
    BoxData,
    /// Saves its bottoms, and can do so only once.
    Hdf5Output,
    PriorBox,
    MultiBoxLoss,
    DetectionOutput,
    DetectionEvaluate,
}

#[derive(Default)]
pub struct Facts {
    /// For each spatial axis.
    pub windows: Box<[Window]>,
    /// Of a convolution.
    pub groups: Option<i64>,
    /// One of its bottoms multiplies or picks the values of another.
    pub masks: bool,
    /// What else tells it from its type's other layers, in a word or two: a pooling method, a Python class.
    pub variety: Option<Cow<'static, str>>,
    /// The axis along which its tops are the parts of its bottom.
    pub cut_axis: Option<usize>,
    /// Its images are scaled as a Fast R-CNN's configuration says.
    pub has_rcnn_scale: bool,
    // Few layers have these, and unboxed they are a quarter of every plan.
    pub classes: Option<Box<Classes>>,
    pub detector: Option<Box<Detector>>,
    pub limit: Option<Box<Limit>>,
    pub targets: Option<Box<Targets>>,
}

/// The shape that a layer needs of some bottoms: a loss of its labels or targets, a pooling of its regions.
pub struct Targets {
    pub bottoms: Range<usize>,
    pub shape: Shape,
}

/// The most rows that a top can have, where their number depends on the data.
#[derive(Clone, Copy)]
pub struct Limit {
    pub top: usize,
    pub rows: i64,
    /// The setting that says so.
    pub source: &'static str,
}

/// What a layer of a Faster R-CNN or a YOLO states, and the net's heads must agree with.
#[derive(Clone, Copy)]
pub enum Detector {
    /// It reads images for a net that proposes its own regions, and has a class count that it does not use.
    Images {
        classes: Option<Spanned<i64>>,
    },
    Sampler(Sampler),
    Anchors(Anchors),
    Grid(Grid),
}

/// A layer that picks the regions to train on.
#[derive(Clone, Copy)]
pub struct Sampler {
    /// With the background. The span is the number's own, even inside a `param_str`.
    pub classes: Spanned<i64>,
    /// What the layer calls that.
    pub setting: &'static str,
    /// The tops with each region's class, and with its box targets.
    pub labels: usize,
    pub targets: usize,
    /// The box targets of one region.
    pub box_values: i64,
    /// A setting outside the net may give it one box for all classes instead.
    pub may_share_boxes: bool,
    /// Its framework finds the box predictor by name, to undo the targets' normalisation in a snapshot.
    pub is_rescaled_by_name: bool,
}

/// The anchors of each cell, whose scores are the layer's first bottom.
#[derive(Clone, Copy)]
pub struct Anchors {
    pub count: i64,
    /// The count in the copies of a Python layer that ignore the ratios given.
    pub without_ratios: i64,
    pub span: Span,
    /// The bottom with their shifts. Without one, its second top holds the shifts' targets.
    pub shifts: Option<usize>,
}

impl Anchors {
    /// Whether these may be the channels for so many values of each anchor.
    pub fn fits(self, channels: Dim, each: i64) -> bool {
        !channels.differs(Dim::from(self.count) * each)
            || !channels.differs(Dim::from(self.without_ratios) * each)
    }
}

/// YOLO's predictions: for each anchor of each cell, a box, its confidence and a score for each class.
#[derive(Clone, Copy)]
pub struct Grid {
    /// Without a background. If the count is the default, the span is its block's.
    pub classes: Spanned<i64>,
    /// What the layer calls that.
    pub setting: &'static str,
    pub anchors: i64,
    /// Those of the box and its confidence.
    pub other_values: i64,
    /// How many bottoms, from the first on, hold such a grid.
    pub heads: usize,
}

impl Grid {
    pub fn channels(self) -> Dim {
        (Dim::from(self.classes.value) + self.other_values) * self.anchors
    }
}

/// The classes that a layer scores.
#[derive(Clone, Copy)]
pub struct Classes {
    pub count: Dim,
    /// The bottom that holds class numbers, if one does.
    pub labels: Option<usize>,
    pub ignored_label: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// An LMDB or LevelDB of images with one label each.
    Database,
    /// The same, with boxes.
    AnnotatedDatabase,
    ImageList,
    /// A list that names an image and its mask on each line.
    ImagePairList,
    /// A list of HDF5 files, each with a dataset for every top.
    Hdf5List,
}

/// What a data layer's files show.
#[derive(Clone)]
pub struct Sample {
    /// Channels, height and width of the first record or image.
    pub size: [Dim; 3],
    /// The record is a JPEG, a PNG or the like.
    pub is_encoded: bool,
    /// No record was read, and caffelint tries what follows if the records hold plain values.
    pub is_raw: bool,
    /// The shape of one row of each top's dataset.
    pub rows: Vec<Shape>,
}

/// Where a data layer gets its samples. It is known before any set-up, since the samples decide the shapes.
pub struct DataSource<'a> {
    pub storage: Storage,
    /// The block that names it.
    pub settings: Block<'a>,
}

impl<'a> DataSource<'a> {
    pub fn path(&self) -> Option<Text<'a>> {
        self.settings.text("source")
    }

    pub fn is_database(&self) -> bool {
        matches!(self.storage, Storage::Database | Storage::AnnotatedDatabase)
    }

    pub fn holds_images(&self) -> bool {
        self.storage != Storage::Hdf5List
    }
}

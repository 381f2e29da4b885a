//! Facts about a layer, in a form that does not depend on its type name or fork.

use std::borrow::Cow;
use std::ops::Range;

use super::{Dim, Shape, Window};
use crate::base::source::{Span, Spanned};
use crate::caffe::model::{Block, Text};

/// What a layer computes. Only the operations that some check needs to recognise are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Other,
    Input,
    Python,
    /// Passes its input on unchanged.
    Split,
    Dropout,
    Deconvolution,
    /// Puts each value back at the position that a max pooling's mask recorded.
    Unpooling,
    Rectifier,
    Sigmoid,
    Softmax,
    Clip,
    /// BVLC Caffe's BatchNorm, where the default of `use_global_stats` depends on the phase.
    BatchNorm,
    /// A batch normalisation that also learns a scale and a bias.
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
    /// Reads images with their bounding boxes.
    BoxData,
    /// Saves its bottoms to an HDF5 file. Caffe fails if the layer runs a second forward pass.
    Hdf5Output,
    PriorBox,
    MultiBoxLoss,
    DetectionOutput,
    DetectionEvaluate,
}

#[derive(Default)]
pub struct Facts {
    /// The sliding window of each spatial axis.
    pub windows: Box<[Window]>,
    /// The `group` of a convolution.
    pub groups: Option<i64>,
    /// True if one bottom multiplies or selects the values of another bottom.
    pub masks: bool,
    /// A short label that distinguishes this layer from others of its type, such as the pooling method or the Python
    /// class.
    pub variety: Option<Cow<'static, str>>,
    /// The axis along which the layer slices its bottom into its tops.
    pub cut_axis: Option<usize>,
    /// True if the layer resizes its images according to a Fast R-CNN configuration.
    pub has_rcnn_scale: bool,
    // This field and those below are boxed to keep the struct small, because few layers use them.
    pub classes: Option<Box<Classes>>,
    pub detector: Option<Box<Detector>>,
    pub limit: Option<Box<Limit>>,
    pub targets: Option<Box<Targets>>,
}

/// The shape that some of a layer's bottoms must have, such as a loss's labels or an ROI pooling's regions.
pub struct Targets {
    pub bottoms: Range<usize>,
    pub shape: Shape,
}

/// The maximum number of rows in a top whose real row count depends on the data.
#[derive(Clone, Copy)]
pub struct Limit {
    pub top: usize,
    pub rows: i64,
    /// The name of the prototxt setting that limits the number of rows.
    pub source: &'static str,
}

/// The settings of a Faster R-CNN or YOLO layer that the net's prediction layers must agree with.
#[derive(Clone, Copy)]
pub enum Detector {
    /// Faster R-CNN's data layer. It has a setting for the number of classes, but does not use it.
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
    /// The number of classes, including the background. The span covers only the number, even inside a `param_str`.
    pub classes: Spanned<i64>,
    /// The name of the setting that gives `classes`.
    pub setting: &'static str,
    /// The index of the top with each region's class. `targets` is the index of the top with the box targets.
    pub labels: usize,
    pub targets: usize,
    /// The number of box target values for one region.
    pub box_values: i64,
    /// True if a setting in the Python configuration could make the layer use one box for all classes.
    pub may_share_boxes: bool,
    /// True if the Python training code looks up the box prediction layer by name. It does so to rescale that layer's
    /// weights when it saves a snapshot.
    pub is_rescaled_by_name: bool,
}

/// The anchors of each feature map cell. The layer's first bottom holds their scores.
#[derive(Clone, Copy)]
pub struct Anchors {
    pub count: i64,
    /// The anchor count if the user's copy of the Python layer ignores the `ratios` setting, as some copies do.
    pub without_ratios: i64,
    pub span: Span,
    /// The index of the bottom that holds the predicted box offsets for the anchors. `None` if the layer instead outputs
    /// the target offsets as its second top.
    pub shifts: Option<usize>,
}

impl Anchors {
    /// Whether `channels` can hold `each` values per anchor, for either possible anchor count.
    pub fn fits(self, channels: Dim, each: i64) -> bool {
        !channels.differs(Dim::from(self.count) * each)
            || !channels.differs(Dim::from(self.without_ratios) * each)
    }
}

/// YOLO's predictions: for each anchor of each cell, a box, its confidence and a score for each class.
#[derive(Clone, Copy)]
pub struct Grid {
    /// The number of classes, with no background class. If the file omits the count, the span is that of the settings
    /// block.
    pub classes: Spanned<i64>,
    /// The name of the setting that gives `classes`.
    pub setting: &'static str,
    pub anchors: i64,
    /// The number of values per anchor for the box and its confidence.
    pub other_values: i64,
    /// How many of the layer's first bottoms hold YOLO predictions.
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
    /// The index of the bottom that holds the class labels, if there is one.
    pub labels: Option<usize>,
    pub ignored_label: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// An LMDB or LevelDB of images with one label each.
    Database,
    /// An LMDB or LevelDB of images with bounding boxes.
    AnnotatedDatabase,
    ImageList,
    /// A list that names an image and its mask on each line.
    ImagePairList,
    /// A list of HDF5 files, each with a dataset for every top.
    Hdf5List,
}

/// What caffelint found in a data layer's files.
#[derive(Clone)]
pub struct Sample {
    /// Channels, height and width of the first record or image.
    pub size: [Dim; 3],
    /// True if the record is an encoded image, such as a JPEG or PNG.
    pub is_encoded: bool,
    /// True if no record was read from the database, and caffelint only assumes that the records hold raw pixels.
    pub is_raw: bool,
    /// The shape of one row of each top's dataset.
    pub rows: Vec<Shape>,
}

/// The file or database that a data layer reads. caffelint needs it before shape inference, because the samples in it
/// decide the shapes.
pub struct DataSource<'a> {
    pub storage: Storage,
    /// The settings block that contains the `source` field.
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

//! What a layer is, in terms that hold for every type and fork that does the same.

use smallvec::SmallVec;

use super::{Dim, Window};
use crate::model::{Block, Text};

/// What a layer computes, for those that a check asks about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Other,
    Input,
    Python,
    Deconvolution,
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
    SoftmaxLoss,
    SigmoidLoss,
    /// Reads images with their boxes.
    BoxData,
    PriorBox,
    MultiBoxLoss,
    DetectionOutput,
    DetectionEvaluate,
}

#[derive(Default)]
pub struct Facts {
    /// For each spatial axis.
    pub windows: SmallVec<[Window; 2]>,
    /// Of a convolution.
    pub groups: Option<i64>,
    pub classes: Option<Classes>,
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
        self.storage != Storage::ImageList
    }
}

//! Estimates a run's GPU memory, and finds the largest batch that fits. Caffe's buffers are counted exactly, and the
//! CUDA overhead is estimated.

mod assumptions;
mod budget;
mod catalog;
mod cure;
mod cure_wording;
mod figures;
mod generation;
mod image_sizes;
mod index_limit;
mod job;
mod ledger;
mod overhead;
mod passes;
mod platform;
mod savings;
mod search;
mod slots;
mod storage;

pub use budget::{Budget, Verdict};
pub use catalog::{Card, fastest_first};
pub use cure::{BatchChange, Cure, Outcome, Repeat, Step, depthwise_layers};
pub use generation::Generation;
pub use image_sizes::{ImageSizes, SizedRun};
pub use index_limit::{MOST_KERNEL_VALUES, Risk, index_overflow};
pub use job::{Estimate, Job, Mode};
pub use ledger::{Kind, Moment};
pub use platform::{Cuda, Platform};
pub use savings::{saved_without_cudnn, savings};
pub use search::{Fit, largest_batch};

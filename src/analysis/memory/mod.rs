//! What a run takes of the GPU: Caffe's buffers exactly, the overhead by estimate, and the largest batch that fits.

mod assumptions;
mod budget;
mod catalog;
mod job;
mod ledger;
mod overhead;
mod passes;
mod platform;
mod savings;
mod search;
mod series;
mod slots;
mod storage;

pub use budget::Budget;
pub use catalog::{Card, Generation, fastest_first};
pub use job::{Estimate, Job, Mode};
pub use ledger::{Kind, Moment};
pub use platform::{Cuda, Platform};
pub use savings::{saved_without_cudnn, savings};
pub use search::{Fit, fitting_batches, largest_batch};

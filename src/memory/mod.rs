//! What a run takes of the GPU: Caffe's buffers exactly, the overhead by estimate, and the largest batch that fits.

mod budget;
mod cards;
mod job;
mod ledger;
mod overhead;
mod passes;
mod savings;
mod search;
mod slots;
mod storage;

pub use budget::Budget;
pub use cards::Cards;
pub use job::{Estimate, Job, Mode};
pub use ledger::{Kind, Moment};
pub use savings::savings;
pub use search::{Fit, largest_batch};

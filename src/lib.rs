//! caffelint is a command-line program. This library is its body, and `run` is all that it promises.

// Without the host, what only a command calls is unused.
#![cfg_attr(not(feature = "host"), allow(dead_code, unused_imports))]

mod analysis;
mod artifacts;
mod base;
#[doc(hidden)]
pub mod browser;
mod caffe;
mod export;
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "host")]
mod host;
mod lint;
mod project;
mod report;
mod rewrite;
mod text;
mod triage;

#[cfg(feature = "host")]
pub use host::cli::run;
#[doc(hidden)]
pub use triage::causes;

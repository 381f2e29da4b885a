//! The standard Caffe sources that a fork has changed, compared with upstream.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Changes {
    /// For each layer type whose set-up code matches no upstream version, the changed source file.
    pub set_ups: FxHashMap<&'static str, PathBuf>,
    /// The source file of `Blob`, if its sizing code differs from upstream.
    pub blob: Option<PathBuf>,
    /// The layer types whose backward pass can compute a gradient for every bottom.
    pub with_every_gradient: FxHashSet<&'static str>,
}

//! The standard Caffe sources that a fork has changed, compared with upstream.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Changes {
    /// Maps each layer type whose `LayerSetUp` or `Reshape` code the fork has changed to the changed source file.
    pub set_ups: FxHashMap<&'static str, PathBuf>,
    /// The path of the fork's `Blob` source file, if the fork has changed the code that sets a blob's size.
    pub blob: Option<PathBuf>,
    /// The layer types whose backward pass can compute a gradient for every bottom.
    pub with_every_gradient: FxHashSet<&'static str>,
}

//! Where a tree's stock sources are no longer upstream's.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Changes {
    /// By layer type, a source in which its set-up is none of upstream's versions.
    pub set_ups: FxHashMap<&'static str, PathBuf>,
    /// The source of `Blob`, if it is sized otherwise than in upstream's.
    pub blob: Option<PathBuf>,
    /// The layer types whose backward pass refuses no bottom.
    pub with_every_gradient: FxHashSet<&'static str>,
}

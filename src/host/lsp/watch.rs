//! Polls the files that settings come from and the nets beside the open ones, since not every editor watches files for us.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::base::files::folder_of;
use crate::project::Project;
use crate::project::settings::Config;

/// When a file last changed, and its length.
type Stamp = (Option<SystemTime>, u64);

fn stamp_of(path: &Path) -> Option<Stamp> {
    let found = path.metadata().ok()?;
    Some((found.modified().ok(), found.len()))
}

/// Each file as it was when it was last read, or `None` if it was absent.
#[derive(Default)]
pub struct Watcher(BTreeMap<PathBuf, Option<Stamp>>);

impl Watcher {
    pub fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.0.entry(path).or_insert_with_key(|path| stamp_of(path));
        }
    }

    /// Every place where a configuration for the file could be.
    pub fn watch_configs_of(&mut self, file: &Path) {
        self.watch(
            file.ancestors()
                .skip(1)
                .map(|folder| folder.join(Config::NAME)),
        );
    }

    /// The file's folder, which changes when a file is added, and the first prototxt files in it.
    pub fn watch_neighbours_of(&mut self, project: &Project, identity: &Path) {
        const MOST: usize = 50;
        let folder = folder_of(identity);
        self.watch(project.prototxts_in(&folder).iter().take(MOST).cloned());
        self.watch([folder]);
    }

    /// Whether any has changed. If so, none is watched until it is read again.
    pub fn take_change(&mut self) -> bool {
        let has_changed = self.0.iter().any(|(path, stamp)| stamp_of(path) != *stamp);
        if has_changed {
            self.0.clear();
        }
        has_changed
    }
}

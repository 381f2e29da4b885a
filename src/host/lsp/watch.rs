//! Polls the configuration files and the nets next to the open files, since not every editor sends
//! file events.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::base::files::folder_of;
use crate::project::Project;
use crate::project::settings::Config;

/// A file's modification time and length.
type Stamp = (Option<SystemTime>, u64);

fn stamp_of(path: &Path) -> Option<Stamp> {
    let found = path.metadata().ok()?;
    Some((found.modified().ok(), found.len()))
}

/// The modification time and length of each watched file when it was last read, or `None` if the file did not exist.
#[derive(Default)]
pub struct Watcher(BTreeMap<PathBuf, Option<Stamp>>);

impl Watcher {
    pub fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.0.entry(path).or_insert_with_key(|path| stamp_of(path));
        }
    }

    /// Watches every path where a `caffelint.toml` for this file could be.
    pub fn watch_configs_of(&mut self, file: &Path) {
        self.watch(
            file.ancestors()
                .skip(1)
                .map(|folder| folder.join(Config::NAME)),
        );
    }

    /// Watches the file's folder, to notice new files, and the first 50 prototxt files in it.
    pub fn watch_neighbours_of(&mut self, project: &Project, identity: &Path) {
        const MOST: usize = 50;
        let folder = folder_of(identity);
        self.watch(project.prototxts_in(&folder).iter().take(MOST).cloned());
        self.watch([folder]);
    }

    /// Returns true if any watched file has changed. In that case the watch list is cleared, and
    /// files must be added again.
    pub fn take_change(&mut self) -> bool {
        let has_changed = self.0.iter().any(|(path, stamp)| stamp_of(path) != *stamp);
        if has_changed {
            self.0.clear();
        }
        has_changed
    }
}

//! Looks into folders at a bounded cost, since one beside a net may hold a million images.

use std::fs;
use std::path::{Path, PathBuf};

const MOST_IN_A_FOLDER: usize = 5000;
const MOST_IN_ALL: usize = 25_000;

/// What lies equally deep below a folder, sorted.
#[derive(Default)]
pub struct Level {
    pub folders: Vec<PathBuf>,
    /// Links count as files, so that no walk follows one.
    pub files: Vec<PathBuf>,
    /// A limit kept some of it out.
    pub is_cut_short: bool,
}

/// The first `depth` levels, the nearest first. Hidden names, overfull folders and the folders that `is_entered`
/// refuses are passed over.
pub fn levels_below(folder: &Path, depth: usize, is_entered: impl Fn(&Path) -> bool) -> Vec<Level> {
    let mut levels = Vec::new();
    let mut parents = vec![folder.to_owned()];
    let mut seen = 0;
    for _ in 0..depth {
        let mut level = Level::default();
        for parent in &parents {
            if seen < MOST_IN_ALL {
                seen += level.add_entries_of(parent);
            } else {
                level.is_cut_short = true;
            }
        }
        level.folders.sort();
        level.folders.retain(|folder| is_entered(folder));
        level.files.sort();
        parents.clone_from(&level.folders);
        levels.push(level);
    }
    levels
}

pub fn files_below(
    folder: &Path,
    depth: usize,
    is_entered: impl Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let levels = levels_below(folder, depth, is_entered);
    levels.into_iter().flat_map(|level| level.files).collect()
}

impl Level {
    /// Returns how many it looked at.
    fn add_entries_of(&mut self, folder: &Path) -> usize {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let entries: Vec<_> = entries.take(MOST_IN_A_FOLDER).collect();
        // A part of a folder would differ from one file system to the next.
        if entries.len() == MOST_IN_A_FOLDER {
            self.is_cut_short = true;
            return MOST_IN_A_FOLDER;
        }
        for entry in &entries {
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.folders.push(entry.path());
            } else {
                self.files.push(entry.path());
            }
        }
        entries.len()
    }
}

//! Looks into folders at a bounded cost, since one beside a net may hold a million images.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Files;

const MOST_IN_A_FOLDER: usize = 5000;
const MOST_IN_ALL: usize = 25_000;

/// What lies equally deep below a folder, sorted.
#[derive(Default)]
pub struct Level {
    pub folders: Vec<PathBuf>,
    /// Links count as files, so that no walk follows one.
    pub files: Vec<PathBuf>,
    /// Those of the files that are links.
    pub links: BTreeSet<PathBuf>,
    /// A limit kept some of it out.
    pub is_cut_short: bool,
}

/// The first `depth` levels, the nearest first. Hidden names, overfull folders and the folders that `is_entered`
/// refuses are passed over.
pub fn levels_below(
    files: &dyn Files,
    folder: &Path,
    depth: usize,
    is_entered: impl Fn(&Path) -> bool,
) -> Vec<Level> {
    let mut levels = Vec::new();
    let mut parents = vec![folder.to_owned()];
    let mut seen = 0;
    while levels.len() < depth && !parents.is_empty() {
        let mut level = Level::default();
        for parent in &parents {
            if seen < MOST_IN_ALL {
                seen += level.add_entries_of(files, parent);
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
    files: &dyn Files,
    folder: &Path,
    depth: usize,
    is_entered: impl Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let levels = levels_below(files, folder, depth, is_entered);
    levels.into_iter().flat_map(|level| level.files).collect()
}

/// Those of a folder's files and folders, for a suggestion.
pub fn names_in(files: &dyn Files, folder: &Path) -> Vec<String> {
    let listed = files.list(folder, MOST_IN_A_FOLDER).unwrap_or_default();
    let mut names: Vec<String> = listed
        .into_iter()
        .filter_map(|entry| entry.name.into_string().ok())
        .collect();
    names.sort();
    names
}

impl Level {
    /// Returns how many it looked at.
    fn add_entries_of(&mut self, files: &dyn Files, folder: &Path) -> usize {
        let entries = files.list(folder, MOST_IN_A_FOLDER).unwrap_or_default();
        // A part of a folder would differ from one file system to the next.
        if entries.len() == MOST_IN_A_FOLDER {
            self.is_cut_short = true;
            return MOST_IN_A_FOLDER;
        }
        for entry in &entries {
            if entry.name.as_encoded_bytes().starts_with(b".") {
                continue;
            }
            if entry.is_link {
                self.links.insert(folder.join(&entry.name));
            }
            if entry.is_folder {
                self.folders.push(folder.join(&entry.name));
            } else {
                self.files.push(folder.join(&entry.name));
            }
        }
        entries.len()
    }
}

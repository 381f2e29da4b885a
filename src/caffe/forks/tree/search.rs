//! How far a folder's project reaches, and where its Caffe lies. Neither depends on where we were started.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::SCHEMA;
use crate::base::files::{self, FileKind, Files};
use crate::base::memo::Memo;

/// How far below a folder a tree counts as beside its files.
const DEPTH: usize = 2;
/// A folder with more trees than this holds many projects, and is none itself.
const MOST_TREES: usize = 3;

#[derive(Clone)]
pub enum Place {
    /// The root of the tree that the folder lies in.
    Inside(PathBuf),
    /// The roots of the nearest trees.
    Beside(Vec<PathBuf>),
    /// No tree, but a few layers' sources may lie below this folder.
    Loose(PathBuf),
    Nowhere,
}

#[derive(Clone)]
pub struct Found {
    pub place: Place,
    /// An overfull folder may hide a tree.
    pub is_cut_short: bool,
}

#[derive(Clone, Default)]
struct TreesBelow {
    /// Their roots, at each depth below a folder.
    levels: Vec<Vec<PathBuf>>,
    is_cut_short: bool,
}

#[derive(Default)]
pub struct Search {
    common_folders: OnceLock<Vec<PathBuf>>,
    places: Memo<PathBuf, Found>,
    trees_below: Memo<PathBuf, TreesBelow>,
}

impl Search {
    /// `folder` is an identity, here and below.
    pub fn place_of(&self, files: &dyn Files, folder: &Path) -> Found {
        self.places.get(&folder.to_owned(), || {
            let above = self.folders_above(files, folder);
            match above.iter().find(|above| is_tree(files, above)) {
                Some(root) => Found {
                    place: Place::Inside(root.to_path_buf()),
                    is_cut_short: false,
                },
                None => self.find_beside(files, &above),
            }
        })
    }

    /// Its repository's root. Outside one, the highest folder that does not hold many projects.
    pub fn project_root<'f>(&self, files: &dyn Files, folder: &'f Path) -> &'f Path {
        let above = self.folders_above(files, folder);
        match above.last() {
            Some(root) if is_repository(files, root) => root,
            _ => {
                let is_one_project = |above: &&Path| {
                    let below = self.trees_below(files, above);
                    !below.are_many() && !below.is_cut_short
                };
                above
                    .into_iter()
                    .take_while(is_one_project)
                    .last()
                    .unwrap_or(folder)
            }
        }
    }

    /// Whether it holds everyone's projects, or lies above such a folder.
    pub fn is_common(&self, files: &dyn Files, folder: &Path) -> bool {
        let common = self.common_folders.get_or_init(|| files.common_folders());
        common.iter().any(|common| common.starts_with(folder))
    }

    /// From the folder itself up to its repository's root, or to just below a common folder.
    fn folders_above<'f>(&self, files: &dyn Files, folder: &'f Path) -> Vec<&'f Path> {
        let is_own = |above: &&Path| !self.is_common(files, above);
        let mut above: Vec<&Path> = folder.ancestors().take_while(is_own).collect();
        if let Some(root) = above.iter().position(|above| is_repository(files, above)) {
            above.truncate(root + 1);
        }
        above
    }

    fn find_beside(&self, files: &dyn Files, above: &[&Path]) -> Found {
        let mut found = Found {
            place: Place::Nowhere,
            is_cut_short: false,
        };
        for folder in above {
            let below = self.trees_below(files, folder);
            if below.are_many() {
                break;
            }
            if let Some(nearest) = below.levels.into_iter().find(|roots| !roots.is_empty()) {
                return Found {
                    place: Place::Beside(nearest),
                    is_cut_short: false,
                };
            }
            found.place = Place::Loose(folder.to_path_buf());
            found.is_cut_short |= below.is_cut_short;
        }
        found
    }

    fn trees_below(&self, files: &dyn Files, folder: &Path) -> TreesBelow {
        self.trees_below
            .get(&folder.to_owned(), || trees_below(files, folder))
    }
}

impl TreesBelow {
    fn are_many(&self) -> bool {
        self.levels.iter().flatten().count() > MOST_TREES
    }
}

fn trees_below(files: &dyn Files, folder: &Path) -> TreesBelow {
    // Few folders are trees, so that is asked first.
    let is_own_tree = |inner: &PathBuf| {
        let mut on_the_way = inner.ancestors().take_while(|above| *above != folder);
        is_tree(files, inner) && !on_the_way.any(|above| is_another_repository(files, above))
    };
    let mut trees = TreesBelow::default();
    for mut level in files::levels_below(files, folder, DEPTH, |_| true) {
        level.folders.retain(is_own_tree);
        trees.levels.push(level.folders);
        trees.is_cut_short |= level.is_cut_short;
    }
    trees
}

fn is_tree(files: &dyn Files, folder: &Path) -> bool {
    files.kind(&folder.join(SCHEMA)).is_ok()
}

fn is_repository(files: &dyn Files, folder: &Path) -> bool {
    let has = |name| files.kind(&folder.join(name)).is_ok();
    has(".git") || has(".gitmodules")
}

/// A submodule is part of the repository that lists it. Its `.git` is a file, where a clone's is a folder.
pub fn is_another_repository(files: &dyn Files, folder: &Path) -> bool {
    let has_submodules = |above: &Path| files.kind(&above.join(".gitmodules")).is_ok();
    match files.kind(&folder.join(".git")) {
        Ok(FileKind::Folder) => true,
        Err(_) if !has_submodules(folder) => false,
        _ => !folder.ancestors().skip(1).any(has_submodules),
    }
}

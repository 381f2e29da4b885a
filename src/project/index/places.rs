//! Finds a folder's project root and its Caffe source tree. Neither result depends on the working folder.
//!
//! This search also enters folders that git ignores, because users often keep their Caffe source tree in one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folder::{FileRole, is_dotted};
use crate::base::files::{FileKind, Files};
use crate::caffe::forks::{SCHEMA, SourceListing};
use crate::project::Project;

/// A folder with more Caffe source trees or repositories than this is treated as a collection of projects, not as one project.
const MOST_OF_ONE_PROJECT: usize = 3;

#[derive(Clone)]
pub enum Place {
    /// The folder is inside a Caffe source tree. Holds the root of that tree.
    Inside(PathBuf),
    /// The folder is near one or more Caffe source trees. Holds the roots of the nearest ones.
    Beside(Vec<PathBuf>),
    /// No Caffe source tree was found. Holds the folder in which to search for the C++ files of custom layers.
    Loose(PathBuf),
    Nowhere,
}

#[derive(Clone)]
pub struct Found {
    pub place: Place,
    /// True if a folder was too large to list completely, so the search might have missed a Caffe source tree.
    pub is_cut_short: bool,
}

/// Whether a folder is the root of a Caffe source tree or of a repository. This is cached, because every subfolder needs it.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    is_tree: bool,
    is_repository: bool,
}

/// The Caffe source trees and repositories that are one or two levels below a folder.
#[derive(Default)]
pub(super) struct Below {
    /// The roots of the Caffe source trees: first those one level below the folder, then those two levels below.
    trees: [Vec<PathBuf>; 2],
    repositories: usize,
    is_cut_short: bool,
}

impl Below {
    fn has_many_trees(&self) -> bool {
        self.trees.iter().flatten().count() > MOST_OF_ONE_PROJECT
    }
}

/// In these methods, each `folder` argument must be a canonical path.
impl Project<'_> {
    pub(in crate::project) fn place_of(&self, folder: &Path) -> Found {
        self.index.places.get(&folder.to_owned(), || {
            let above = self.folders_above(folder);
            match above.iter().find(|above| self.marks(above).is_tree) {
                Some(root) => Found {
                    place: Place::Inside(root.to_path_buf()),
                    is_cut_short: false,
                },
                None => self.find_beside(&above),
            }
        })
    }

    /// Returns the root of the folder's repository. Outside a repository, returns the highest ancestor that does not
    /// hold many projects. Returns `None` for a general-purpose folder, such as the home folder.
    pub(in crate::project) fn project_root<'f>(&self, folder: &'f Path) -> Option<&'f Path> {
        let above = self.folders_above(folder);
        let highest = *above.last()?;
        if self.marks(highest).is_repository {
            return Some(highest);
        }
        let is_one_project = |above: &&Path| {
            let below = self.below(above);
            !below.has_many_trees() && below.repositories <= MOST_OF_ONE_PROJECT
        };
        Some(
            above
                .into_iter()
                .take_while(is_one_project)
                .last()
                .unwrap_or(folder),
        )
    }

    /// Returns the folder and its ancestors, up to the repository root. Stops below a general-purpose folder, such as
    /// the home folder.
    fn folders_above<'f>(&self, folder: &'f Path) -> Vec<&'f Path> {
        let common = self
            .index
            .common_folders
            .get_or_init(|| self.files.common_folders());
        let is_own = |above: &&Path| !common.iter().any(|common| common.starts_with(above));
        let mut above: Vec<&Path> = folder.ancestors().take_while(is_own).collect();
        if let Some(root) = above
            .iter()
            .position(|above| self.marks(above).is_repository)
        {
            above.truncate(root + 1);
        }
        above
    }

    fn find_beside(&self, above: &[&Path]) -> Found {
        let mut found = Found {
            place: Place::Nowhere,
            is_cut_short: false,
        };
        for folder in above {
            let below = self.below(folder);
            if below.has_many_trees() {
                break;
            }
            if let Some(nearest) = below.trees.iter().find(|roots| !roots.is_empty()) {
                return Found {
                    place: Place::Beside(nearest.clone()),
                    is_cut_short: false,
                };
            }
            found.place = Place::Loose(folder.to_path_buf());
            found.is_cut_short |= below.is_cut_short;
        }
        found
    }

    fn below(&self, path: &Path) -> Arc<Below> {
        self.index.surroundings.get(&path.to_owned(), || {
            let folder = self.folder(path);
            let mut below = Below {
                is_cut_short: folder.is_cut_short(),
                ..Below::default()
            };
            for child in folder.subfolders.iter().filter(|child| !is_dotted(child)) {
                let inner = self.folder(child);
                if inner.has_git_files && self.is_another_repository(child) {
                    below.repositories += 1;
                    continue;
                }
                below.is_cut_short |= inner.is_cut_short();
                below.trees[0].extend(self.is_tree(child).then(|| child.clone()));
                // For speed, test `is_tree` first: few folders are Caffe source trees, so `is_another_repository` rarely runs.
                let is_own_tree = |root: &&PathBuf| {
                    !is_dotted(root) && self.is_tree(root) && !self.is_another_repository(root)
                };
                below.trees[1].extend(inner.subfolders.iter().filter(is_own_tree).cloned());
            }
            Arc::new(below)
        })
    }

    fn has(&self, folder: &Path, name: &str) -> bool {
        self.files.kind(&folder.join(name)).is_ok()
    }

    fn is_tree(&self, folder: &Path) -> bool {
        self.has(folder, SCHEMA)
    }

    fn marks(&self, folder: &Path) -> Marks {
        self.index.marks.get(&folder.to_owned(), || Marks {
            is_tree: self.is_tree(folder),
            is_repository: self.has(folder, ".git") || self.has(folder, ".gitmodules"),
        })
    }

    /// Whether the folder is a separate repository. A submodule counts as part of its parent repository. A submodule's
    /// `.git` is a file, and a clone's `.git` is a folder.
    pub(super) fn is_another_repository(&self, folder: &Path) -> bool {
        let has_submodules = |above: &Path| self.has(above, ".gitmodules");
        match self.files.kind(&folder.join(".git")) {
            Ok(FileKind::Folder) => true,
            Err(_) if !has_submodules(folder) => false,
            _ => !folder.ancestors().skip(1).any(has_submodules),
        }
    }
}

impl SourceListing for Project<'_> {
    fn files(&self) -> &dyn Files {
        self.files
    }

    fn sources_below(
        &self,
        folder: &Path,
        depth: usize,
        is_entered: &dyn Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let mut sources = Vec::new();
        let mut level = vec![folder.to_owned()];
        for levels_left in (0..depth).rev() {
            for path in std::mem::take(&mut level) {
                let folder = self.folder(&path);
                let files = folder
                    .files
                    .iter()
                    .filter(|file| file.role == FileRole::Source && !is_dotted(&file.path));
                sources.extend(files.map(|file| file.path.clone()));
                let is_wanted = |inner: &&PathBuf| {
                    levels_left > 0
                        && !is_dotted(inner)
                        && is_entered(inner)
                        && !self.is_another_repository(inner)
                };
                level.extend(folder.subfolders.iter().filter(is_wanted).cloned());
            }
        }
        sources
    }
}

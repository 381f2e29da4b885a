//! How far a folder's project reaches, and where its Caffe lies. Neither depends on the working folder.
//!
//! Ignore rules do not apply here: a Caffe that git ignores is still the one that runs the net.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folder::{FileRole, is_dotted};
use crate::base::files::{FileKind, Files};
use crate::caffe::forks::{SCHEMA, SourceListing};
use crate::project::Project;

/// A folder with more trees or repositories than this holds many projects, and is not a project itself.
const MOST_OF_ONE_PROJECT: usize = 3;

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
    /// A folder was too large to list, and may hide a tree.
    pub is_cut_short: bool,
}

/// What a folder is. Every folder below it asks, so the answer is kept.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    is_tree: bool,
    is_repository: bool,
}

/// What lies one and two levels below a folder.
#[derive(Default)]
pub(super) struct Below {
    /// The roots of the Caffe trees on each of the two levels.
    trees: [Vec<PathBuf>; 2],
    repositories: usize,
    is_cut_short: bool,
}

impl Below {
    fn has_many_trees(&self) -> bool {
        self.trees.iter().flatten().count() > MOST_OF_ONE_PROJECT
    }
}

/// Each `folder` is an identity.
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

    /// The root of its repository. Outside one, the highest folder that does not hold many projects. `None` for a
    /// folder that holds everyone's projects, such as the home folder.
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

    /// From the folder itself up to its repository's root, or to just below a folder of everyone's projects.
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
                // Few folders are trees, so that is asked first.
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

    /// A submodule is part of the repository that lists it. Its `.git` is a file, and a clone's `.git` is a folder.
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

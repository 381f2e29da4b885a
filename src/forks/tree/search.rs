//! Where the Caffe of a folder's files lies. The search never leaves their repository.

use std::env;
use std::path::{Path, PathBuf};

use super::SCHEMA;
use super::memo::Memo;
use crate::disk::{self, Entry, Files};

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

pub struct Search {
    working_folder: PathBuf,
    /// Those that the user gave, or that the editor has open.
    named_folders: Vec<PathBuf>,
    /// Those that hold everyone's projects: the home folder and the temporary ones.
    common_folders: Vec<PathBuf>,
    places: Memo<PathBuf, Found>,
    trees_below: Memo<PathBuf, TreesBelow>,
}

impl Search {
    pub fn new(files: &dyn Files) -> Self {
        let mut common_folders = Vec::new();
        for folder in [env::temp_dir(), "/tmp".into()]
            .into_iter()
            .chain(env::home_dir())
        {
            common_folders.push(files.identity(&folder));
            common_folders.push(folder);
        }
        Self {
            working_folder: env::current_dir().unwrap_or_default(),
            named_folders: Vec::new(),
            common_folders,
            places: Memo::default(),
            trees_below: Memo::default(),
        }
    }

    pub fn name_folder(&mut self, folder: &Path) {
        self.named_folders.push(disk::absolute(folder));
    }

    /// From the working folder if it lies there, so that messages stay short.
    pub fn shortened(&self, path: &Path) -> PathBuf {
        disk::tidied(path.strip_prefix(&self.working_folder).unwrap_or(path))
    }

    pub fn place_of(&self, files: &dyn Files, file: &Path) -> Found {
        let folder = disk::tidied(file.parent().unwrap_or(file));
        self.places
            .get(&folder, || self.find(files, &disk::absolute(&folder)))
    }

    fn find(&self, files: &dyn Files, folder: &Path) -> Found {
        let mut above: Vec<&Path> = folder
            .ancestors()
            .take_while(|above| !self.is_common(above))
            .collect();
        let repository = above.iter().position(|above| is_repository(files, above));
        if let Some(root) = repository {
            above.truncate(root + 1);
        }
        if let Some(root) = above.iter().find(|above| is_tree(files, above)) {
            return Found {
                place: Place::Inside(root.to_path_buf()),
                is_cut_short: false,
            };
        }
        if repository.is_none() {
            let given = above.iter().position(|above| self.is_given(above));
            above.truncate(given.unwrap_or(0) + 1);
        }
        self.find_beside(files, &above)
    }

    /// `above` runs from the file's folder to its repository's root.
    fn find_beside(&self, files: &dyn Files, above: &[&Path]) -> Found {
        let mut found = Found {
            place: Place::Nowhere,
            is_cut_short: false,
        };
        for folder in above.iter().map(|folder| folder.to_path_buf()) {
            let below = self
                .trees_below
                .get(&folder, || trees_below(files, &folder));
            if below.levels.iter().flatten().count() > MOST_TREES {
                break;
            }
            if let Some(nearest) = below.levels.into_iter().find(|roots| !roots.is_empty()) {
                return Found {
                    place: Place::Beside(nearest),
                    is_cut_short: false,
                };
            }
            found.place = Place::Loose(folder);
            found.is_cut_short |= below.is_cut_short;
        }
        found
    }

    fn is_common(&self, folder: &Path) -> bool {
        let mut common = self.common_folders.iter();
        common.any(|common| common.starts_with(folder))
    }

    fn is_given(&self, folder: &Path) -> bool {
        folder == self.working_folder || self.named_folders.iter().any(|named| named == folder)
    }
}

fn trees_below(files: &dyn Files, folder: &Path) -> TreesBelow {
    let mut trees = TreesBelow::default();
    for mut level in disk::levels_below(folder, DEPTH, |inner| !is_another_repository(files, inner))
    {
        level.folders.retain(|inner| is_tree(files, inner));
        trees.levels.push(level.folders);
        trees.is_cut_short |= level.is_cut_short;
    }
    trees
}

fn is_tree(files: &dyn Files, folder: &Path) -> bool {
    files.entry(&folder.join(SCHEMA)).is_ok()
}

fn is_repository(files: &dyn Files, folder: &Path) -> bool {
    let has = |name| files.entry(&folder.join(name)).is_ok();
    has(".git") || has(".gitmodules")
}

/// A submodule is part of the repository that lists it. Its `.git` is a file, where a clone's is a folder.
pub fn is_another_repository(files: &dyn Files, folder: &Path) -> bool {
    let has_submodules = |above: &Path| files.entry(&above.join(".gitmodules")).is_ok();
    match files.entry(&folder.join(".git")) {
        Ok(Entry::Folder) => true,
        Err(_) if !has_submodules(folder) => false,
        _ => !folder.ancestors().skip(1).any(has_submodules),
    }
}

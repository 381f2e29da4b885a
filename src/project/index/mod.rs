//! The index of a project's relevant files. Every search for models, scripts or a Caffe tree uses this index.
//!
//! Each folder is listed once, when a search first reaches it. Irrelevant files, such as images and snapshots, are not
//! stored, so they cannot affect a result. A run has one index. The language server keeps its index between edits.

mod deleted;
mod folder;
mod ignore_rules;
mod places;
mod walk;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use folder::{FileRole, IndexedFile};
pub use places::Place;
pub use walk::{Listing, Scope};

use super::Project;
use super::find::Learned;
use super::settings::Config;
use crate::base::files::FileKind;
use crate::base::memo::Memo;
use crate::caffe::forks::Trees;
use folder::Folder;

/// Caches of what is known about the project's files. All paths in the keys are canonical paths.
#[derive(Default)]
pub struct Index {
    folders: Memo<PathBuf, Arc<Folder>>,
    /// The files that git tracks, by repository.
    tracked: Memo<PathBuf, Arc<BTreeSet<PathBuf>>>,
    /// The files that the next commit deletes, by repository.
    deleted: Memo<PathBuf, Arc<BTreeSet<PathBuf>>>,
    listings: Memo<Scope, Arc<Listing>>,
    common_folders: OnceLock<Vec<PathBuf>>,
    marks: Memo<PathBuf, places::Marks>,
    places: Memo<PathBuf, places::Found>,
    surroundings: Memo<PathBuf, Arc<places::Below>>,
    pub(super) trees: Trees,
    /// The cached results of the search for models.
    pub(super) learned: Learned,
}

impl Index {
    /// Clears the cached data that depends on a file or folder that was written, created or deleted. The listings of
    /// unrelated folders are kept.
    fn forget(&self, identity: &Path) {
        self.folders
            .forget_if(|folder| folder.starts_with(identity) || identity.starts_with(folder));
        self.tracked.forget_if(|_| true);
        self.deleted.forget_if(|_| true);
        self.listings.forget_if(|_| true);
        self.marks.forget_if(|_| true);
        self.places.forget_if(|_| true);
        self.surroundings.forget_if(|_| true);
        self.learned.forget(identity);
    }
}

impl Project<'_> {
    /// Updates the index after a file or folder has changed. Returns false if the change cannot affect any result.
    pub fn note_change(&self, path: &Path) -> bool {
        let identity = self.identity(path);
        let name = identity.file_name().unwrap_or_default();
        let index = &self.index;
        let is_folder = || {
            index.folders.has(&identity)
                || self
                    .files
                    .kind(&identity)
                    .is_ok_and(|kind| kind == FileKind::Folder)
        };
        let role = self.role_of(&identity);
        if name == Config::NAME
            || ignore_rules::FILES
                .iter()
                .any(|file| identity.ends_with(file))
        {
            index.forget(identity.parent().unwrap_or(&identity));
        } else if identity.iter().any(|step| step == ".git") {
            return false;
        } else if role == Some(FileRole::Source) || name == "caffe.proto" || is_folder() {
            index.trees.forget_all();
            index.forget(&identity);
        } else if role.is_some() {
            index.forget(&identity);
        } else {
            return false;
        }
        true
    }
}

//! The first step of a run: from the files that were asked for to their models.
//!
//! Every link is looked for from both of its ends, and by identities, so that any file of a model leads to the same one.

mod lent_sizes;
mod net_path;
mod outline;
mod pairing;
mod solvers;
mod walk;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::{FxHashMap, FxHashSet};

pub use lent_sizes::LentSize;
pub use net_path::Misdirected;
pub use outline::Outlines;
pub use pairing::Unpaired;

use super::caffe::ReadFile;
use super::settings::Settings;
use super::{ModelSet, Project};
use crate::base::files::{self, Files, Locator, folder_of};
use crate::base::memo::{Memo, locked};
use crate::base::panics::contained;
use crate::base::source::Source;
use crate::base::workers;
use crate::caffe::forks::is_another_repository;
use pairing::Pairs;
use solvers::SolverIndex;

/// So many files of one folder are held in memory at a time.
const BATCH: usize = 500;

/// A file that was asked for.
#[derive(Clone)]
pub struct Input {
    pub path: PathBuf,
    /// The user gave its path, and not just a folder above it.
    pub is_named: bool,
}

/// Why a file could not be read as a prototxt.
#[derive(Clone)]
pub enum ReadError {
    Unreadable {
        path: PathBuf,
        reason: String,
    },
    /// It is beyond a limit, or its settings are faulty.
    Refused(String),
}

impl From<ReadError> for String {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Unreadable { path, reason } => {
                format!("cannot read {}: {reason}", path.display())
            }
            ReadError::Refused(message) => message,
        }
    }
}

/// All of its maps go by identity.
pub struct Finder<'p> {
    project: &'p Project<'p>,
    inputs: FxHashMap<PathBuf, Input>,
    /// The user gives full paths, so other files are named in full too.
    shows_full_paths: bool,
    sources: Memo<PathBuf, Result<Arc<Source>, ReadError>>,
    files: Memo<PathBuf, Result<Arc<ReadFile>, ReadError>>,
    /// By folder, and by how deep below it solvers are looked for.
    solver_indexes: Memo<(PathBuf, usize), Arc<SolverIndex>>,
    indexes_by_net: Memo<PathBuf, Vec<Arc<SolverIndex>>>,
    named_solvers: Memo<(), Arc<SolverIndex>>,
    /// What each file names, if it is a solver.
    links: Memo<PathBuf, Arc<[solvers::Link]>>,
    pairs: Memo<PathBuf, Arc<Pairs>>,
    /// The files of the sets that have been handed out.
    taken: Mutex<FxHashSet<PathBuf>>,
}

impl<'p> Finder<'p> {
    pub fn new(project: &'p Project<'p>, inputs: &[Input]) -> Self {
        let mut by_identity: FxHashMap<PathBuf, Input> = FxHashMap::default();
        for input in inputs {
            let known = by_identity
                .entry(project.identity(&input.path))
                .or_insert_with(|| input.clone());
            known.is_named |= input.is_named;
        }
        Self {
            project,
            inputs: by_identity,
            shows_full_paths: inputs.iter().any(|input| input.path.has_root()),
            sources: Memo::default(),
            files: Memo::default(),
            solver_indexes: Memo::default(),
            indexes_by_net: Memo::default(),
            named_solvers: Memo::default(),
            links: Memo::default(),
            pairs: Memo::default(),
            taken: Mutex::default(),
        }
    }

    /// For one named file whose text is given. Returns its identity too.
    pub(super) fn for_text(project: &'p Project<'p>, source: Arc<Source>) -> (Self, PathBuf) {
        let identity = project.identity(&source.path);
        let finder = Self::new(
            project,
            &[Input {
                path: source.path.clone(),
                is_named: true,
            }],
        );
        let _ = finder.sources.get(&identity, || Ok(source));
        (finder, identity)
    }

    /// The inputs, in batches that lie in one folder each, since those share their neighbours.
    pub fn batches(&self) -> Vec<Vec<&Path>> {
        let mut folders: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
        for identity in self.inputs.keys() {
            folders
                .entry(identity.parent().unwrap_or(identity))
                .or_default()
                .push(identity);
        }
        let mut batches = Vec::new();
        for mut folder in folders.into_values() {
            folder.sort();
            batches.extend(folder.chunks(BATCH).map(<[_]>::to_vec));
        }
        batches
    }

    /// Parses a batch on all threads.
    pub fn read_ahead(&self, batch: &[&Path]) {
        workers::map(self.project.workers, batch, |identity| {
            drop(self.file(identity))
        });
    }

    /// `None` if the input's set has been handed out already.
    pub fn take_set(&self, identity: &Path) -> Result<Option<ModelSet<'p>>, String> {
        if locked(&self.taken).contains(identity) {
            return Ok(None);
        }
        let set = self.set_around(identity)?;
        let mut taken = locked(&self.taken);
        let is_new = !taken.contains(identity);
        taken.extend(set.files.iter().map(|file| file.identity().to_owned()));
        Ok(is_new.then_some(set))
    }

    /// Lets go of texts that no later batch is likely to need.
    pub fn release<'i>(&self, identities: impl IntoIterator<Item = &'i Path>) {
        for identity in identities.into_iter().map(Path::to_owned) {
            self.sources.forget(&identity);
            self.files.forget(&identity);
        }
    }

    /// The name that messages give a file.
    pub fn shown_path(&self, identity: &Path) -> PathBuf {
        match self.inputs.get(identity) {
            Some(input) => input.path.clone(),
            None if self.shows_full_paths => files::tidied(identity),
            None => files::shown_from(self.project.files.working_folder(), identity),
        }
    }

    fn source(&self, identity: &Path) -> Result<Arc<Source>, ReadError> {
        self.sources.get(&identity.to_owned(), || {
            let path = self.shown_path(identity);
            match self.project.files.bytes(identity) {
                Ok(bytes) => Ok(Arc::new(Source::new(path, bytes))),
                Err(error) => Err(ReadError::Unreadable {
                    path,
                    reason: files::reason(&error),
                }),
            }
        })
    }

    fn file(&self, identity: &Path) -> Result<Arc<ReadFile>, ReadError> {
        self.files.get(&identity.to_owned(), || {
            let is_named = self
                .inputs
                .get(identity)
                .is_some_and(|input| input.is_named);
            let source = self.source(identity)?;
            let read = contained(&source.path, || {
                self.project
                    .read_file(source.clone(), identity, is_named, None)
            });
            read.and_then(|read| read)
                .map(Arc::new)
                .map_err(ReadError::Refused)
        })
    }

    /// The prototxt files at most `depth` levels below a folder, and whether a limit may hide some.
    fn prototxts_below(&self, folder: &Path, depth: usize) -> (Vec<PathBuf>, bool) {
        let project = self.project;
        let ignored = if depth > 1 {
            ignored_in(project.files, folder)
        } else {
            Gitignore::empty()
        };
        let is_entered = |inner: &Path| {
            let is_ignored =
                || inner.parent() == Some(folder) && ignored.matched(inner, true).is_ignore();
            depth > 1 && !is_ignored() && !is_another_repository(project.files, inner)
        };
        let levels = files::levels_below(project.files, folder, depth, is_entered);
        let is_cut_short = levels.iter().any(|level| level.is_cut_short);
        let mut paths = Vec::new();
        for level in levels {
            let links = level.links.iter().filter(|path| project.is_prototxt(path));
            paths.extend(links.map(|link| project.identity(link)));
            paths.extend(
                level
                    .files
                    .into_iter()
                    .filter(|path| project.is_prototxt(path) && !level.links.contains(path)),
            );
        }
        paths.sort();
        paths.dedup();
        (paths, is_cut_short)
    }

    /// Only a user who asks for a solver says by their working folder where it is started.
    fn locator_of(&self, solver: &Path, settings: &Settings) -> Locator<'p> {
        let locator = self.project.locator(settings, &[solver]);
        if self.inputs.contains_key(solver) {
            locator
        } else {
            locator.regardless_of_working_folder(solver)
        }
    }

    fn pairs_beside(&self, identity: &Path) -> Arc<Pairs> {
        let folder = folder_of(identity);
        self.pairs.get(&folder, || Arc::new(self.pairs_in(&folder)))
    }
}

/// The rules of a folder's `.gitignore`. They count only for its own subfolders, such as `build`, since Caffe's lists
/// `models/*` and people commit there all the same.
fn ignored_in(files: &dyn Files, folder: &Path) -> Gitignore {
    let mut rules = GitignoreBuilder::new(folder);
    for line in
        String::from_utf8_lossy(&files.bytes(&folder.join(".gitignore")).unwrap_or_default())
            .lines()
    {
        // Git passes over a line that is no pattern, too.
        let _ = rules.add_line(None, line);
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

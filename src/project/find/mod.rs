//! The first step of a run: finds the solvers and nets that are related to the files that the user wants to check.
//!
//! Each link, such as from a solver to its net, is followed in both directions. So the result is the same from any starting file.

mod launches;
mod lent_sizes;
mod net_path;
mod outline;
mod pairing;
mod solvers;
mod walk;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

pub use launches::Launch;
pub use lent_sizes::LentSize;
pub use net_path::Misdirected;
pub use pairing::Unpaired;

use super::caffe::ReadFile;
use super::index::Scope;
use super::settings::Settings;
use super::{ModelSet, Project};
use crate::base::files::{self, Locator, folder_of};
use crate::base::memo::{Memo, locked};
use crate::base::panics::contained;
use crate::base::source::Source;
use crate::base::workers;
use outline::Outlines;
use pairing::Pairs;
use solvers::Solvers;

/// The most files of one folder that are held in memory at a time.
const BATCH: usize = 500;

/// A file that the user asked to check.
#[derive(Clone)]
pub struct Input {
    pub path: PathBuf,
    /// True if the user gave the file's own path. False if the file was found in a folder that the user gave.
    pub is_named: bool,
}

/// Why a file could not be read as a prototxt.
#[derive(Clone)]
pub enum ReadError {
    Unreadable {
        path: PathBuf,
        reason: String,
    },
    /// The file exceeds a limit, or its settings are invalid.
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

/// Caches what the search has learned from files that the user did not ask to check. The project's index owns this cache, so
/// later searches can reuse it.
#[derive(Default)]
pub(super) struct Learned {
    solvers_by_folder: Memo<PathBuf, Arc<Solvers>>,
    solvers_by_scope: Memo<Scope, Arc<Solvers>>,
    launches: Memo<Scope, Arc<launches::Launches>>,
    outlines: Outlines,
}

impl Learned {
    /// Clears a changed file's cached data. Also clears all links from solvers to nets, because they depend on which files exist.
    pub fn forget(&self, identity: &Path) {
        self.solvers_by_folder.forget_if(|_| true);
        self.solvers_by_scope.forget_if(|_| true);
        self.launches.forget_if(|_| true);
        self.outlines.forget_below(identity);
    }
}

/// Finds the related solvers and nets of each input file. All maps in this struct are keyed by canonical path.
pub struct Finder<'p> {
    project: &'p Project<'p>,
    inputs: FxHashMap<PathBuf, Input>,
    /// True if the user gave absolute paths. Other files are then shown with absolute paths too.
    shows_full_paths: bool,
    sources: Memo<PathBuf, Result<Arc<Source>, ReadError>>,
    files: Memo<PathBuf, Result<Arc<ReadFile>, ReadError>>,
    /// The project root of each folder.
    project_roots: Memo<PathBuf, Option<PathBuf>>,
    solvers_near_net: Memo<PathBuf, Vec<Arc<Solvers>>>,
    asked_solvers: Memo<(), Arc<Solvers>>,
    /// The links from each solver to the nets that it names. Empty for other files.
    links: Memo<PathBuf, Arc<[solvers::Link]>>,
    /// Whether each file may be a deploy net, judged by a keyword search.
    deploy_like: Memo<PathBuf, bool>,
    pairs: Memo<PathBuf, Arc<Pairs>>,
    /// The files of all the sets that `take_set` has already returned.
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
            project_roots: Memo::default(),
            solvers_near_net: Memo::default(),
            asked_solvers: Memo::default(),
            links: Memo::default(),
            deploy_like: Memo::default(),
            pairs: Memo::default(),
            taken: Mutex::default(),
        }
    }

    /// Creates a finder for one file, using `source` as its text. Also returns the file's canonical path.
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

    /// Groups the inputs into batches by folder, because files in one folder need the same neighbouring files.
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

    /// Parses a batch of files in parallel and caches the results.
    pub fn read_ahead(&self, batch: &[&Path]) {
        workers::map(self.project.workers, batch, |identity| {
            drop(self.file(identity))
        });
    }

    /// Returns an input file's `ModelSet` (its related solvers and nets), or `None` if an earlier call has already returned that
    /// set.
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

    /// Removes these files from the cache, because later batches are unlikely to need them.
    pub fn release<'i>(&self, identities: impl IntoIterator<Item = &'i Path>) {
        for identity in identities.into_iter().map(Path::to_owned) {
            self.sources.forget(&identity);
            self.files.forget(&identity);
        }
    }

    /// Returns the path to show for a file in messages.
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

    /// Returns the folders in which to search for a file's related solvers and nets. Normally this is the file's whole project,
    /// except what git ignores.
    fn scopes_around(&self, file: &Path) -> Vec<Scope> {
        let project = self.project;
        let folder = folder_of(file);
        let find_root = || project.project_root(&folder).map(Path::to_owned);
        let Some(root) = self.project_roots.get(&folder, find_root) else {
            return Vec::new();
        };
        let whole = Scope {
            top: root,
            takes_ignored: false,
            is_asked: false,
        };
        let is_shown = project
            .listing(&whole)
            .prototxts(project)
            .binary_search_by(|path| path.as_path().cmp(file))
            .is_ok();
        // If git ignores the file, it probably ignores the related solvers and nets too, so also search the ignored folder.
        let part = folder
            .ancestors()
            .find(|above| above.parent() == Some(&whole.top));
        let ignored_part = part.filter(|_| !is_shown).map(|top| Scope {
            top: top.to_owned(),
            takes_ignored: true,
            is_asked: false,
        });
        [whole].into_iter().chain(ignored_part).collect()
    }

    /// Finds the file that a solver's `net` path refers to. Launch scripts are read only if the usual folders do not
    /// have it.
    fn locate_net(
        &self,
        locator: &Locator,
        solver: &Path,
        name: &str,
    ) -> Option<(PathBuf, Option<Misdirected>)> {
        let from_script = || {
            let folder = self
                .launch_of(solver)
                .filter(|_| !locator.is_rooted && !locator.is_remote(name))?
                .folder?;
            Some(folder.join(name))
                .filter(|path| !name.is_empty() && self.project.files.kind(path).is_ok())
        };
        match locator.find(name).or_else(from_script) {
            Some(path) => Some((path, None)),
            None => net_path::beside_the_solver(self.project.files, locator, solver, name),
        }
    }

    /// Returns the locator that resolves a solver's paths. It tries the working folder only if the user asked to check this
    /// solver.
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

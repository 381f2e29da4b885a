//! Finds how the project's scripts start each solver. caffelint reads the scripts for information and does not lint them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::Finder;
use crate::artifacts::script::{self, Run, Start};
use crate::base::files::{FileKind, Locator, folder_of, normalized};
use crate::base::source::decode;
use crate::project::index::{FileRole, Listing, Scope};

/// Longer scripts are skipped, because they are usually libraries or generated code.
const LONGEST_SCRIPT: u64 = 256 << 10;

/// How a solver is started, combined from all the scripts that run it.
#[derive(Clone, PartialEq)]
pub struct Launch {
    /// The canonical path of the first script that runs the solver in this way.
    pub script: PathBuf,
    /// The canonical path of the folder that Caffe is started in.
    pub folder: Option<PathBuf>,
    pub start: Start,
}

/// Keyed by the solver's canonical path.
pub(super) type Launches = FxHashMap<PathBuf, Launch>;

impl Launch {
    pub fn loads_weights(&self) -> bool {
        matches!(self.start, Start::Weights(_))
    }

    pub fn weights(&self) -> Option<&str> {
        match &self.start {
            Start::Weights(path) => path.as_deref(),
            _ => None,
        }
    }

    /// Combines this launch with another launch of the same solver.
    fn merge(&mut self, other: Self) {
        self.folder = self.folder.take().or(other.folder);
        let start = match (&self.start, &other.start) {
            (_, Start::Snapshot) | (Start::Weights(_), Start::Unknown) => return,
            (Start::Snapshot, _) | (Start::Unknown, Start::Weights(_)) => {
                self.script = other.script;
                other.start
            }
            (own, theirs) if own == theirs => return,
            (Start::Weights(_), Start::Weights(_)) => Start::Weights(None),
            _ => Start::Unknown,
        };
        self.start = start;
    }
}

impl Finder<'_> {
    /// Returns how scripts start the solver, or `None` if no known script runs it.
    pub(super) fn launch_of(&self, solver: &Path) -> Option<Launch> {
        let launch_in = |scope: Scope| {
            let read = || Arc::new(self.launches_in(&scope));
            self.project
                .index
                .learned
                .launches
                .get(&scope, read)
                .get(solver)
                .cloned()
        };
        self.scopes_around(solver).into_iter().find_map(launch_in)
    }

    fn launches_in(&self, scope: &Scope) -> Launches {
        let listing = self.project.listing(scope);
        let scripts = listing
            .files
            .iter()
            .filter(|file| file.role == FileRole::Script && !file.is_excluded && !file.is_link);
        let mut launches = Launches::default();
        for script in scripts.map(|file| &file.path) {
            for run in self.runs_in(script) {
                let named = self.solver_of(&run, script, &listing);
                let solvers = match (named, &run.start) {
                    (Some(named), _) => vec![named],
                    // The solver's path in the script has variables, so the match is uncertain. Accept it only if the script
                    // loads weights: a wrong match can then hide a note, but cannot add a false finding.
                    (None, Start::Weights(_)) => {
                        let all = listing.prototxts(self.project).iter();
                        all.filter(|path| fits_pattern(path, &run.solver))
                            .map(|path| (path.clone(), None))
                            .collect()
                    }
                    (None, _) => Vec::new(),
                };
                for (solver, folder) in solvers {
                    let launch = Launch {
                        script: script.clone(),
                        folder,
                        start: run.start.clone(),
                    };
                    launches
                        .entry(solver)
                        .and_modify(|known| known.merge(launch.clone()))
                        .or_insert(launch);
                }
            }
        }
        launches
    }

    fn runs_in(&self, script: &Path) -> Vec<Run> {
        let files = self.project.files;
        let Ok(FileKind::File {
            length: ..=LONGEST_SCRIPT,
        }) = files.kind(script)
        else {
            return Vec::new();
        };
        let bytes = files.bytes(script).unwrap_or_default();
        // "olver" matches both "solver" and "Solver". Most scripts have neither word, so they need no parsing.
        if memmem::find(&bytes, b"olver").is_none() {
            return Vec::new();
        }
        script::runs_in(script, &decode(&bytes))
    }

    /// Returns the canonical path of the solver that a script command runs, and the command's working folder if that is known.
    fn solver_of(
        &self,
        run: &Run,
        script: &Path,
        listing: &Listing,
    ) -> Option<(PathBuf, Option<PathBuf>)> {
        let project = self.project;
        let locator = Locator::new(project.files, None, &[script]);
        let is_file = |path: &Path| {
            !locator.is_remote(&path.to_string_lossy())
                && matches!(project.files.kind(path), Ok(FileKind::File { .. }))
        };
        let written = Path::new(&run.solver);
        // A script is run from its own folder or from a folder above it.
        let mut folders = script
            .ancestors()
            .skip(1)
            .map(|above| normalized(&above.join(&run.folder)));
        if let Some(folder) = folders.find(|folder| is_file(&folder.join(written))) {
            let solver = project.identity(&folder.join(written));
            return Some((solver, (!written.has_root()).then_some(folder)));
        }
        // The path is absolute on the author's machine, or starts with a variable, so compare only its end.
        let known_end = run
            .solver
            .rsplit('/')
            .take_while(|step| !step.contains(['$', '`']) && *step != "..");
        let known_end = Vec::from_iter(known_end.filter(|step| !matches!(*step, "" | ".")));
        let beside = folder_of(script).join(known_end.first()?);
        // Matching only the file name is unreliable for a solver in another folder. Allow it only if the script loads weights: a
        // wrong match can then hide a note, but cannot add a false finding.
        let shortest = if known_end.len() == 1 && matches!(run.start, Start::Weights(_)) {
            1
        } else {
            2
        };
        for length in (shortest..=known_end.len()).rev() {
            let end = PathBuf::from_iter(known_end[..length].iter().rev());
            let mut matching = listing
                .prototxts(project)
                .iter()
                .filter(|path| path.ends_with(&end));
            if let (Some(only), None) = (matching.next(), matching.next()) {
                return Some((only.clone(), None));
            }
        }
        is_file(&beside).then(|| (project.identity(&beside), None))
    }
}

/// Whether `path` ends with a pattern that has variables, such as `models/${NET}/solver.prototxt`. At least two
/// components of the pattern must have no variable.
fn fits_pattern(path: &Path, pattern: &str) -> bool {
    let has_variable = |step: &&str| step.contains('$');
    let steps = Vec::from_iter(
        pattern
            .split('/')
            .skip_while(|step| has_variable(step) || step.starts_with('.')),
    );
    let plain_steps = steps.iter().filter(|step| !has_variable(step)).count();
    let fits = |(step, name): (&&str, &OsStr)| match step.split_once('$') {
        Some((start, _)) => name.as_encoded_bytes().starts_with(start.as_bytes()),
        None => name == *step,
    };
    (2..steps.len()).contains(&plain_steps) && steps.iter().rev().zip(path.iter().rev()).all(fits)
}

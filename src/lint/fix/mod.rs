//! Applies fixes in memory, in repeated rounds, until no fix is left. Each fix is applied completely or not at all.

mod change;
mod replaced;
mod round;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

pub use change::{Change, Changes, edited};
pub use replaced::Replaced;

use super::{FileReport, located};
use crate::base::files::{Files, Overlay};
use crate::base::fix::FileEdits;
use round::Round;

/// The limit on rounds. A fix that overlaps another waits for the next round. Real files need only a few rounds.
const MOST_ROUNDS: usize = 250;

/// A group of files that must be written together or not at all, because some fixes edit several of them.
#[derive(Default)]
pub struct Transaction {
    pub changes: Changes,
    pub fixes: Vec<AppliedFix>,
}

pub struct AppliedFix {
    pub rule: &'static str,
    pub title: String,
    pub edits: Vec<(PathBuf, Replaced)>,
}

#[derive(Default)]
pub struct Settled {
    pub transactions: Vec<Transaction>,
    /// The fixes that were skipped because they edit a file that must not change, as (that file, fix title).
    pub refused: BTreeSet<(PathBuf, String)>,
    /// The files that were still changing after `MOST_ROUNDS` rounds.
    pub unfinished: Vec<PathBuf>,
}

impl Transaction {
    /// Returns the first file in which the fixes add a syntax error. This final check stops a buggy fix from being
    /// written.
    pub fn file_with_new_syntax_error(&self) -> Option<&Path> {
        let mut changes = self.changes.iter();
        let (path, _) = changes.find(|(_, change)| change.has_new_syntax_error())?;
        Some(path)
    }
}

/// Applies fixes until none is left. `reports` are the current reports for `files`. A fix is applied only if
/// `may_change` returns true for every file that it edits.
///
/// `lint` checks the edited files again. It must check at least the files whose canonical paths it is given, or all
/// files if it is given `None`.
pub fn settle(
    files: &Overlay,
    reports: &[FileReport],
    allows_unsafe: bool,
    may_change: impl Fn(&Path) -> bool,
    mut lint: impl FnMut(&Overlay, Option<&BTreeSet<PathBuf>>) -> Vec<FileReport>,
) -> Settled {
    let mut fixer = Fixer {
        saved: files,
        edited: files.clone(),
        allows_unsafe,
        may_change: &may_change,
        known_files: FxHashMap::default(),
        names: FxHashMap::default(),
        changes: Changes::new(),
        applied: Vec::new(),
        refused: BTreeSet::new(),
    };
    let mut changed = fixer.run_round(reports);
    let mut rounds = 1;
    while !changed.is_empty() && rounds < MOST_ROUNDS {
        let reports = lint(&fixer.edited, Some(&changed));
        changed = fixer.run_round(&reports);
        if changed.is_empty() {
            // A fix might have revealed an error in another file, so check all files once more.
            let reports = lint(&fixer.edited, None);
            changed = fixer.run_round(&reports);
        }
        rounds += 1;
    }
    let name = |identity: &PathBuf| fixer.names[identity].clone();
    Settled {
        unfinished: changed.iter().map(name).collect(),
        refused: fixer.refused,
        transactions: transactions(fixer.changes, fixer.applied),
    }
}

struct Fixer<'a> {
    saved: &'a Overlay,
    edited: Overlay,
    allows_unsafe: bool,
    may_change: &'a dyn Fn(&Path) -> bool,
    /// Maps each path to its file's canonical path, or to `None` if the file must not change.
    known_files: FxHashMap<PathBuf, Option<PathBuf>>,
    /// Maps each canonical path to the path that is used for that file in `changes`.
    names: FxHashMap<PathBuf, PathBuf>,
    changes: Changes,
    applied: Vec<AppliedFix>,
    refused: BTreeSet<(PathBuf, String)>,
}

impl Fixer<'_> {
    /// Applies every fix that does not overlap an earlier fix. Returns the canonical paths of the files that changed.
    fn run_round(&mut self, reports: &[FileReport]) -> BTreeSet<PathBuf> {
        let mut round = Round::default();
        let mut applied = Vec::new();
        self.refused.clear();
        for (source, found) in located(reports) {
            let Some(fix) = &found.finding.fix else {
                continue;
            };
            if !fix.safe && !self.allows_unsafe {
                continue;
            }
            let Some(parts) = self.identify(fix.by_file(source), &fix.title) else {
                continue;
            };
            // A UTF-16 file was decoded to UTF-8, so any fix would also change its encoding. Allow only the encoding
            // fix.
            let is_utf16 = parts.iter().any(|(_, part)| part.source.was_utf16);
            if is_utf16 && !std::ptr::eq(found.rule, super::rules::FILE_ENCODING) {
                continue;
            }
            if round.take(&parts) {
                let edits = parts.iter().flat_map(|(identity, part)| {
                    let replaced = part
                        .edits
                        .iter()
                        .map(|edit| Replaced::of(part.source, edit));
                    replaced.map(|replaced| (self.names[identity].clone(), replaced))
                });
                applied.push(AppliedFix {
                    rule: found.rule.name,
                    title: fix.title.clone(),
                    edits: edits.collect(),
                });
            }
        }
        let changed = self.record(round);
        let has_effect = |fix: &AppliedFix| {
            let mut paths = fix.edits.iter().map(|(path, _)| path);
            paths.any(|path| self.changes.contains_key(path))
        };
        if !changed.is_empty() {
            applied.retain(has_effect);
            self.applied.append(&mut applied);
        }
        changed
    }

    /// Pairs each part of a fix with the canonical path of its file. Returns `None` if one of the files must not
    /// change.
    fn identify<'r>(
        &mut self,
        parts: Vec<FileEdits<'r>>,
        title: &str,
    ) -> Option<Vec<(PathBuf, FileEdits<'r>)>> {
        let mut identified = Vec::new();
        for part in parts {
            let path = &part.source.path;
            let known = self.known_files.entry(path.clone());
            let look_up = || (self.may_change)(path).then(|| self.saved.identity(path));
            let Some(identity) = known.or_insert_with(look_up).clone() else {
                self.refused.insert((path.clone(), title.to_owned()));
                return None;
            };
            let name = self.names.entry(identity.clone());
            name.or_insert_with(|| path.clone());
            identified.push((identity, part));
        }
        Some(identified)
    }

    fn record(&mut self, round: Round) -> BTreeSet<PathBuf> {
        let mut changed = BTreeSet::new();
        for (identity, source, after) in round.into_texts() {
            if after == source.bytes[..] && !source.was_utf16 {
                continue;
            }
            let path = &self.names[&identity];
            let unchanged = || Change {
                before: if source.was_utf16 {
                    self.saved.bytes(path).unwrap_or_default()
                } else {
                    source.bytes.to_vec()
                },
                after: Vec::new(),
            };
            self.edited.set(path, after.clone());
            let change = self.changes.entry(path.clone()).or_insert_with(unchanged);
            change.after = after;
            changed.insert(identity);
        }
        changed
    }
}

/// Groups the changed files into transactions. Files that one fix edits go into the same transaction.
fn transactions(changes: Changes, fixes: Vec<AppliedFix>) -> Vec<Transaction> {
    let paths: Vec<PathBuf> = changes.keys().cloned().collect();
    let files_of = |fix: &AppliedFix| -> Vec<usize> {
        let index = |(path, _): &(PathBuf, Replaced)| paths.binary_search(path).ok();
        fix.edits.iter().filter_map(index).collect()
    };
    let mut groups = UnionFind::new(paths.len());
    for fix in &fixes {
        for pair in files_of(fix).windows(2) {
            groups.union(pair[0], pair[1]);
        }
    }
    let mut by_group: BTreeMap<usize, Transaction> = BTreeMap::new();
    for (index, (path, change)) in changes.into_iter().enumerate() {
        let transaction = by_group.entry(groups.find(index)).or_default();
        transaction.changes.insert(path, change);
    }
    for fix in fixes {
        if let Some(&first) = files_of(&fix).first() {
            by_group
                .entry(groups.find(first))
                .or_default()
                .fixes
                .push(fix);
        }
    }
    by_group.into_values().collect()
}

//! Applies fixes in memory, round after round, until there is none left. Each fix is applied whole or not at all.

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

/// Fixes that overlap wait for the next round. Real files settle in a few rounds.
const MOST_ROUNDS: usize = 250;

/// Files that must all be written or all be left alone, because fixes join them.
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
    /// The title of each fix that was not made, with the file that it may not change.
    pub refused: BTreeSet<(PathBuf, String)>,
    /// The files that were still changing when the rounds ran out.
    pub unfinished: Vec<PathBuf>,
}

impl Transaction {
    /// The last guard against a faulty fix.
    pub fn file_with_new_syntax_error(&self) -> Option<&Path> {
        let mut changes = self.changes.iter();
        let (path, _) = changes.find(|(_, change)| change.has_new_syntax_error())?;
        Some(path)
    }
}

/// `reports` are those of `files` as they are. A fix is made only if all of its files `may_change`.
///
/// `lint` checks the edited files again. It is given the identities of the files to look at, and may look at more.
/// For the last round it is given `None`, and must look at all.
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
            // A fix may have brought a fault in another file to light.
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
    /// For each path, its identity if the file may change.
    known_files: FxHashMap<PathBuf, Option<PathBuf>>,
    /// For each identity, the one path under which its changes are listed.
    names: FxHashMap<PathBuf, PathBuf>,
    changes: Changes,
    applied: Vec<AppliedFix>,
    refused: BTreeSet<(PathBuf, String)>,
}

impl Fixer<'_> {
    /// Makes every fix that touches no earlier one. Returns the identities of the files that changed.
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
            // A UTF-16 text has been decoded, so any other fix would change its encoding unasked.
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

    /// Pairs each part of a fix with the identity of its file. Returns `None` if one of the files may not change.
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

/// Groups the files that share a fix.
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

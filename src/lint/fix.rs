//! Applies fixes in memory, round after round, until there is none left.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Diagnostic, FileReport};
use crate::base::fault::FaultKind;
use crate::base::files::{Files, Overlay};
use crate::base::finding::{Edit, Finding};
use crate::base::source::{Source, Span};
use crate::text::syntax;

/// Fixes that overlap wait for the next round. Real files settle in a few.
const MOST_ROUNDS: usize = 250;

pub struct Change {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    pub fixes: usize,
    /// It was still changing when the rounds ran out.
    pub is_unfinished: bool,
}

impl Change {
    /// The last guard against a faulty fix.
    pub fn has_new_syntax_error(&self) -> bool {
        let before = syntax_faults(&self.before);
        syntax_faults(&self.after)
            .iter()
            .any(|(key, count)| before.get(key).is_none_or(|earlier| earlier < count))
    }
}

/// How many there are of each kind, with those that have a fix apart, so that fixing one does not excuse another.
fn syntax_faults(bytes: &[u8]) -> FxHashMap<(FaultKind, bool), usize> {
    let mut counts = FxHashMap::default();
    for fault in syntax::parse(&Source::new("", bytes.to_owned())).faults {
        *counts
            .entry((fault.kind, fault.finding.fix.is_some()))
            .or_default() += 1;
    }
    counts
}

pub type Changes = BTreeMap<PathBuf, Change>;

/// `reports` are those of `files` as they are. Only files that `may_change` are touched.
pub fn settle(
    files: &Overlay,
    reports: &[FileReport],
    allows_unsafe: bool,
    may_change: impl Fn(&Path) -> bool,
    lint: impl Fn(&Overlay) -> Vec<FileReport>,
) -> Changes {
    let mut edited = files.clone();
    let mut changes = Changes::new();
    let mut later_reports: Option<Vec<FileReport>> = None;
    for round in 1..=MOST_ROUNDS {
        let mut has_changed = false;
        let current = later_reports.as_deref().unwrap_or(reports).iter();
        let changeable: Vec<_> = current
            .filter(|report| may_change(&report.source.path))
            .collect();
        let mut due = edits_elsewhere(&changeable, allows_unsafe);
        // A solver that was not asked for still gets the iter_size that goes with its net's batch.
        let own = changeable
            .iter()
            .map(|report| (&report.source, &report.diagnostics[..]));
        let mut work: Vec<_> = own
            .map(|(source, diagnostics)| {
                (
                    source,
                    diagnostics,
                    due.remove(&*source.path).unwrap_or_default().1,
                )
            })
            .collect();
        work.extend(
            due.into_values()
                .filter_map(|(source, edits)| Some((source?, &[][..], edits))),
        );
        work.retain(|(source, ..)| may_change(&source.path));
        for (source, diagnostics, due) in work {
            let path = &source.path;
            let Some((after, fixes)) = one_round(source, diagnostics, &due, allows_unsafe) else {
                continue;
            };
            let original = || {
                if source.was_utf16 {
                    files.bytes(path).unwrap_or_default()
                } else {
                    source.bytes.to_vec()
                }
            };
            let change = changes.entry(path.clone()).or_insert_with(|| Change {
                before: original(),
                after: Vec::new(),
                fixes: 0,
                is_unfinished: false,
            });
            edited.set(path, after.clone());
            change.after = after;
            change.fixes += fixes;
            change.is_unfinished = round == MOST_ROUNDS;
            has_changed = true;
        }
        if !has_changed {
            break;
        }
        later_reports = Some(lint(&edited));
    }
    changes
}

type Due<'r> = FxHashMap<&'r Path, (Option<&'r Arc<Source>>, Vec<&'r Edit>)>;

/// What this round's fixes ask of other files.
fn edits_elsewhere<'r>(reports: &[&'r FileReport], allows_unsafe: bool) -> Due<'r> {
    let mut due = Due::default();
    for report in reports.iter().filter(|report| !report.source.was_utf16) {
        for finding in choose(&report.diagnostics, &[], allows_unsafe).findings {
            for (source, edit) in &finding.edits_elsewhere {
                due.entry(&source.path)
                    .or_insert((Some(source), Vec::new()))
                    .1
                    .push(edit);
            }
        }
    }
    due
}

#[derive(Default)]
struct Chosen<'r> {
    edits: BTreeMap<Span, &'r str>,
    findings: Vec<&'r Finding>,
}

impl<'r> Chosen<'r> {
    /// Takes all of the edits, or none if one touches an earlier one.
    fn take(&mut self, edits: &'r [Edit]) -> bool {
        let collides = |edit: &Edit| {
            self.edits
                .range(..Span::at(edit.span.end() + 1))
                .next_back()
                .is_some_and(|(other, _)| other.end() >= edit.span.start())
        };
        if edits.iter().any(collides) {
            return false;
        }
        self.edits
            .extend(edits.iter().map(|edit| (edit.span, edit.text.as_str())));
        true
    }
}

/// The edits that are `due` come first, since the fixes that they belong to will not be offered again.
fn choose<'r>(diagnostics: &'r [Diagnostic], due: &[&'r Edit], allows_unsafe: bool) -> Chosen<'r> {
    let mut chosen = Chosen::default();
    for edit in due {
        chosen.take(std::slice::from_ref(edit));
    }
    for diagnostic in diagnostics {
        if let Some(fix) = &diagnostic.finding.fix
            && (fix.safe || allows_unsafe)
            && chosen.take(&fix.edits)
        {
            chosen.findings.push(&diagnostic.finding);
        }
    }
    chosen
}

/// The text with every fix that touches no earlier one, and how many those are.
fn one_round(
    source: &Source,
    diagnostics: &[Diagnostic],
    due: &[&Edit],
    allows_unsafe: bool,
) -> Option<(Vec<u8>, usize)> {
    // The text has been decoded, so any edit would also change the encoding.
    if source.was_utf16
        && diagnostics
            .iter()
            .all(|diagnostic| diagnostic.rule.name != "file-encoding")
    {
        return None;
    }
    let chosen = choose(diagnostics, due, allows_unsafe);
    let count = chosen.findings.len();
    let fixed = edited(&source.bytes, chosen.edits);
    let is_changed = fixed != source.bytes[..] || source.was_utf16;
    if count == 0 && due.is_empty() || !is_changed {
        return None;
    }
    Some((fixed, count))
}

pub fn edited(bytes: &[u8], edits: BTreeMap<Span, &str>) -> Vec<u8> {
    let mut fixed = Vec::new();
    let mut copied = 0;
    for (span, text) in edits {
        fixed.extend_from_slice(&bytes[copied..span.start().max(copied)]);
        fixed.extend_from_slice(text.as_bytes());
        copied = span.end().max(copied);
    }
    fixed.extend_from_slice(&bytes[copied..]);
    fixed
}

#[cfg(test)]
mod tests {
    use super::Change;

    #[test]
    fn only_a_syntax_error_that_was_not_there_is_new() {
        let is_new = |before: &str, after: &str| {
            Change {
                before: before.into(),
                after: after.into(),
                fixes: 1,
                is_unfinished: false,
            }
            .has_new_syntax_error()
        };
        assert!(is_new("a { b: 1 }", "a { b: 1"));
        assert!(is_new("a 1 b: 'x'", "a: 1 b: 'x"));
        assert!(!is_new("a 1 b: 'x", "a: 1 b: 'x"));
    }
}

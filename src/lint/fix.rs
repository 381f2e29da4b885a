//! Applies fixes in memory, round after round, until there is none left.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::FileReport;
use crate::disk::{Files, Overlay};
use crate::fault::FaultKind;
use crate::finding::Edit;
use crate::source::{Source, Span};
use crate::syntax;

/// Fixes that overlap wait for the next round. Real files settle in a few.
const MOST_ROUNDS: usize = 250;

pub struct Change {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    pub fixes: usize,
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

/// How many there are of each kind, with those that have a fix apart, so that mending one does not excuse another.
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
    for _ in 0..MOST_ROUNDS {
        let mut has_changed = false;
        for report in later_reports.as_deref().unwrap_or(reports) {
            let path = &report.source.path;
            let Some((after, fixes)) = one_round(report, allows_unsafe) else {
                continue;
            };
            if !may_change(path) {
                continue;
            }
            let original = || {
                if report.source.was_utf16 {
                    files.bytes(path).unwrap_or_default()
                } else {
                    report.source.bytes.to_vec()
                }
            };
            let change = changes.entry(path.clone()).or_insert_with(|| Change {
                before: original(),
                after: Vec::new(),
                fixes: 0,
            });
            edited.set(path, after.clone());
            change.after = after;
            change.fixes = change.fixes + fixes;
            has_changed = true;
        }
        if !has_changed {
            break;
        }
        later_reports = Some(lint(&edited));
    }
    changes
}

/// The text with every fix that touches no earlier one, and how many those are.
fn one_round(report: &FileReport, allows_unsafe: bool) -> Option<(Vec<u8>, usize)> {
    // The text has been decoded, so any edit would also change the encoding.
    if report.source.was_utf16
        && report
            .diagnostics
            .iter()
            .all(|diagnostic| diagnostic.rule.name != "file-encoding")
    {
        return None;
    }
    let mut chosen: BTreeMap<Span, &str> = BTreeMap::new();
    let mut count = 0;
    let fixes = report
        .diagnostics
        .iter()
        .filter_map(|diagnostic| diagnostic.finding.fix.as_ref());
    for fix in fixes.filter(|fix| fix.safe || allows_unsafe) {
        let collides = |edit: &Edit| {
            chosen
                .range(..Span::at(edit.span.end() + 1))
                .next_back()
                .is_some_and(|(other, _)| other.end() >= edit.span.start())
        };
        if !fix.edits.iter().any(collides) {
            chosen.extend(fix.edits.iter().map(|edit| (edit.span, edit.text.as_str())));
            count += 1;
        }
    }
    let fixed = edited(&report.source.bytes, chosen);
    let is_changed = fixed != report.source.bytes[..] || report.source.was_utf16;
    if count == 0 || !is_changed {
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
            }
            .has_new_syntax_error()
        };
        assert!(is_new("a { b: 1 }", "a { b: 1"));
        assert!(is_new("a 1 b: 'x'", "a: 1 b: 'x"));
        assert!(!is_new("a 1 b: 'x", "a: 1 b: 'x"));
    }
}

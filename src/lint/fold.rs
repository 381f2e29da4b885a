//! Lets the first finding on a subject stand for the rest.

use rustc_hash::FxHashMap;

use super::{Diagnostic, FileReport, located};
use crate::wording::counted;

pub(super) fn once_a_file(reports: &mut [FileReport]) {
    for report in reports {
        report.diagnostics = once_for_each_subject(std::mem::take(&mut report.diagnostics));
    }
}

/// The first finding on a subject stands for the rest, and takes over their edits.
fn once_for_each_subject(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    if diagnostics
        .iter()
        .all(|diagnostic| diagnostic.finding.subject.is_none())
    {
        return diagnostics;
    }
    let mut kept: Vec<Diagnostic> = Vec::with_capacity(diagnostics.len());
    let mut firsts: FxHashMap<(&str, String), (usize, usize)> = FxHashMap::default();
    for diagnostic in diagnostics {
        let Some(subject) = diagnostic.finding.subject.clone() else {
            kept.push(diagnostic);
            continue;
        };
        let (first, more) = firsts
            .entry((diagnostic.rule.name, subject))
            .or_insert((kept.len(), 0));
        match kept.get_mut(*first) {
            None => kept.push(diagnostic),
            Some(first) => {
                *more += 1;
                if let Some((all, own)) = first.finding.fix.as_mut().zip(diagnostic.finding.fix)
                    && own.safe == all.safe
                {
                    all.edits.extend(own.edits);
                }
            }
        }
    }
    for (first, more) in firsts.into_values().filter(|(_, more)| *more > 0) {
        kept[first].finding.message += &format!(" (and in {} below)", counted(more, "more place"));
    }
    kept
}

/// Of the findings that are made once a run, keeps the first on each subject, with a count of the other files.
pub fn once_a_run(reports: &mut [FileReport]) {
    let key = |found: &Diagnostic| (found.rule.name, found.finding.subject.clone());
    let mut files: FxHashMap<_, usize> = FxHashMap::default();
    for (_, found) in located(reports).filter(|(_, found)| found.finding.is_once_a_run) {
        *files.entry(key(found)).or_default() += 1;
    }
    for report in reports {
        report.diagnostics.retain_mut(|found| {
            if !found.finding.is_once_a_run {
                return true;
            }
            let count = files.remove(&key(found));
            if let Some(count @ 2..) = count {
                found.finding.message += &format!(" (and in {})", counted(count - 1, "more file"));
            }
            count.is_some()
        });
    }
}

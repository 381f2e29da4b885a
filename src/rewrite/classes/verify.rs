//! Checks the edited nets before any file is written.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, described};
use super::{draft_all, nets};
use crate::base::finding::{Finding, Severity};
use crate::base::source::Source;
use crate::lint::{self, FileReport};
use crate::project::Project;

/// Returns an error if the edited nets have a new error, or if running `set-classes` again would change them further.
pub fn check_result(
    before: &Project,
    after: &Project,
    sources: &[Arc<Source>],
    drafts: &[Draft],
    count: i64,
    named: &BTreeSet<String>,
) -> Result<(), String> {
    let mut new_sources = Vec::new();
    for source in sources {
        new_sources.push(Arc::new(after.read(&source.path)?));
    }
    refuse_new_errors(&lint_all(before, sources)?, &lint_all(after, &new_sources)?)?;
    let again = nets::with_files(after, &new_sources, |files| draft_all(files, count, named))
        .map_err(|reason| format!("the changed nets would be inconsistent: {reason}"))?;
    for (old, new) in drafts.iter().zip(&again) {
        // Also compare the unfiltered errors, because the user's settings or the chosen fork can hide an error from the
        // lint results.
        let lines: FxHashSet<_> = old
            .faults
            .iter()
            .map(|fault| old.source.position(fault.span.start()).line)
            .collect();
        let is_new =
            |fault: &&Finding| !lines.contains(&new.source.position(fault.span.start()).line);
        if new.faults.len() > old.faults.len()
            && let Some(fault) = new.faults.iter().find(is_new)
        {
            return Err(format!(
                "the changed net would have a new problem: {}",
                described(&new.source, fault)
            ));
        }
        if let Some(span) = new.edits.keys().next() {
            let finding = Finding::new(
                *span,
                "caffelint cannot tell how this value depends on the class count",
            );
            return Err(described(&new.source, &finding));
        }
    }
    Ok(())
}

fn lint_all(project: &Project, sources: &[Arc<Source>]) -> Result<Vec<FileReport>, String> {
    let mut reports = Vec::new();
    for source in sources {
        reports.extend(lint::lint_alone(project, source.clone())?);
    }
    Ok(lint::merge(reports))
}

fn refuse_new_errors(before: &[FileReport], after: &[FileReport]) -> Result<(), String> {
    let errors =
        |reports| lint::located(reports).filter(|(_, found)| found.severity == Severity::Error);
    let mut excused: FxHashMap<_, usize> = FxHashMap::default();
    for (source, found) in errors(before) {
        *excused.entry((&source.path, found.rule.name)).or_default() += 1;
    }
    for (source, found) in errors(after) {
        match excused.get_mut(&(&source.path, found.rule.name)) {
            Some(left) if *left > 0 => *left -= 1,
            _ => {
                return Err(format!(
                    "the changed net would have a new error: {} ({}). Edit that layer first",
                    described(source, &found.finding),
                    found.rule.name
                ));
            }
        }
    }
    Ok(())
}

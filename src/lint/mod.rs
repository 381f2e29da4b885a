//! From a file to its diagnostics: loads the model, runs the rules, and filters last.

mod collect;
mod data;
pub mod fix;
mod follow;
mod model;
mod project;
mod suppress;
mod weights;

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use collect::{Findings, run_rules};
pub use model::Model;
pub use project::Project;

use crate::finding::{Finding, Severity};
use crate::rules::{Check, Rule};
use crate::source::Source;

#[derive(Clone)]
pub struct Diagnostic {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub finding: Finding,
    /// It rests on a guess at how the net is run, which a solver that names the net replaces.
    pub yields_to_solver: bool,
}

#[derive(Clone)]
pub struct FileReport {
    pub source: Arc<Source>,
    /// The file's one name, by whichever path it was reached.
    pub identity: PathBuf,
    pub diagnostics: Vec<Diagnostic>,
    pub is_model: bool,
    pub came_through_solver: bool,
}

/// Every diagnostic, with the file that it is in.
pub fn located(
    reports: &[FileReport],
) -> impl Iterator<Item = (&Arc<Source>, &Diagnostic)> + Clone {
    reports.iter().flat_map(|report| {
        report
            .diagnostics
            .iter()
            .map(|diagnostic| (&report.source, diagnostic))
    })
}

/// The file's own report, then one for each net that it names. `is_named` if the user gave its path.
pub fn lint(
    project: &Project,
    source: Arc<Source>,
    is_named: bool,
) -> Result<Vec<FileReport>, String> {
    let path = source.path.clone();
    contained(&path, || {
        Model::load(project, source, is_named, collect::run_rules)
    })?
}

/// Keeps a panic over one file from taking the rest of a run, or the editor, with it.
pub fn contained<T>(path: &Path, work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let reason = formatted
            .or(payload.downcast_ref::<&str>().copied())
            .unwrap_or("no reason given");
        format!(
            "cannot check {}: caffelint has a bug ({reason}). Please report it, with the file",
            path.display()
        )
    })
}

/// One report for each text of each file, in the order of their paths, with each finding once. A span means nothing in
/// another text, so two versions of a file stay apart.
pub fn merge(mut reports: Vec<FileReport>) -> Vec<FileReport> {
    reports.sort_by(|left, right| {
        (left.came_through_solver, &left.source.path)
            .cmp(&(right.came_through_solver, &right.source.path))
    });
    let mut merged: Vec<FileReport> = Vec::new();
    let mut places: FxHashMap<PathBuf, Vec<usize>> = FxHashMap::default();
    for report in reports {
        let versions = places.entry(report.identity.clone()).or_default();
        let Some(&place) = versions
            .iter()
            .find(|&&place| merged[place].source.has_text_of(&report.source))
        else {
            versions.push(merged.len());
            merged.push(report);
            continue;
        };
        let first = &mut merged[place];
        if report.came_through_solver && !std::mem::replace(&mut first.came_through_solver, true) {
            first
                .diagnostics
                .retain(|diagnostic| !diagnostic.yields_to_solver);
        }
        let key = |diagnostic: &Diagnostic| (diagnostic.rule.name, diagnostic.finding.span);
        // A suppression is in use if any way of loading the file needs it.
        let is_unused =
            |diagnostic: &Diagnostic| matches!(diagnostic.rule.check, Check::UnusedSuppression);
        let unused: FxHashSet<_> = report
            .diagnostics
            .iter()
            .filter(|other| is_unused(other))
            .map(key)
            .collect();
        first
            .diagnostics
            .retain(|own| !is_unused(own) || unused.contains(&key(own)));
        let known: FxHashMap<_, usize> = first
            .diagnostics
            .iter()
            .enumerate()
            .map(|(at, diagnostic)| (key(diagnostic), at))
            .collect();
        for diagnostic in report.diagnostics {
            match known.get(&key(&diagnostic)) {
                Some(&at) if first.diagnostics[at].severity < diagnostic.severity => {
                    first.diagnostics[at] = diagnostic
                }
                Some(_) => {}
                None if is_unused(&diagnostic) => {}
                None => first.diagnostics.push(diagnostic),
            }
        }
        collect::sort(&mut first.diagnostics);
    }
    merged.sort_by(|left, right| left.source.path.cmp(&right.source.path));
    merged
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;
    use crate::files::{Entry, Files, Stream};

    /// Panics when a solver asks for its net.
    struct Treacherous;

    impl Files for Treacherous {
        fn entry(&self, path: &Path) -> io::Result<Entry> {
            assert!(!path.ends_with("net.prototxt"), "a planted fault");
            Err(io::ErrorKind::NotFound.into())
        }

        fn open_file(&self, _: &Path) -> io::Result<Box<dyn Stream>> {
            Err(io::ErrorKind::NotFound.into())
        }
    }

    #[test]
    fn a_panic_is_a_trouble_of_its_file_alone() {
        let project = Project::new(&Treacherous, Default::default());
        let lint =
            |path: &str, text: &str| lint(&project, Arc::new(Source::new(path, text.into())), true);
        let trouble = lint("solver.prototxt", "net: 'net.prototxt'")
            .err()
            .unwrap();
        assert!(
            trouble.contains("solver.prototxt") && trouble.contains("a planted fault"),
            "{trouble}"
        );
        assert_eq!(
            lint("other.prototxt", "name: 'empty'").unwrap()[0].diagnostics[0]
                .rule
                .name,
            "empty-net"
        );
    }
}

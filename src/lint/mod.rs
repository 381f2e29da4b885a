//! From a file to its diagnostics: loads the model, runs the rules, and filters last.

mod baseline;
mod collect;
pub mod fix;
mod sieve;
mod suppress;
mod targeted;
mod template;

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use baseline::Baseline;
pub use sieve::Sieve;

use crate::disk::Files;
use crate::finding::{Finding, Severity};
use crate::project::{Loaded, Model, Project};
use crate::rules::{self, Category, Check, Extra, Rule};
use crate::settings::Settings;
use crate::source::{Source, Span};
use crate::wording::counted;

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
    /// It names data that is not on this machine.
    pub lacks_data: bool,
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

/// A project whose settings may name any of the rules.
pub fn project(files: &dyn Files, flags: Settings) -> Project<'_> {
    Project::new(files, flags, rules::ids())
}

/// A report for each of the model's documents.
pub fn run_rules(model: &Model) -> Vec<FileReport> {
    collect::run(model, rules::all())
}

/// The file's own report, then one for each net that it names. `is_named` if the user gave its path.
pub fn lint(
    project: &Project,
    source: Arc<Source>,
    is_named: bool,
    sieve: Option<&Sieve>,
) -> Result<Vec<FileReport>, String> {
    let path = source.path.clone();
    contained(&path, || {
        let loaded = Loaded::new(project, source, is_named)?;
        let nets = loaded.nets();
        let model = Model::new(&loaded, &nets);
        let mut reports = collect::run(&model, rules::all());
        let checked = reports[0].identity.clone();
        let sift = |model: &Model, reports: &mut [FileReport]| {
            if let Some(sieve) = sieve {
                sieve.sift(&checked, model, reports);
            }
        };
        sift(&model, &mut reports);
        reports.extend(drift_of_partners(&model, sift));
        Ok(reports)
    })?
}

/// A change to a training net shows in its deploy nets, which a hook is not given.
fn drift_of_partners(model: &Model, sift: impl Fn(&Model, &mut [FileReport])) -> Vec<FileReport> {
    let is_drift = |rule: &Rule| rule.category == Category::Drift && rule.needs.is_none();
    let drift = |partner: &Model| {
        let mut reports = collect::run(partner, rules::all().filter(|rule| is_drift(rule)));
        for report in &mut reports {
            report.diagnostics.retain(|found| is_drift(found.rule));
        }
        sift(partner, &mut reports);
        reports
    };
    let mut reports = Vec::new();
    for path in model.deploy_partners() {
        reports.extend(model.project.with_model(&path, drift).unwrap_or_default());
    }
    reports.retain(|report| !report.diagnostics.is_empty());
    reports
}

/// Whether a rule's silence means that it has nothing to find. Data may be on another machine.
fn has_run(rule: &Rule, settings: &Settings) -> bool {
    let has_what_it_needs = match rule.needs {
        Some(Extra::Target) => !settings.model.target.is_empty(),
        Some(Extra::Budget) => settings.model.card_size().is_some(),
        Some(Extra::Weights) => settings.model.weights.is_some(),
        Some(Extra::Data) => false,
        None => true,
    };
    settings.enables(rule.id()) && has_what_it_needs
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
        merged[place].absorb(report);
    }
    merged.sort_by(|left, right| left.source.path.cmp(&right.source.path));
    merged
}

impl Diagnostic {
    /// The note that stands for findings that there is no room for.
    pub fn unshown(count: usize) -> Self {
        let message = format!("{} not shown", counted(count, "more finding"));
        Self {
            rule: rules::NOT_CHECKED,
            severity: Severity::Note,
            finding: Finding::new(Span::at(0), message)
                .help("`caffelint check --format concise` lists them all."),
            yields_to_solver: false,
        }
    }

    fn key(&self) -> (&'static str, Span) {
        (self.rule.name, self.finding.span)
    }

    fn is_unused_suppression(&self) -> bool {
        matches!(self.rule.check, Check::UnusedSuppression)
    }
}

impl FileReport {
    /// Takes in another report on the same text.
    fn absorb(&mut self, other: Self) {
        self.lacks_data |= other.lacks_data;
        if other.came_through_solver && !self.came_through_solver {
            self.came_through_solver = true;
            self.diagnostics.retain(|own| !own.yields_to_solver);
        }
        // A suppression is in use if any way of loading the file needs it.
        let unused: FxHashSet<_> = other
            .diagnostics
            .iter()
            .filter(|found| found.is_unused_suppression())
            .map(Diagnostic::key)
            .collect();
        self.diagnostics
            .retain(|own| !own.is_unused_suppression() || unused.contains(&own.key()));
        let known: FxHashMap<_, usize> = self
            .diagnostics
            .iter()
            .map(Diagnostic::key)
            .zip(0..)
            .collect();
        for diagnostic in other.diagnostics {
            match known.get(&diagnostic.key()) {
                Some(&at) if self.diagnostics[at].severity < diagnostic.severity => {
                    self.diagnostics[at] = diagnostic;
                }
                None if !diagnostic.is_unused_suppression() => self.diagnostics.push(diagnostic),
                _ => {}
            }
        }
        collect::sort(&mut self.diagnostics);
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;
    use crate::disk::{Entry, Files, Stream};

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
        let project = project(&Treacherous, Default::default());
        let lint = |path: &str, text: &str| {
            lint(
                &project,
                Arc::new(Source::new(path, text.into())),
                true,
                None,
            )
        };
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

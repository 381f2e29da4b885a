//! The second step of a run: runs the lint rules on each model, and keeps the findings about the files that the user asked to
//! check.

mod baseline;
mod collect;
mod coverage;
mod filter;
pub mod fix;
mod fork_needs;
mod merge;
pub mod rules;
mod suppress;
mod targeted;
mod template;
mod training;
mod verdict;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use crate::base::panics::contained;
pub use baseline::Baseline;
pub use coverage::NotChecked;
pub use filter::Filter;
pub use merge::merge;
pub use targeted::{drop_explained_refusals, export_refusal};
pub use training::TrainingNeed;
pub use verdict::check_set;

use crate::analysis::targets::Target;
use crate::base::files::Files;
use crate::base::finding::{Finding, Severity};
use crate::base::source::{Source, Span};
use crate::base::wording::counted;
use crate::base::workers;
use crate::project::settings::Settings;
use crate::project::{Finder, Input, Model, ModelSet, Project};
use rules::{Extra, Rule};

#[derive(Clone)]
pub struct Diagnostic {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub finding: Finding,
}

#[derive(Clone)]
pub struct FileReport {
    pub source: Arc<Source>,
    /// The file's canonical path, which is the same for every path that leads to the file.
    pub identity: PathBuf,
    pub diagnostics: Vec<Diagnostic>,
    pub is_model: bool,
    /// True if the user asked to check this file, so the report has all of its findings. If false, the report has only the
    /// findings that also involve a file that the user did ask to check.
    pub is_whole: bool,
    /// Sorted by cause, with each cause once.
    pub not_checked: Vec<NotChecked>,
    /// The converters and runtimes that the file's net was checked for.
    pub targets: Vec<Target>,
}

impl Diagnostic {
    /// Returns a note that says how many more findings are not shown.
    pub fn unshown(count: usize) -> Self {
        let message = format!("{} not shown", counted(count, "more finding"));
        Self {
            rule: rules::NOT_CHECKED,
            severity: Severity::Note,
            finding: Finding::new(Span::at(0), message)
                .help("`caffelint check --format concise` lists them all."),
        }
    }
}

/// Yields every diagnostic with the file that contains it.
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

/// Creates a `Project` whose settings can name any of the lint rules.
pub fn project(files: &dyn Files, flags: Settings) -> Project<'_> {
    Project::new(files, flags, rules::ids())
}

#[derive(Default)]
pub struct Checked {
    pub reports: Vec<FileReport>,
    /// The GPU memory that training needs, for each checked solver or training net. Empty unless `wants_needs` was set.
    pub needs: Vec<TrainingNeed>,
}

/// Finds the models of these files and checks them. If a file cannot be checked, the error is reported to `project`.
pub fn check(project: &Project, inputs: &[Input], filter: &Filter, wants_needs: bool) -> Checked {
    check_and_view(project, inputs, filter, wants_needs, None)
}

/// Gives a caller access to the analyses of one file, so that the caller does not have to compute them again.
#[derive(Clone, Copy)]
pub struct Viewer<'v> {
    pub identity: &'v Path,
    /// Called with the checked models that contain the file, and with the reports for their model set.
    pub view: &'v (dyn Fn(&[Model], &[FileReport]) + Sync),
}

pub fn check_and_view(
    project: &Project,
    inputs: &[Input],
    filter: &Filter,
    wants_needs: bool,
    viewer: Option<Viewer>,
) -> Checked {
    let finder = Finder::new(project, inputs);
    let check_batch = |batch: &Vec<&Path>| {
        finder.read_ahead(batch);
        let take_set = |identity: &&Path| {
            let found = contained(&finder.shown_path(identity), || finder.take_set(identity))
                .and_then(|set| set);
            found.map_err(|error| project.report_error(error)).ok()?
        };
        let sets: Vec<ModelSet> = batch.iter().filter_map(take_set).collect();
        let check_one = |set: &ModelSet| {
            let checked = contained(&set.first().source.path, || {
                let mut needs = Vec::new();
                let (nets, mut viewed) = (set.nets(), Vec::new());
                let reports = verdict::check_set_and_visit(set, &nets, Some(filter), |model| {
                    if wants_needs {
                        needs.extend(TrainingNeed::of(&model));
                    }
                    let has_file = |viewer: Viewer| {
                        model
                            .files
                            .iter()
                            .any(|file| file.identity() == viewer.identity)
                    };
                    if viewer.is_some_and(has_file) {
                        viewed.push(model);
                    }
                });
                if let Some(viewer) = viewer.filter(|_| !viewed.is_empty()) {
                    (viewer.view)(&viewed, &reports);
                }
                Checked { reports, needs }
            });
            checked
                .map_err(|error| project.report_error(error))
                .unwrap_or_default()
        };
        let checked = workers::map(project.workers, &sets, check_one);
        finder.release(batch.iter().copied());
        checked
    };
    let batches = workers::map(project.workers, &finder.batches(), check_batch);
    let mut all = Checked::default();
    for checked in batches.into_iter().flatten() {
        all.reports.extend(checked.reports);
        all.needs.extend(checked.needs);
    }
    all.reports = merge(all.reports);
    all
}

/// Checks one file, using `source` as its text. Returns the reports that involve the file, with its own report first.
pub fn lint(
    project: &Project,
    source: Arc<Source>,
    filter: Option<&Filter>,
) -> Result<Vec<FileReport>, String> {
    contained(&source.path.clone(), || {
        let set = ModelSet::around(project, source)?;
        Ok(check_set(&set, &set.nets(), filter))
    })?
}

/// Lints a text that is not a file of the project. Does not search for its solver or its paired net.
pub fn lint_alone(project: &Project, source: Arc<Source>) -> Result<Vec<FileReport>, String> {
    contained(&source.path.clone(), || {
        let set = ModelSet::alone(project, source)?;
        Ok(check_set(&set, &set.nets(), None))
    })?
}

/// Runs all rules on one model, and returns a report for each of its files.
pub fn run_rules(model: &Model) -> Vec<FileReport> {
    collect::run(model, rules::all())
}

/// Whether the rule is enabled and has all of its inputs, so that a lack of findings proves that the problem is absent. Always
/// false for a rule that reads data files, because they might be on another machine.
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

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;
    use crate::base::files::{FileKind, InMemory, Listed, Stream};

    /// A file system that panics when a solver looks up its net.
    struct Treacherous(InMemory);

    impl Files for Treacherous {
        fn kind(&self, path: &Path) -> io::Result<FileKind> {
            assert!(!path.ends_with("net.prototxt"), "a planted fault");
            self.0.kind(path)
        }

        fn open_file(&self, path: &Path) -> io::Result<Box<dyn Stream>> {
            self.0.open_file(path)
        }

        fn list(&self, folder: &Path, most: usize) -> io::Result<Vec<Listed>> {
            self.0.list(folder, most)
        }

        fn working_folder(&self) -> &Path {
            self.0.working_folder()
        }
    }

    #[test]
    fn a_panic_is_an_error_of_its_model_alone() {
        let mut files = InMemory::default();
        files.set("a/solver.prototxt".as_ref(), b"net: 'net.prototxt'".into());
        files.set("b/other.prototxt".as_ref(), b"name: 'empty'".into());
        let files = Treacherous(files);
        let project = project(&files, Settings::default());
        let inputs = ["a/solver.prototxt", "b/other.prototxt"].map(|path| Input {
            path: path.into(),
            is_named: true,
        });
        let reports = check(&project, &inputs, &Filter::default(), false).reports;
        let errors = Vec::from_iter(project.take_errors());
        assert!(
            errors.len() == 1
                && errors[0].contains("solver.prototxt")
                && errors[0].contains("a planted fault"),
            "{errors:?}"
        );
        assert_eq!(reports[0].diagnostics[0].rule.name, "empty-net");
    }
}

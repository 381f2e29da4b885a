use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::flags::{keyword, selector};
use super::inputs::{self, Input};
use super::{Failure, Status, baseline, conclude, fixes};
use crate::disk::{Files, Overlay};
use crate::finding::Severity;
use crate::lint::{self, Baseline, FileReport, Sieve};
use crate::project::Project;
use crate::report::{self, Format, Terminal};
use crate::settings::{ModelOptions, Selector, Settings};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files and folders; - is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    #[arg(long, default_value = "pretty", value_parser = keyword::<Format>())]
    format: Format,
    /// Run only these rules or categories, separated by commas
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = selector)]
    select: Option<Vec<Selector>>,
    /// Leave out these rules or categories
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = selector)]
    ignore: Vec<Selector>,
    /// Apply the fixes that cannot change what the file means
    #[arg(long)]
    fix: bool,
    /// With --fix or --diff, also those that guess, or that change its behaviour
    #[arg(long)]
    unsafe_fixes: bool,
    /// Print the fixes as a diff, and write nothing
    #[arg(long)]
    diff: bool,
    /// Exit with status 1 on a warning too
    #[arg(long)]
    deny_warnings: bool,
    /// Hide the findings below this severity
    #[arg(long, value_name = "SEVERITY", value_parser = keyword::<Severity>(), ignore_case = true)]
    min_severity: Option<Severity>,
    /// Report only the findings that are not in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record the findings in this file, in place of reporting them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["fix", "diff"])]
    write_baseline: Option<PathBuf>,
    /// Also check the files that ignore rules hide
    #[arg(long)]
    no_ignore: bool,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    let Arguments {
        paths,
        format,
        select,
        ignore,
        fix,
        unsafe_fixes,
        diff,
        deny_warnings,
        min_severity,
        baseline,
        write_baseline,
        no_ignore,
        model,
    } = arguments;
    let flags = Settings {
        model,
        select,
        ignore,
        min_severity,
        baseline,
        ..Settings::default()
    };
    let mut files = Overlay::default();
    if paths.iter().any(|path| inputs::is_stdin(path)) {
        if fix && !diff {
            return Err(
                "--fix cannot write to standard input. Give the file's path, or use --diff"
                    .to_owned()
                    .into(),
            );
        }
        files.set(Path::new(inputs::STDIN), inputs::read_stdin()?);
    }
    let project = lint::project(&files, flags.clone()).with_folders(&paths);
    let (inputs, hidden) = inputs::find(&project, &paths, no_ignore);
    let recording = match &write_baseline {
        Some(path) => Some(Arc::new(Baseline::for_recording(&files, path)?)),
        None => None,
    };
    let mut sieve = recording.clone().map(Sieve::recording).unwrap_or_default();
    let mut reports = lint_all(&project, &inputs, &sieve);
    if let Some(recorded) = &recording {
        baseline::save(&project, recorded)?;
    }
    if fix || diff {
        let relint = |files: &Overlay, sieve: &Sieve| {
            let project = lint::project(files, flags.clone()).with_folders(&paths);
            lint_all(&project, &inputs, sieve)
        };
        let is_input = inputs
            .iter()
            .map(|input| files.identity(&input.path))
            .collect::<FxHashSet<_>>();
        let mut changes = lint::fix::settle(
            &files,
            &reports,
            unsafe_fixes,
            |path| is_input.contains(&files.identity(path)),
            |files| relint(files, &Sieve::default()),
        );
        fixes::drop_harmful(&project, &mut changes);
        if diff {
            fixes::write_diff(out, &changes)?;
        } else if !changes.is_empty() {
            fixes::save(&project, &changes);
            sieve = Sieve::default();
            reports = relint(&files, &sieve);
        }
    }
    if !diff {
        report::diagnostics(out, &reports, format, Terminal::of_stdout())?;
    }
    if !diff && recording.is_none() && matches!(format, Format::Pretty | Format::Concise) {
        let hint = if format == Format::Pretty {
            budget_hint(&project, &reports)
        } else {
            ""
        };
        writeln!(
            out,
            "{}{}{}{hidden}{}{hint}",
            report::closing_count(&reports),
            report::fixable_count(&reports),
            baseline::hidden_count(&sieve),
            report::absent_data(&reports)
        )?;
    }
    out.flush()?;
    baseline::remark_on_unneeded_entries(&project, &sieve);
    let has_failed = report::count(&reports, Severity::Error) > 0
        || deny_warnings && report::count(&reports, Severity::Warning) > 0;
    // The process is about to end, which frees them faster.
    std::mem::forget(reports);
    super::remark_on_unused_flags(&project);
    Ok(conclude(&project, has_failed))
}

fn budget_hint(project: &Project, reports: &[FileReport]) -> &'static str {
    let lacks_budget = |report: &FileReport| {
        project
            .settings_for(&report.source.path)
            .is_ok_and(|settings| settings.model.card_size().is_none())
    };
    if reports.iter().any(|report| report.is_model) && reports.iter().all(lacks_budget) {
        " To check GPU memory too, set a budget: --vram 8GiB, or --vram auto."
    } else {
        ""
    }
}

fn lint_all(project: &Project, inputs: &[Input], sieve: &Sieve) -> Vec<FileReport> {
    let lint_one = |input: &Input| {
        let reports = inputs::read(project, &input.path)
            .and_then(|source| lint::lint(project, source, input.is_named, Some(sieve)));
        reports
            .map_err(|trouble| project.trouble(trouble))
            .unwrap_or_default()
    };
    // Starting the threads would take longer than one file does.
    let reports = match inputs {
        [only] => lint_one(only),
        _ => inputs
            .par_iter()
            .with_max_len(1)
            .flat_map_iter(lint_one)
            .collect(),
    };
    lint::merge(reports)
}

mod relint;
pub(super) mod selection;

use std::cell::LazyCell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flags::{keyword, selector};
use super::inputs;
use super::{Failure, Status, baseline, conclude, fixes, output, repository};
use crate::base::files::Overlay;
use crate::base::finding::Severity;
use crate::host;
use crate::host::disk::Disk;
use crate::host::terminal;
use crate::lint::{self, Baseline, Checked, Filter};
use crate::project::settings::{ModelOptions, Selector, Settings};
use crate::report::{self, Format};
use relint::Relinter;
use selection::Selection;

#[derive(clap::Args)]
pub struct Arguments {
    /// The files and folders to check; - reads standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(long, default_value = "pretty", value_parser = keyword::<Format>())]
    format: Format,
    /// Run only these rules or categories, separated by commas
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = selector)]
    select: Option<Vec<Selector>>,
    /// Skip these rules or categories
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = selector)]
    ignore: Vec<Selector>,
    /// Apply the safe fixes, which do not change what the file means
    #[arg(long)]
    fix: bool,
    /// With --fix or --diff, also include fixes that guess a value or change the net's behaviour
    #[arg(long)]
    unsafe_fixes: bool,
    /// Print the fixes as a diff, and write nothing
    #[arg(long)]
    diff: bool,
    /// Exit with status 1 if there are warnings, as for errors
    #[arg(long)]
    deny_warnings: bool,
    /// Hide the findings below this severity
    #[arg(long, value_name = "SEVERITY", value_parser = keyword::<Severity>(), ignore_case = true)]
    min_severity: Option<Severity>,
    /// Report only the findings that are not recorded in this baseline file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record the findings in this baseline file instead of reporting them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["fix", "diff"])]
    write_baseline: Option<PathBuf>,
    /// Ignore the configured baseline, and show the findings that it hides
    #[arg(long, conflicts_with_all = ["baseline", "write_baseline"])]
    no_baseline: bool,
    /// Remove the baseline entries that no longer match a finding
    #[arg(long, conflicts_with_all = ["fix", "diff", "write_baseline", "no_baseline"])]
    prune_baseline: bool,
    /// Run as a Git hook: check the given files, if any, and the solvers whose nets the commit deletes
    #[arg(long)]
    hook: bool,
    /// Also check the files that ignore rules (such as .gitignore) hide
    #[arg(long)]
    no_ignore: bool,
    /// List everything that was not checked, instead of a short summary
    #[arg(long)]
    show_unchecked: bool,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    let Arguments {
        mut paths,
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
        no_baseline,
        prune_baseline,
        hook,
        no_ignore,
        show_unchecked,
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
    let mut files = Overlay::on(Disk);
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
    let index = Arc::default();
    let project = host::project(&files, flags.clone()).with_index(Arc::clone(&index));
    let new_filter = || {
        if no_baseline {
            Filter::without_baselines()
        } else {
            Filter::default()
        }
    };
    let Selection {
        inputs,
        passed_over,
        stock,
    } = Selection::of(&project, &mut paths, hook, no_ignore, &new_filter());
    if hook && inputs.is_empty() && matches!(format, Format::Pretty | Format::Concise) {
        return Ok(conclude(&project, false));
    }
    let recording = match &write_baseline {
        Some(path) => {
            output::refuse_standard_output("--write-baseline", path)?;
            Some(Arc::new(Baseline::for_recording(&files, path)?))
        }
        None => None,
    };
    let mut filter = recording.clone().map_or_else(new_filter, Filter::recording);
    let has_closing_lines =
        !diff && recording.is_none() && matches!(format, Format::Pretty | Format::Concise);
    let mut checked = lint::check(&project, &inputs, &filter, has_closing_lines);
    if let Some(recorded) = &recording {
        baseline::save(&project, recorded)?;
    }
    if fix || diff {
        let permission = fixes::Permission::new(&project, &paths);
        let mut relinter = Relinter::new(
            &project,
            index,
            &flags,
            &inputs,
            &new_filter,
            has_closing_lines,
        );
        let relint = |files: &Overlay, changed: Option<&_>| relinter.reports(files, changed);
        let may_change = |path: &Path| permission.refusal(path).is_none();
        let settled = lint::fix::settle(&files, &checked.reports, unsafe_fixes, may_change, relint);
        let planned = settled.transactions.len();
        let is_finished = settled.unfinished.is_empty();
        let transactions = fixes::harmless(&permission, settled);
        if diff {
            fixes::write_diff(out, &transactions)?;
        } else if !transactions.is_empty() {
            let is_as_planned =
                (transactions.len() == planned) & fixes::save(&project, transactions);
            (checked, filter) = relinter.after_saving(&files, is_as_planned && is_finished);
        }
    }
    let Checked { mut reports, needs } = checked;
    reports.extend(passed_over.reports(&project, &reports));
    if !diff {
        // Lazy, because only the GitHub and SARIF formats need the repository's root.
        let root = LazyCell::new(|| repository::root(&project, &reports));
        let in_repository = |path: &Path| repository::path_from(root.as_deref(), &project, path);
        report::diagnostics(out, &reports, format, terminal::of_stdout(), &in_repository)?;
    }
    if has_closing_lines {
        if let Some(lines) = report::heaviest_training(&needs) {
            writeln!(out, "{lines}")?;
        }
        for sentence in report::target_versions(&reports) {
            writeln!(out, "{sentence}")?;
        }
        writeln!(
            out,
            "{}{}{}{stock}",
            report::closing_count(&reports),
            report::fixable_count(&reports),
            baseline::hidden_count(filter.hidden()),
        )?;
        if show_unchecked {
            report::not_checked::write_list(out, &reports)?;
        } else {
            report::not_checked::write_summary(out, &reports)?;
        }
    }
    out.flush()?;
    if prune_baseline {
        baseline::prune(&project, &filter)?;
    } else {
        baseline::remark_on_unneeded_entries(&project, &filter);
    }
    let has_failed = report::count(&reports, Severity::Error) > 0
        || deny_warnings && report::count(&reports, Severity::Warning) > 0;
    // Leak the reports on purpose. The process is about to exit, and freeing them one by one would only waste time.
    std::mem::forget(reports);
    super::remark_on_unused_flags(&project);
    Ok(conclude(&project, has_failed))
}

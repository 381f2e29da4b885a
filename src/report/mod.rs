//! Findings and tables as text and JSON.

mod excerpt;
mod github;
pub mod graph;
mod json;
mod markup;
pub mod memory;
mod pretty;
pub mod rules;
mod sarif;
pub mod summary;
mod table;
mod terminal;
pub mod triage;

use std::io::{self, Write};

pub use markup::{file_reference, markdown};
pub use terminal::{Terminal, acts, inert, spelled_out};

use json::write_json;

use crate::finding::Severity;
use crate::lint::{FileReport, located};
use crate::wording::counted;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Each finding with its lines of the file
    #[default]
    Pretty,
    /// A line for each finding
    Concise,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum PageFormat {
    #[default]
    Pretty,
    Json,
}

pub fn diagnostics(
    out: &mut dyn Write,
    reports: &[FileReport],
    format: Format,
    terminal: Terminal,
) -> io::Result<()> {
    match format {
        Format::Pretty => pretty::write(out, reports, terminal),
        Format::Concise => concise(out, reports),
        Format::Json => json::write(out, reports),
        Format::Sarif => sarif::write(out, reports),
        Format::Github => github::write(out, reports),
    }
}

fn concise(out: &mut dyn Write, reports: &[FileReport]) -> io::Result<()> {
    for report in reports {
        let path = report.source.path.to_string_lossy();
        for diagnostic in &report.diagnostics {
            let (at, severity) = (
                report.source.position(diagnostic.finding.span.start()),
                diagnostic.severity.name(),
            );
            writeln!(
                out,
                "{}:{}:{}: {severity}[{}] {}",
                inert(&path),
                at.line,
                at.column,
                diagnostic.rule.name,
                inert(&diagnostic.finding.message)
            )?;
        }
    }
    Ok(())
}

pub fn count(reports: &[FileReport], severity: Severity) -> usize {
    located(reports)
        .filter(|(_, diagnostic)| diagnostic.severity == severity)
        .count()
}

/// "2 errors and 1 warning in 4 files."
pub fn closing_count(reports: &[FileReport]) -> String {
    let models = reports.iter().filter(|report| report.is_model).count();
    let files = counted(models, "file");
    let counts = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| (count(reports, severity), severity.name()));
    let found: Vec<String> = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| counted(count, noun))
        .collect();
    if models == 0 {
        "No net or solver was checked.".to_owned()
    } else if found.is_empty() {
        format!("No findings in {files}.")
    } else {
        format!("{} in {files}.", crate::wording::listed(found, "and"))
    }
}

/// " --fix mends 2.", or nothing.
pub fn fixable_count(reports: &[FileReport]) -> String {
    let fixes = located(reports).filter_map(|(_, diagnostic)| diagnostic.finding.fix.as_ref());
    match fixes.filter(|fix| fix.safe).count() {
        0 => String::new(),
        safe => format!(" --fix mends {safe}."),
    }
}

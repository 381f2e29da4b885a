//! Formats findings and reports as text and JSON.

pub mod chart;
pub mod diff;
mod drawn;
mod excerpt;
pub mod export;
mod github;
pub mod graph;
mod json;
mod markup;
pub mod memory;
pub mod not_checked;
mod pretty;
mod repeats;
pub mod rules;
mod sarif;
pub mod stored;
pub mod summary;
mod table;
mod terminal;
#[cfg(test)]
pub mod tests;
mod top_shapes;
mod training;
pub mod triage;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use markup::{file_reference, markdown};
pub use terminal::{Terminal, acts, inert, spelled_out};
pub use top_shapes::top_shapes;
pub use training::heaviest_training;

use json::write_json;

use crate::analysis::targets::Target;
use crate::base::finding::Severity;
use crate::base::keyword::Keyword;
use crate::base::source::Source;
use crate::base::wording::counted;
use crate::lint::{Diagnostic, FileReport, located};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Pretty,
    Concise,
    Json,
    Sarif,
    Github,
}

impl Keyword for Format {
    const ALL: &'static [Self] = &[
        Self::Pretty,
        Self::Concise,
        Self::Json,
        Self::Sarif,
        Self::Github,
    ];

    fn word(self) -> &'static str {
        match self {
            Self::Pretty => "pretty",
            Self::Concise => "concise",
            Self::Json => "json",
            Self::Sarif => "sarif",
            Self::Github => "github",
        }
    }

    fn help(self) -> Option<&'static str> {
        match self {
            Self::Pretty => Some("Each finding with the source lines that it points at"),
            Self::Concise => Some("One line for each finding"),
            Self::Json => None,
            Self::Sarif => Some("SARIF 2.1.0, for code scanning"),
            Self::Github => Some("Annotations for GitHub Actions"),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum PageFormat {
    #[default]
    Pretty,
    Json,
}

impl Keyword for PageFormat {
    const ALL: &'static [Self] = &[Self::Pretty, Self::Json];

    fn word(self) -> &'static str {
        match self {
            Self::Pretty => "pretty",
            Self::Json => "json",
        }
    }
}

/// A function that makes a file's path relative to the root of its repository.
type InRepository<'a> = &'a dyn Fn(&Path) -> PathBuf;

pub fn diagnostics(
    out: &mut dyn Write,
    reports: &[FileReport],
    format: Format,
    terminal: Terminal,
    in_repository: InRepository,
) -> io::Result<()> {
    match format {
        Format::Pretty => pretty::write(out, reports, terminal),
        Format::Concise => concise(out, reports),
        Format::Json => json::write(out, reports),
        Format::Sarif => sarif::write(out, reports, in_repository),
        Format::Github => github::write(out, reports, in_repository),
    }
}

/// Sorts the findings by severity, because GitHub shows only the first few.
fn errors_first(reports: &[FileReport]) -> Vec<(&Arc<Source>, &Diagnostic)> {
    let mut found: Vec<_> = located(reports).collect();
    found.sort_by_key(|(_, diagnostic)| Reverse(diagnostic.severity));
    found
}

fn concise(out: &mut dyn Write, reports: &[FileReport]) -> io::Result<()> {
    for (source, diagnostic) in located(reports) {
        writeln!(out, "{}", concise_line(source, diagnostic))?;
    }
    Ok(())
}

fn concise_line(source: &Source, diagnostic: &Diagnostic) -> String {
    format!(
        "{}: {}[{}] {}",
        place(source, diagnostic),
        diagnostic.severity.name(),
        diagnostic.rule.name,
        inert(&diagnostic.finding.message)
    )
}

fn place(source: &Source, diagnostic: &Diagnostic) -> String {
    let at = source.position(diagnostic.finding.span.start());
    format!(
        "{}:{}:{}",
        inert(&source.path.to_string_lossy()),
        at.line,
        at.column
    )
}

pub fn count(reports: &[FileReport], severity: Severity) -> usize {
    located(reports)
        .filter(|(_, diagnostic)| diagnostic.severity == severity)
        .count()
}

/// Returns the number of nets and solvers that were checked.
fn checked(reports: &[FileReport]) -> usize {
    reports.iter().filter(|report| report.is_model).count()
}

/// For each deployment target (such as OpenCV), returns a sentence that says which version of it the nets were checked
/// for.
pub fn target_versions(reports: &[FileReport]) -> Vec<String> {
    let is_checked =
        |target: &&Target| reports.iter().any(|report| report.targets.contains(target));
    let sentence = |target: &Target| match target.dropped_caffe_in() {
        Some(release) => format!(
            "Checked for {}. {release} and later have no Caffe importer, so they cannot load any Caffe net. `caffelint export` writes an ONNX model for them.",
            target.title()
        ),
        None => format!("Checked for {}.", target.title()),
    };
    Target::ALL
        .iter()
        .filter(is_checked)
        .map(sentence)
        .collect()
}

/// Returns the summary sentence, such as "2 errors and 1 warning in 4 files."
pub fn closing_count(reports: &[FileReport]) -> String {
    let models = checked(reports);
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
        format!("{} in {files}.", crate::base::wording::listed(found, "and"))
    }
}

/// Returns a sentence such as " --fix fixes 2.", or an empty string if there are no safe fixes.
pub fn fixable_count(reports: &[FileReport]) -> String {
    let fixes = located(reports).filter_map(|(_, diagnostic)| diagnostic.finding.fix.as_ref());
    match fixes.filter(|fix| fix.safe).count() {
        0 => String::new(),
        safe => format!(" --fix fixes {safe}."),
    }
}

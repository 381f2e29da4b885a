//! Handles templates and net fragments. Such a file gets one finding for all of its missing parts, and the rest of it
//! is checked as usual.

mod digits;
mod format;
mod head;
mod named;

pub(super) use format::FormatTemplate;

use super::Diagnostic;
use crate::base::fault::FaultKind;
use crate::base::finding::{Finding, Severity};
use crate::base::source::{Source, Span};
use crate::base::wording::counted;
use crate::lint::rules::{Check, TEMPLATE_PLACEHOLDER};
use crate::project::{Model, ModelFile};

const CHECK_THE_RESULT: &str = "Run caffelint on the file that your script generates from this \
     template. Caffe cannot load the template itself.";

/// Characters that mark a shell, Python, Jinja or CMake placeholder inside a string.
const PLACEHOLDER_MARKS: [char; 5] = ['$', '{', '%', '@', '<'];

/// If the file is a template or a fragment, replaces the findings about its missing parts with a single finding.
pub(super) fn excuse_gaps(
    model: &Model,
    file: &ModelFile,
    format: Option<&FormatTemplate>,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let source = &file.document().source;
    let summary = if let Some(format) = format {
        take(diagnostics, |found| format.is_gap(source, found));
        Some(note(format.finding()))
    } else if diagnostics.is_empty() {
        None
    } else if named::is_template(file.identity()) {
        let gaps = take(diagnostics, |found| named::is_gap(source, found));
        gaps.first().map(|first| {
            let message = format!(
                "this file's path suggests that it is a template, so caffelint assumes \
                     that a script fills in {}",
                counted(gaps.len(), "missing value")
            );
            note(
                Finding::new(first.finding.span, message)
                    .label("the first of them")
                    .help(CHECK_THE_RESULT),
            )
        })
    } else if has_several_placeholders(source, diagnostics) {
        let gaps = take(diagnostics, |found| has_placeholder(source, found));
        let message = format!(
            "this file is a template, with {} for a script to fill in",
            counted(gaps.len(), "placeholder")
        );
        let finding = Finding::new(gaps[0].finding.span, message).help(CHECK_THE_RESULT);
        // This is an error if the file is meant to be loaded unchanged, for example because a solver names it.
        let severity = if head::is_meant_to_load(file) {
            Severity::Error
        } else {
            Severity::Note
        };
        Some(Diagnostic {
            severity,
            ..note(finding)
        })
    } else {
        model.nets_in(file.document()).next().and_then(|net| {
            digits::excuse(net, diagnostics).or_else(|| head::excuse(file, net, diagnostics))
        })
    };
    diagnostics.extend(summary);
}

/// Removes the diagnostics for which `is_gap` is true, and returns them in file order.
fn take(
    diagnostics: &mut Vec<Diagnostic>,
    is_gap: impl Fn(&Diagnostic) -> bool,
) -> Vec<Diagnostic> {
    let mut gaps: Vec<_> = diagnostics.extract_if(.., |found| is_gap(found)).collect();
    gaps.sort_by_key(|gap| gap.finding.span);
    gaps
}

fn note(finding: Finding) -> Diagnostic {
    Diagnostic {
        rule: TEMPLATE_PLACEHOLDER,
        severity: Severity::Note,
        finding,
    }
}

/// Whether the file has at least two placeholders. An unquoted lower-case word may be a typo, so it does not count.
fn has_several_placeholders(source: &Source, diagnostics: &[Diagnostic]) -> bool {
    let is_marked = |found: &&Diagnostic| {
        is_placeholder(found)
            && !source
                .text(found.finding.span)
                .starts_with(|first: char| first.is_lowercase())
    };
    diagnostics.iter().filter(is_marked).count() > 1
}

fn is_placeholder(found: &Diagnostic) -> bool {
    matches!(found.rule.check, Check::Faults(FaultKind::Placeholder))
}

/// Whether the finding is about a placeholder, either unquoted or inside a string.
fn has_placeholder(source: &Source, found: &Diagnostic) -> bool {
    let written = source.text(found.finding.span);
    is_placeholder(found)
        || written.starts_with(['"', '\'', '$']) && written.contains(PLACEHOLDER_MARKS)
}

/// Whether the finding is about a bottom that no layer produces, and that is not a typo of another blob's name.
fn is_missing_blob(found: &Diagnostic) -> bool {
    found.finding.is_omission && matches!(found.rule.check, Check::Faults(FaultKind::UnknownBottom))
}

/// Returns the line around `at`, limited to 200 bytes on each side, because a whole net may be on one line.
fn line_around(source: &Source, at: usize) -> Span {
    const REACH: usize = 200;
    let in_line = |byte: &&u8| **byte != b'\n';
    let (before, after) = source.bytes.split_at(at);
    Span::new(
        at - before.iter().rev().take(REACH).take_while(in_line).count(),
        at + after.iter().take(REACH).take_while(in_line).count(),
    )
}

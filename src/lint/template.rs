//! A file whose name marks it as a template is not meant to load as it is.

use std::path::Path;

use super::Diagnostic;
use crate::fault::FaultKind;
use crate::finding::{Finding, Severity};
use crate::model::Document;
use crate::rules::{self, Check};
use crate::wording::counted;

const MARKS: [&str; 5] = ["template", "templates", "templ", "tmpl", "tpl"];

/// Puts one note in place of a template's errors and warnings.
pub(super) fn fold(document: &Document, diagnostics: &mut Vec<Diagnostic>) {
    let faults = || {
        diagnostics
            .iter()
            .filter(|found| found.severity > Severity::Note)
    };
    let Some(first) = faults().min_by_key(|found| found.finding.span) else {
        return;
    };
    if !is_template(&document.source.path) {
        return;
    }
    let Some(rule) =
        rules::all().find(|rule| matches!(rule.check, Check::Faults(FaultKind::Placeholder)))
    else {
        return;
    };
    let message = format!(
        "this is a template by its name, so {} in it went unreported",
        counted(faults().count(), "finding")
    );
    let help = format!(
        "Lint the file that is generated from it. The first is: {}.",
        first.finding.message
    );
    let finding = Finding::new(first.finding.span, message).help(help);
    *diagnostics = vec![Diagnostic {
        rule,
        severity: Severity::Note,
        finding,
        yields_to_solver: false,
    }];
}

/// By a word of the file's name, or by the whole name of its folder.
fn is_template(path: &Path) -> bool {
    let is_mark = |word: &str| MARKS.iter().any(|mark| word.eq_ignore_ascii_case(mark));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let folder = path
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default()
        .to_string_lossy();
    name.split(|character: char| !character.is_ascii_alphabetic())
        .any(is_mark)
        || is_mark(&folder)
}

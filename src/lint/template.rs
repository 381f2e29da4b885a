//! A file whose name marks it as a template may have gaps for a script to fill. What it does hold is checked.

use std::path::Path;

use super::Diagnostic;
use crate::base::fault::FaultKind;
use crate::base::finding::{Finding, Severity};
use crate::base::source::{Source, Span};
use crate::base::wording::counted;
use crate::lint::rules::{self, Category, Check};
use crate::project::ModelFile;

const NAMES: [&str; 5] = ["template", "templates", "templ", "tmpl", "tpl"];
/// Those of the shell, Python, Jinja and CMake, as they show inside a string.
const PLACEHOLDER_MARKS: [char; 5] = ['$', '{', '%', '@', '<'];
/// What a template engine makes of a whole line, and no parser can read.
const ENGINE_MARKS: [&str; 5] = ["{{", "}}", "{%", "<%", "$"];

/// Puts one note in place of the errors and warnings about a template's gaps.
pub(super) fn excuse_gaps(file: &ModelFile, diagnostics: &mut Vec<Diagnostic>) {
    if diagnostics.is_empty() || !is_template(file.identity()) {
        return;
    }
    let gaps: Vec<Diagnostic> = diagnostics
        .extract_if(.., |found| is_gap(&file.document().source, found))
        .collect();
    let first = gaps
        .iter()
        .map(|gap| &gap.finding)
        .min_by_key(|gap| gap.span);
    let rule =
        rules::all().find(|rule| matches!(rule.check, Check::Faults(FaultKind::Placeholder)));
    let Some((first, rule)) = first.zip(rule) else {
        return;
    };
    let message = format!(
        "this is a template by its name, and has {} for a script to fill",
        counted(gaps.len(), "gap")
    );
    let help = format!(
        "Lint the file that is generated from it. The first is: {}.",
        first.message
    );
    diagnostics.push(Diagnostic {
        rule,
        severity: Severity::Note,
        finding: Finding::new(first.span, message).help(help),
    });
}

fn is_gap(source: &Source, found: &Diagnostic) -> bool {
    let written = source.text(found.finding.span);
    let is_open_string =
        written.starts_with(['"', '\'', '$']) && written.contains(PLACEHOLDER_MARKS);
    let is_placeholder = match found.rule.check {
        Check::Faults(FaultKind::Placeholder | FaultKind::MissingField) => true,
        Check::Faults(FaultKind::ValueType) => written
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_'),
        _ if found.rule.category == Category::Syntax => {
            let line = source.text(line_around(source, found.finding.span.start()));
            ENGINE_MARKS.iter().any(|mark| line.contains(mark))
        }
        _ => false,
    };
    found.finding.is_omission || is_open_string || is_placeholder
}

/// No further than a line of ordinary length, since a whole net may stand on one.
fn line_around(source: &Source, at: usize) -> Span {
    const REACH: usize = 200;
    let in_line = |byte: &&u8| **byte != b'\n';
    let (before, after) = source.bytes.split_at(at);
    Span::new(
        at - before.iter().rev().take(REACH).take_while(in_line).count(),
        at + after.iter().take(REACH).take_while(in_line).count(),
    )
}

/// By a word of the file's name, or by the whole name of its folder.
fn is_template(path: &Path) -> bool {
    let is_mark = |word: &str| NAMES.iter().any(|mark| word.eq_ignore_ascii_case(mark));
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

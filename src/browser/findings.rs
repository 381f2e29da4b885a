//! Findings with their places as a JavaScript string counts them.

use serde_json::{Value, json};

use crate::base::finding::Edit;
use crate::base::source::{Source, Span};
use crate::lint::{Diagnostic, FileReport, located};

pub fn all(reports: &[FileReport]) -> Value {
    located(reports)
        .map(|(source, diagnostic)| one(source, diagnostic))
        .collect()
}

pub fn utf16_offset(source: &Source, offset: usize) -> usize {
    source
        .lines()
        .utf16_length(&source.bytes, 0..offset.min(source.bytes.len()))
}

/// Adds `path`, `from` and `to` to an object.
fn placed(source: &Source, span: Span, mut object: Value) -> Value {
    object["path"] = json!(source.path.to_string_lossy());
    object["from"] = json!(utf16_offset(source, span.start()));
    object["to"] = json!(utf16_offset(source, span.end()));
    object
}

fn one(source: &Source, diagnostic: &Diagnostic) -> Value {
    let finding = &diagnostic.finding;
    let related = finding.related.iter().map(|label| {
        let file = label.file.as_deref().unwrap_or(source);
        placed(file, label.span, json!({ "message": label.text }))
    });
    let edit_in =
        |file: &Source, edit: &Edit| placed(file, edit.span, json!({ "text": edit.text }));
    let fix = finding.fix.as_ref().map(|fix| {
        let here = fix.edits.iter().map(|edit| edit_in(source, edit));
        let elsewhere = finding.edits_elsewhere.iter().map(|(file, edit)| edit_in(file, edit));
        json!({ "title": fix.title, "safe": fix.safe, "edits": Value::from_iter(here.chain(elsewhere)) })
    });
    let start = source.position(finding.span.start());
    let fields = json!({
        "line": start.line,
        "column": start.column,
        "rule": diagnostic.rule.name,
        "category": diagnostic.rule.category.name(),
        "severity": diagnostic.severity,
        "message": finding.message,
        "help": finding.help,
        "layer": finding.layer,
        "related": Value::from_iter(related),
        "fix": fix,
    });
    placed(source, finding.span, fields)
}

//! Converts findings for caffelint's web page. Offsets are in UTF-16 units, because JavaScript strings use them.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use crate::base::finding::{self, Severity};
use crate::base::gap::Remedy;
use crate::base::source::{Source, Span};
use crate::lint::Diagnostic;

#[derive(Serialize)]
pub struct Finding {
    #[serde(flatten)]
    range: Range,
    line: usize,
    column: usize,
    rule: &'static str,
    category: &'static str,
    severity: Severity,
    message: String,
    help: String,
    remedy: Option<Remedy>,
    label: String,
    subject: Option<String>,
    layer: Option<String>,
    related: Vec<Related>,
    fix: Option<Fix>,
    guess: Option<Fix>,
}

#[derive(Serialize)]
struct Range {
    path: PathBuf,
    from: usize,
    to: usize,
}

#[derive(Serialize)]
struct Related {
    #[serde(flatten)]
    range: Range,
    message: String,
}

#[derive(Serialize)]
pub struct Fix {
    title: String,
    safe: bool,
    edits: Vec<Edit>,
}

#[derive(Serialize)]
struct Edit {
    #[serde(flatten)]
    range: Range,
    text: String,
}

impl Range {
    fn new(source: &Source, span: Span) -> Self {
        Self {
            path: source.path.clone(),
            from: source.utf16_offset(span.start()),
            to: source.utf16_offset(span.end()),
        }
    }
}

impl Edit {
    fn new(source: &Source, edit: &finding::Edit) -> Self {
        Self {
            range: Range::new(source, edit.span),
            text: edit.text.clone(),
        }
    }
}

impl Fix {
    /// `source` is the file of the finding that this fix belongs to.
    pub fn new(source: &Arc<Source>, fix: &finding::Fix) -> Self {
        let parts = fix.by_file(source);
        let edits = parts
            .iter()
            .flat_map(|part| part.edits.iter().map(|edit| Edit::new(part.source, edit)));
        Self {
            title: fix.title.to_string(),
            safe: fix.safe,
            edits: edits.collect(),
        }
    }
}

impl Finding {
    pub fn new(source: &Arc<Source>, diagnostic: &Diagnostic) -> Self {
        let finding = &diagnostic.finding;
        let related = finding.related.iter().map(|label| Related {
            range: Range::new(label.file.as_deref().unwrap_or(source), label.span),
            message: label.text.to_string(),
        });
        let start = source.position(finding.span.start());
        Self {
            range: Range::new(source, finding.span),
            line: start.line,
            column: start.column,
            rule: diagnostic.rule.name,
            category: diagnostic.rule.category.name(),
            severity: diagnostic.severity,
            message: finding.message.clone(),
            help: finding.help.without_flags().lines().join("\n"),
            remedy: finding.help.remedy.as_deref().cloned(),
            label: finding.label.clone(),
            subject: finding.subject.clone(),
            layer: finding.layer.clone(),
            related: related.collect(),
            fix: finding.fix.as_ref().map(|fix| Fix::new(source, fix)),
            guess: finding.guess.as_ref().map(|fix| Fix::new(source, fix)),
        }
    }

    pub fn without_fixes(self) -> Self {
        Self {
            fix: None,
            guess: None,
            ..self
        }
    }
}

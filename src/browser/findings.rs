//! Findings with their places as a JavaScript string counts them.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use crate::base::finding::{self, Severity};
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
    layer: Option<String>,
    related: Vec<Related>,
    fix: Option<Fix>,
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
struct Fix {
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

pub fn utf16_offset(source: &Source, offset: usize) -> usize {
    source.lines().utf16_length(&source.bytes, 0..offset)
}

impl Range {
    fn new(source: &Source, span: Span) -> Self {
        Self {
            path: source.path.clone(),
            from: utf16_offset(source, span.start()),
            to: utf16_offset(source, span.end()),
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

impl Finding {
    pub fn new(source: &Arc<Source>, diagnostic: &Diagnostic) -> Self {
        let finding = &diagnostic.finding;
        let related = finding.related.iter().map(|label| Related {
            range: Range::new(label.file.as_deref().unwrap_or(source), label.span),
            message: label.text.to_string(),
        });
        let fix = finding.fix.as_ref().map(|fix| {
            let parts = fix.by_file(source);
            let edits = parts
                .iter()
                .flat_map(|part| part.edits.iter().map(|edit| Edit::new(part.source, edit)));
            Fix {
                title: fix.title.to_string(),
                safe: fix.safe,
                edits: edits.collect(),
            }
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
            help: finding.help.clone(),
            layer: finding.layer.clone(),
            related: related.collect(),
            fix,
        }
    }
}

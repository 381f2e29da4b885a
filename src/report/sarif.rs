//! SARIF 2.1.0.

use std::io::{self, Write};
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::json::Place;
use super::{InRepository, errors_first, file_reference, spelled_out, write_json};
use crate::base::fix::FileEdits;
use crate::base::source::{Source, Span};
use crate::lint::rules::{self, Rule};
use crate::lint::{Diagnostic, FileReport};

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'a str,
    version: &'a str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    column_kind: &'a str,
    results: Results<'a>,
}

struct Results<'a> {
    reports: &'a [FileReport],
    in_repository: InRepository<'a>,
}

pub fn write(
    out: &mut dyn Write,
    reports: &[FileReport],
    in_repository: InRepository,
) -> io::Result<()> {
    let rules: Vec<Value> = rules::all().map(descriptor).collect();
    let version = env!("CARGO_PKG_VERSION");
    let tool = json!({ "driver": { "name": "caffelint", "version": version, "rules": rules } });
    let runs = [Run {
        tool,
        column_kind: "unicodeCodePoints",
        results: Results {
            reports,
            in_repository,
        },
    }];
    write_json(
        out,
        &Log {
            schema: "https://json.schemastore.org/sarif-2.1.0.json",
            version: "2.1.0",
            runs,
        },
    )
}

impl Serialize for Results<'_> {
    /// Serialises the results one at a time, because each takes kilobytes of memory as a `Value`.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let found = errors_first(self.reports).into_iter();
        serializer
            .collect_seq(found.map(|(source, found)| result(source, found, self.in_repository)))
    }
}

fn descriptor(rule: &Rule) -> Value {
    let page = super::rules::page(rule, "#");
    json!({
        "id": rule.name,
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": rule.explanation },
        "help": { "text": page, "markdown": page },
        "defaultConfiguration": { "level": rule.severity },
        "properties": { "tags": [rule.category.name()] },
    })
}

/// Escapes brackets and braces, because SARIF reads them as links and placeholders even in plain
/// messages.
fn message(text: &str) -> Value {
    let text = spelled_out(text)
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({ "text": text })
}

fn region(source: &Source, span: Span) -> Value {
    let Place {
        line,
        column,
        end_line,
        end_column,
    } = Place::new(source, span);
    json!({
        "startLine": line,
        "startColumn": column,
        "endLine": end_line,
        "endColumn": end_column,
    })
}

fn result(
    source: &Arc<Source>,
    Diagnostic {
        rule,
        severity,
        finding,
        ..
    }: &Diagnostic,
    in_repository: InRepository,
) -> Value {
    let artifact = |file: &Source| json!({ "uri": file_reference(&in_repository(&file.path)) });
    let place =
        |file, span| json!({ "artifactLocation": artifact(file), "region": region(file, span) });
    let related = finding.related.iter().enumerate().map(|(id, label)| {
        let place = place(label.file.as_deref().unwrap_or(source), label.span);
        json!({ "id": id, "physicalLocation": place, "message": message(&label.text) })
    });
    let fixes = finding.fix.iter().map(|fix| {
        let change = |part: FileEdits| {
            let replacements = part.edits.iter().map(|edit| {
                let deleted = region(part.source, edit.span);
                json!({ "deletedRegion": deleted, "insertedContent": { "text": edit.text } })
            });
            json!({ "artifactLocation": artifact(part.source), "replacements": Vec::from_iter(replacements) })
        };
        json!({
            "description": message(&fix.title),
            "artifactChanges": Vec::from_iter(fix.by_file(source).into_iter().map(change)),
            "properties": { "safe": fix.safe },
        })
    });
    json!({
        "ruleId": rule.name,
        "ruleIndex": rules::all().position(|known| known.name == rule.name),
        "level": severity,
        "message": message(&format!("{}. {}", finding.message, finding.help.paragraph())),
        "locations": [{ "physicalLocation": place(source, finding.span) }],
        "relatedLocations": related.collect::<Vec<_>>(),
        "fixes": fixes.collect::<Vec<_>>(),
    })
}

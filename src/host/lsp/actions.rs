//! Quick fixes, fix-all, and silencing a rule.

use std::sync::Arc;

use serde_json::{Value, json};

use super::formatting::changed_lines;
use super::requests::Query;
use crate::base::files::Overlay;
use crate::base::source::{Span, UTF8_BOM};
use crate::host;
use crate::lint::{self, FileReport, Filter};
use crate::project::settings::Settings;
use crate::report::inert;

pub const FIX_ALL: &str = "source.fixAll.caffelint";
/// The command whose one argument is an edit, which the server asks the editor to apply.
pub const APPLY: &str = "caffelint.apply";

pub fn actions(query: &Query) -> Value {
    let client = query.workspace.client;
    if client.takes_action_literals {
        return literals(query).into();
    }
    if !client.applies_edits {
        return json!([]);
    }
    let command = |action: Value| json!({ "title": action["title"], "command": APPLY, "arguments": [action["edit"]] });
    literals(query).into_iter().map(command).collect()
}

fn literals(query: &Query) -> Vec<Value> {
    let Some(report) = query.workspace.reports.get(&query.uri) else {
        return Vec::new();
    };
    let is_wanted = |kind: &str| {
        query.context["only"].as_array().is_none_or(|only| {
            only.iter()
                .filter_map(Value::as_str)
                .any(|wanted| kind.starts_with(wanted))
        })
    };
    let source = &query.source;
    let lines = query.source.lines();
    let asked = lines.line_of(query.span.start())..=lines.line_of(query.span.end());
    let mut actions = Vec::new();
    for found in report
        .diagnostics
        .iter()
        .filter(|found| {
            is_wanted("quickfix") && asked.contains(&lines.line_of(found.finding.span.start()))
        })
        .take(50)
    {
        let diagnostics = [query.workspace.diagnostic(&query.uri, source, found)];
        let action = |title: String, edit: Value, is_preferred: bool| {
            json!({
                "title": inert(&title),
                "kind": "quickfix",
                "diagnostics": diagnostics,
                "isPreferred": is_preferred,
                "edit": edit,
            })
        };
        if let Some(fix) = &found.finding.fix {
            let title = if fix.safe {
                fix.title.clone()
            } else {
                format!("{} (may change behaviour)", fix.title)
            };
            actions.push(action(
                title,
                query.changes(fix.edits.iter().map(|edit| (edit.span, edit.text.as_str()))),
                fix.safe,
            ));
        }
        let rule = found.rule.name;
        let line = lines.span(lines.line_of(found.finding.span.start()));
        let end = Span::at(line.start() + source.bytes[line.range()].trim_ascii_end().len());
        actions.push(action(
            format!("Silence {rule} here"),
            query.changes([(end, &*format!("  # caffelint: ignore[{rule}]"))]),
            false,
        ));
        let start = Span::at(if source.bytes.starts_with(UTF8_BOM) {
            UTF8_BOM.len()
        } else {
            0
        });
        let comment = format!("# caffelint: ignore-file[{rule}]{}", source.newline());
        actions.push(action(
            format!("Silence {rule} in this file"),
            query.changes([(start, &*comment)]),
            false,
        ));
    }
    if is_wanted(FIX_ALL) {
        actions.extend(fix_all(query, report).map(|edit| {
            json!({
                "title": "Apply all of caffelint's safe fixes",
                "kind": FIX_ALL,
                "edit": edit,
            })
        }));
    }
    actions
}

fn fix_all(query: &Query, report: &FileReport) -> Option<Value> {
    let relint = |files: &Overlay| {
        let project = host::project(files, Settings::default());
        project
            .read(&query.source.path)
            .and_then(|source| lint::lint(&project, Arc::new(source), Some(&Filter::default())))
            .unwrap_or_default()
    };
    // The file may be open under another name too, with another text.
    let mut files = query.workspace.files.clone();
    files.set(&query.source.path, query.source.bytes.to_vec());
    let report = FileReport {
        source: query.source.clone(),
        ..report.clone()
    };
    let changes = lint::fix::settle(
        &files,
        &[report],
        false,
        |path| path == query.source.path,
        relint,
    );
    let change = changes
        .into_values()
        .next()
        .filter(|change| !change.has_new_syntax_error())?;
    let (span, text) = changed_lines(
        str::from_utf8(&change.before).ok()?,
        str::from_utf8(&change.after).ok()?,
    );
    Some(query.changes([(span, text)]))
}

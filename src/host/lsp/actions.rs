//! Quick fixes, fix-all, and silencing a rule.

use std::path::Path;
use std::sync::Arc;

use super::diagnostics;
use super::formatting::changed_lines;
use super::protocol::{CodeAction, CodeActions, Command, WorkspaceEdit};
use super::query::Query;
use crate::base::files::{Boundary, Files, Overlay};
use crate::base::finding::{Edit, Fix, Severity};
use crate::base::source::{Source, Span, UTF8_BOM};
use crate::host;
use crate::lint::rules::Category;
use crate::lint::{self, Diagnostic, FileReport, Filter};
use crate::project::settings::Settings;
use crate::report::inert;

pub const QUICK_FIX: &str = "quickfix";
pub const FIX_ALL: &str = "source.fixAll.caffelint";
/// The LSP command that applies a fix, for editors that accept only commands and not `CodeAction` objects. Its only
/// argument is the edit.
pub const APPLY: &str = "caffelint.apply";

pub fn actions(query: &Query) -> CodeActions {
    let client = query.workspace.client;
    if client.takes_action_literals {
        return CodeActions::Literals(literals(query));
    }
    if !client.applies_edits {
        return CodeActions::Commands(Vec::new());
    }
    let command = |action: CodeAction| Command {
        title: action.title,
        command: APPLY,
        arguments: [action.edit],
    };
    CodeActions::Commands(literals(query).into_iter().map(command).collect())
}

fn literals(query: &Query) -> Vec<CodeAction> {
    let Some(report) = query.workspace.reports.get(&query.uri) else {
        return Vec::new();
    };
    let is_wanted = |kind: &str| {
        let only = query.context.only.as_ref();
        only.is_none_or(|only| only.iter().any(|wanted| kind.starts_with(wanted)))
    };
    let source = &query.source;
    let lines = query.source.editor_lines();
    let asked = lines.line_of(query.span.start())..=lines.line_of(query.span.end());
    let mut actions = Vec::new();
    for found in report
        .diagnostics
        .iter()
        .filter(|found| {
            is_wanted(QUICK_FIX) && asked.contains(&lines.line_of(found.finding.span.start()))
        })
        .take(50)
    {
        let workspace = query.workspace;
        let diagnostic = diagnostics::convert(&workspace.documents, &query.uri, source, found);
        let action = |title: String, edit: WorkspaceEdit, is_preferred: bool| CodeAction {
            title: inert(&title).to_string(),
            kind: QUICK_FIX,
            diagnostics: vec![diagnostic.clone()],
            is_preferred,
            edit,
        };
        if let Some(fix) = &found.finding.fix
            && let Some(edit) = quick_fix(query, fix)
        {
            let title = if fix.safe {
                fix.title.clone()
            } else {
                format!("{} (may change behaviour)", fix.title)
            };
            actions.push(action(title, edit, fix.safe));
        }
        if let Some(guess) = &found.finding.guess
            && let Some(edit) = quick_fix(query, guess)
        {
            actions.push(action(format!("{} (a guess)", guess.title), edit, false));
        }
        for (title, at, comment) in silencing_comments(source, found) {
            actions.push(action(
                title,
                query.edit([(Span::at(at), &*comment)]),
                false,
            ));
        }
    }
    if is_wanted(FIX_ALL) {
        actions.extend(fix_all(query, report).map(|edit| CodeAction {
            title: "Apply all of caffelint's safe fixes".to_owned(),
            kind: FIX_ALL,
            diagnostics: Vec::new(),
            is_preferred: false,
            edit,
        }));
    }
    actions
}

/// Returns the comments that would silence a finding, each as (action title, offset, comment text).
fn silencing_comments(source: &Source, found: &Diagnostic) -> Vec<(String, usize, String)> {
    // A syntax error cannot be silenced: Caffe still rejects the file, and the comment itself might
    // not parse.
    let is_in_the_text = found.rule.category == Category::Syntax;
    if is_in_the_text && found.rule.severity == Severity::Error {
        return Vec::new();
    }
    let rule = found.rule.name;
    let mut comments = Vec::new();
    let line = source.lines().around(found.finding.span.start());
    let text = source.bytes[line.range()].trim_ascii_end();
    // Do not append to a blank or comment line, where the comment would apply to the next line.
    // Also skip a line with a lone CR, which Caffe does not treat as a line break.
    let takes_a_comment =
        !matches!(text.trim_ascii_start(), [] | [b'#', ..]) && !text.contains(&b'\r');
    // A finding with a `need` (a missing feature of a Caffe fork) is reported once for many lines. Do not offer to
    // silence it on one line, because it would just appear on the next one.
    if takes_a_comment && found.finding.need.is_none() {
        comments.push((
            format!("Silence {rule} here"),
            line.start() + text.len(),
            format!("  # caffelint: ignore[{rule}]"),
        ));
    }
    let has_bom = source.bytes.starts_with(UTF8_BOM);
    comments.push((
        format!("Silence {rule} in this file"),
        if has_bom { UTF8_BOM.len() } else { 0 },
        format!("# caffelint: ignore-file[{rule}]{}", source.newline()),
    ));
    comments
}

/// Returns `None` if one of the fix's files cannot or should not be edited, so that a partial fix
/// is never offered.
fn quick_fix(query: &Query, fix: &Fix) -> Option<WorkspaceEdit> {
    let documents = &query.workspace.documents;
    let files = &documents.files;
    let may_change = |path: &Path| {
        let boundary = Boundary::around(files, &files.identity(&query.source.path));
        boundary.contains(files, &files.identity(path))
            && !host::project(files, Settings::default()).is_excluded(path)
            && !host::disk::is_read_only(path)
    };
    let mut whole = WorkspaceEdit::default();
    for part in fix.by_file(&query.source) {
        let uri = if part.source.path == query.source.path {
            query.uri.clone()
        } else if may_change(&part.source.path) {
            documents.uri_to_edit(part.source)?
        } else {
            return None;
        };
        let convert = |edit: &&Edit| documents.encoding.edit(part.source, edit.span, &edit.text);
        whole
            .changes
            .insert(uri, part.edits.iter().map(convert).collect());
    }
    Some(whole)
}

fn fix_all(query: &Query, report: &FileReport) -> Option<WorkspaceEdit> {
    let relint = |files: &Overlay, _: Option<&_>| {
        let project = host::project(files, Settings::default());
        project
            .read(&query.source.path)
            .and_then(|source| lint::lint(&project, Arc::new(source), Some(&Filter::default())))
            .unwrap_or_default()
    };
    // Use this document's text, because the same file may also be open under another URI with a
    // different text.
    let mut files = query.workspace.documents.files.clone();
    files.set(&query.source.path, query.source.bytes.to_vec());
    let report = FileReport {
        source: query.source.clone(),
        ..report.clone()
    };
    let settled = lint::fix::settle(
        &files,
        &[report],
        false,
        |path| path == query.source.path,
        relint,
    );
    let change = (settled.transactions.first()?.changes)
        .get(&query.source.path)
        .filter(|change| !change.has_new_syntax_error())?;
    let (span, text) = changed_lines(
        str::from_utf8(&change.before).ok()?,
        str::from_utf8(&change.after).ok()?,
    );
    Some(query.edit([(span, text)]))
}

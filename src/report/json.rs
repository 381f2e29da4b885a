use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;

use super::acts;
use crate::base::finding::{self, Severity};
use crate::base::source::{Source, Span};
use crate::lint::{Diagnostic, FileReport, located};

#[derive(Serialize)]
pub struct Place {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl Place {
    pub fn new(source: &Source, span: Span) -> Self {
        let start = source.position(span.start());
        let end = source.position(span.end());
        Self {
            line: start.line,
            column: start.column,
            end_line: end.line,
            end_column: end.column,
        }
    }
}

#[derive(Serialize)]
struct Related<'a> {
    /// Present only if the place is in a different file from the finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, str>>,
    message: &'a str,
    #[serde(flatten)]
    place: Place,
}

#[derive(Serialize)]
struct Edit<'a> {
    /// Present only in a `multi_file_fix`.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, str>>,
    text: &'a str,
    #[serde(flatten)]
    place: Place,
}

#[derive(Serialize)]
struct Fix<'a> {
    title: &'a str,
    safe: bool,
    edits: Vec<Edit<'a>>,
}

#[derive(Serialize)]
pub struct JsonFinding<'a> {
    file: Cow<'a, str>,
    rule: &'a str,
    category: &'a str,
    severity: Severity,
    message: &'a str,
    help: String,
    #[serde(flatten)]
    place: Place,
    layer: Option<&'a str>,
    related: Vec<Related<'a>>,
    fix: Option<Fix<'a>>,
    /// A fix that also edits other files. It is kept out of `fix`, because a program that reads
    /// only `fix` would apply just part of it.
    multi_file_fix: Option<Fix<'a>>,
}

impl<'a> Fix<'a> {
    fn new(fix: &'a finding::Fix, own: &'a Arc<Source>) -> Self {
        let parts = fix.by_file(own);
        let names_files = parts.iter().any(|part| part.source.path != own.path);
        let edits = parts.iter().flat_map(|part| {
            part.edits.iter().map(|edit| Edit {
                file: names_files.then(|| part.source.path.to_string_lossy()),
                text: &edit.text,
                place: Place::new(part.source, edit.span),
            })
        });
        Self {
            title: &fix.title,
            safe: fix.safe,
            edits: edits.collect(),
        }
    }

    fn is_multi_file(&self) -> bool {
        self.edits.iter().any(|edit| edit.file.is_some())
    }
}

impl<'a> JsonFinding<'a> {
    pub fn new(
        source: &'a Arc<Source>,
        Diagnostic {
            rule,
            severity,
            finding,
            ..
        }: &'a Diagnostic,
    ) -> Self {
        let mut fix = finding.fix.as_ref().map(|fix| Fix::new(fix, source));
        let multi_file_fix = fix.take_if(|fix| fix.is_multi_file());
        Self {
            file: source.path.to_string_lossy(),
            rule: rule.name,
            category: rule.category.name(),
            severity: *severity,
            message: &finding.message,
            help: finding.help.paragraph(),
            place: Place::new(source, finding.span),
            layer: finding.layer.as_deref(),
            related: finding
                .related
                .iter()
                .map(|label| Related {
                    file: label.file.as_ref().map(|file| file.path.to_string_lossy()),
                    message: &label.text,
                    place: Place::new(label.file.as_deref().unwrap_or(source), label.span),
                })
                .collect(),
            fix,
            multi_file_fix,
        }
    }
}

/// Writes the JSON report, with one diagnostic on each line.
pub fn write(out: &mut dyn Write, reports: &[FileReport]) -> io::Result<()> {
    let checked = super::checked(reports);
    write!(out, "{{\"checked\": {checked}, \"diagnostics\": [")?;
    let entries = located(reports).map(|(source, diagnostic)| JsonFinding::new(source, diagnostic));
    write_lines(out, entries)?;
    write!(out, "], \"not_checked\": [")?;
    write_lines(
        out,
        reports.iter().flat_map(super::not_checked::json_entries),
    )?;
    writeln!(out, "]}}")
}

fn write_lines(
    out: &mut dyn Write,
    entries: impl Iterator<Item = impl Serialize>,
) -> io::Result<()> {
    for (index, entry) in entries.enumerate() {
        write!(out, "{}\n  ", if index == 0 { "" } else { "," })?;
        write_value(out, &entry)?;
    }
    writeln!(out)
}

pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    write_value(out, value)?;
    writeln!(out)
}

fn write_value(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, Inert))?)
}

/// A JSON formatter that also escapes characters that a terminal or a CI log would interpret.
struct Inert;

impl serde_json::ser::Formatter for Inert {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let mut written = 0;
        for (at, character) in text.char_indices() {
            if acts(character) || character == '[' && text[..at].ends_with("##") {
                write!(out, "{}\\u{:04x}", &text[written..at], u32::from(character))?;
                written = at + character.len_utf8();
            }
        }
        out.write_all(&text.as_bytes()[written..])
    }
}

//! Templates for Python's `str.format`, in which `{name}` is a placeholder and every other brace is doubled.

use super::{has_placeholder, line_around};
use crate::base::fault::FaultKind;
use crate::base::finding::Finding;
use crate::base::source::{Source, Span};
use crate::base::wording::counted;
use crate::caffe::model::Document;
use crate::lint::Diagnostic;
use crate::lint::rules::Category;

const LONGEST_PLACEHOLDER: usize = 80;

pub struct FormatTemplate {
    first_brace: Span,
    placeholders: Vec<Span>,
    /// True if a placeholder is alone on its line, so that it may stand for whole fields or layers.
    has_open_line: bool,
    /// The text with each doubled brace replaced by a brace and a space, so that offsets do not change. `None` if the
    /// template has no doubled braces.
    pub undoubled: Option<Source>,
}

impl FormatTemplate {
    /// Returns `None` if the document is not a `str.format` template, for example if a single brace is not part of a placeholder.
    pub fn of(document: &Document) -> Option<Self> {
        let has_fault = |kind| document.faults.iter().any(|fault| fault.kind == kind);
        if !has_fault(FaultKind::Placeholder) && !has_fault(FaultKind::Syntax) {
            return None;
        }
        let source = &document.source;
        let mut text = source.bytes.to_vec();
        let mut placeholders = Vec::new();
        let mut has_blocks = false;
        let first_brace = memchr::memchr(b'{', &text)?;
        let mut at = 0;
        while let Some(distance) = memchr::memchr2(b'{', b'}', &text[at..]) {
            at += distance;
            if text.get(at + 1) == Some(&text[at]) {
                // A doubled brace that opens a block follows a field name. Jinja's `{{ name }}` follows a colon or
                // starts a line.
                if !has_blocks && !follows_a_name(&text[..at]) {
                    return None;
                }
                has_blocks = true;
                text[at + 1] = b' ';
                at += 2;
            } else {
                let end = at + placeholder_length(&text[at..])?;
                // `${name}` is a shell variable, not a `str.format` placeholder.
                if text[..at].ends_with(b"$") {
                    return None;
                }
                placeholders.push(Span::new(at, end));
                at = end;
            }
        }
        let is_placeholder = |span: Span| placeholders.binary_search(&span).is_ok();
        let mut faults = document.faults.iter();
        if !has_blocks
            && !faults.any(|fault| {
                fault.kind == FaultKind::Placeholder && is_placeholder(fault.finding.span)
            })
        {
            return None;
        }
        let has_open_line = placeholders.iter().any(|&span| {
            source.text(line_around(source, span.start())).trim() == source.text(span)
        });
        Some(Self {
            first_brace: Span::new(first_brace, first_brace + 1),
            placeholders,
            has_open_line,
            undoubled: has_blocks.then(|| Source::new(&source.path, text)),
        })
    }

    pub(super) fn is_gap(&self, source: &Source, found: &Diagnostic) -> bool {
        let line = line_around(source, found.finding.span.start());
        let next = self
            .placeholders
            .partition_point(|span| span.start() < line.start());
        let is_by_a_placeholder = self
            .placeholders
            .get(next)
            .is_some_and(|span| span.start() < line.end());
        has_placeholder(source, found)
            || is_by_a_placeholder && found.rule.category == Category::Syntax
            || self.has_open_line && found.finding.is_omission
    }

    pub(super) fn finding(&self) -> Finding {
        let message = format!(
            "this is a template for Python's str.format, with {}",
            counted(self.placeholders.len(), "placeholder")
        );
        Finding::new(
            *self.placeholders.first().unwrap_or(&self.first_brace),
            message,
        )
        .help(super::CHECK_THE_RESULT)
        .note("caffelint did not check the parts that depend on the placeholders.")
    }
}

fn follows_a_name(before: &[u8]) -> bool {
    let last = before.iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
    last.is_some_and(u8::is_ascii_alphanumeric)
}

/// Returns the length of the placeholder at the start of `text`, such as `{}`, `{0}` or `{rate:.3f}`.
fn placeholder_length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"{")?;
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.[]:!".contains(byte);
    let length = inside
        .iter()
        .take(LONGEST_PLACEHOLDER)
        .take_while(is_part)
        .count();
    (inside.get(length) == Some(&b'}')).then_some(length + 2)
}

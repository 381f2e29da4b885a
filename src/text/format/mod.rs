//! Formats a prototxt in the style of Caffe's examples. It needs no schema, so it works on files for any fork.

mod layout;
mod writer;

use std::borrow::Cow;
use std::path::Path;

use crate::base::fault::FaultKind;
use crate::base::files::MAX_TEXT_BYTES;
use crate::base::source::{Source, Span, UTF8_BOM, Utf16};
use crate::base::wording::grouped;
use crate::text::syntax::{self, Field, Tree, ValueKind, literal};

/// Formatting holds the file twice, to check that its meaning is unchanged. This limit keeps that within 1 GB of memory.
const MAX_FIELDS: usize = 4_000_000;

/// Returns the formatted file, with its original encoding and line endings.
pub fn formatted(path: &Path, bytes: &[u8]) -> Result<Vec<u8>, String> {
    let refusal = |reason: &str| format!("cannot format {}: {reason}", path.display());
    let source = Source::new(path, bytes.to_owned());
    let tree = syntax::parse(&source);
    if let Some(reason) = first_fault(&source, &tree) {
        return Err(refusal(&reason));
    }
    if tree.fields.len() > MAX_FIELDS {
        let limit = grouped(MAX_FIELDS as u64);
        return Err(refusal(&format!("it exceeds the limit of {limit} values")));
    }

    let mut text = layout::lay_out(&source, &tree);
    if text.len() as u64 > MAX_TEXT_BYTES {
        return Err(refusal(&format!(
            "the result would be larger than {} MiB, the limit for a text file",
            MAX_TEXT_BYTES >> 20
        )));
    }
    if source.bytes.starts_with(UTF8_BOM) {
        text.splice(..0, UTF8_BOM.iter().copied());
    }
    if let Some(order) = Utf16::detect(bytes) {
        let mark = order.encode("\u{FEFF}");
        let mark = if bytes.starts_with(&mark) {
            mark
        } else {
            Vec::new()
        };
        let encoded =
            |text: &[u8]| [&mark[..], &order.encode(&String::from_utf8_lossy(text))].concat();
        if encoded(&source.bytes) != bytes {
            return Err(refusal("its UTF-16 encoding is damaged"));
        }
        text = encoded(&text);
    }

    if text != bytes && !says_the_same(&source, &tree, &Source::new(path, text.clone())) {
        return Err(refusal(
            "formatting would change the file's meaning, which is a bug in caffelint. Please report it and attach the file",
        ));
    }
    Ok(text)
}

/// Returns the first error that prevents formatting. A BOM and UTF-16 do not count: Caffe rejects them, but the
/// formatter can preserve them.
fn first_fault(source: &Source, tree: &Tree) -> Option<String> {
    let faults = tree.faults.iter().filter(|fault| {
        let is_kept =
            fault.kind == FaultKind::Encoding && fault.aborts() && fault.finding.fix.is_some();
        !is_kept
    });
    let first = &faults.min_by_key(|fault| fault.finding.span)?.finding;
    if tree.is_too_large {
        return Some(first.message.clone());
    }
    let line = source.position(first.span.start()).line;
    Some(format!("line {line}: {}", first.message))
}

/// A final check against formatter bugs: the new text must have the same fields, nesting and comments as the old text.
fn says_the_same(old: &Source, old_tree: &Tree, new: &Source) -> bool {
    let new_tree = syntax::parse(new);
    let old_fields = old_tree.fields.iter().map(|field| meaning(old, field));
    let new_fields = new_tree.fields.iter().map(|field| meaning(new, field));
    let text =
        |source: &Source, span: &Span| source.bytes[span.range()].trim_ascii_end().to_owned();
    let old_comments = old_tree.comments.iter().map(|span| text(old, span));
    let new_comments = new_tree.comments.iter().map(|span| text(new, span));
    first_fault(new, &new_tree).is_none()
        && old_fields.eq(new_fields)
        && old_comments.eq(new_comments)
}

/// Returns what formatting must not change in a field: its name, its value, and the index at which its descendants end.
fn meaning<'s>(source: &'s Source, field: &Field) -> (&'s [u8], ValueKind, Cow<'s, [u8]>, u32) {
    let written = &source.bytes[field.value.range()];
    let value = match field.kind {
        ValueKind::Block | ValueKind::EmptyList => Cow::default(),
        ValueKind::Text if field.is_plain => written[1..written.len() - 1].into(),
        ValueKind::Word | ValueKind::Number if !written.starts_with(b"-") => written.into(),
        // Compare token by token, because a space may follow a minus sign, and a comment may lie between two strings.
        _ => {
            let mut value = Vec::new();
            for token in syntax::tokens(written) {
                let part = &written[token.span.range()];
                if field.kind == ValueKind::Text {
                    value.extend_from_slice(&literal::string(part));
                } else {
                    value.extend_from_slice(part);
                }
            }
            value.into()
        }
    };
    (
        &source.bytes[field.name.range()],
        field.kind,
        value,
        field.next,
    )
}

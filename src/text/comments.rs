//! Finds the comments that start with `caffelint:`, and the lines that they apply to.

use std::borrow::Cow;

use super::syntax::Tree;
use crate::base::source::{Source, Span};

pub const SEPARATOR: &str = "# caffelint:";

/// Returns the text after `# caffelint:` in a comment, or `None` if there is no directive. An ordinary comment may come
/// before the directive on the same line.
pub fn directive_text(source: &Source, comment: Span) -> Option<Cow<'_, str>> {
    let bytes = &source.bytes[comment.range()];
    let at = memchr::memmem::find(bytes, b"caffelint:")
        .filter(|&at| bytes[..at].trim_ascii_end().ends_with(b"#"))?;
    Some(String::from_utf8_lossy(&bytes[at + "caffelint:".len()..]))
}

pub fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(['[', ' ']).unwrap_or(text.len()))
}

/// Returns the lines on which `caffelint: ignore` comments suppress findings.
pub fn silenced_lines(source: &Source, tree: &Tree) -> Vec<Span> {
    let silences = |comment: &&Span| {
        directive_text(source, **comment).is_some_and(|text| {
            text.split(SEPARATOR)
                .any(|part| split_word(part.trim()).0 == "ignore")
        })
    };
    let comments = tree.comments.iter().filter(silences);
    comments
        .map(|&comment| line_scope(source, tree, comment))
        .collect()
}

pub fn line_start(source: &Source, comment: Span) -> usize {
    source.lines().around(comment.start()).start()
}

/// Returns the line that a comment applies to. That is the comment's own line, or the next line with a field if the
/// comment is alone on its line.
pub fn line_scope(source: &Source, tree: &Tree, comment: Span) -> Span {
    let fields = &tree.fields;
    let stands_alone = source.bytes[line_start(source, comment)..comment.start()]
        .trim_ascii()
        .is_empty();
    let next = fields.get(fields.partition_point(|field| field.name.start() < comment.end()));
    let offset = match next {
        Some(field) if stands_alone => field.name.start(),
        _ => comment.start(),
    };
    source.lines().around(offset)
}

//! Formats an open document.

use super::protocol::TextEdit;
use super::query::Query;
use crate::base::source::Span;
use crate::text::format;

/// Returns the edits that format the document. A syntax error gives `None` instead of an error,
/// because editors format on every save and the diagnostics already show the problem.
pub fn edits(query: &Query) -> Option<Vec<TextEdit>> {
    let source = &query.source;
    if query.workspace.project().is_excluded(&source.path) {
        return None;
    }
    let formatted = format::formatted(&source.path, &source.bytes).ok()?;
    if formatted == source.bytes[..] {
        return Some(Vec::new());
    }
    let before = String::from_utf8_lossy(&source.bytes);
    let after = String::from_utf8_lossy(&formatted);
    let (span, text) = changed_lines(&before, &after);
    Some(vec![
        query.workspace.client.encoding.edit(source, span, text),
    ])
}

/// Returns one edit that covers the first to the last changed line. Replacing whole lines never
/// splits a character or a CRLF.
pub fn changed_lines<'a>(before: &str, after: &'a str) -> (Span, &'a str) {
    let same = |(old, new): &(&str, &str)| old == new;
    let head: usize = before
        .split_inclusive('\n')
        .zip(after.split_inclusive('\n'))
        .take_while(same)
        .map(|(line, _)| line.len())
        .sum();
    let tail: usize = before[head..]
        .split_inclusive('\n')
        .rev()
        .zip(after[head..].split_inclusive('\n').rev())
        .take_while(same)
        .map(|(line, _)| line.len())
        .sum();
    (
        Span::new(head, before.len() - tail),
        &after[head..after.len() - tail],
    )
}

//! The fix for a Windows path, whose backslashes the text format reads as escapes.

use crate::base::finding::{Edit, Fix};
use crate::base::source::{Source, Span};
use crate::text::syntax::{Field, ValueKind};

pub fn is_path(source: &Source, field: &Field) -> bool {
    field.kind == ValueKind::Text && holds_a_path(&source.text(field.name))
}

pub fn holds_a_path(field: &str) -> bool {
    const NAMES: [&str; 7] = [
        "source",
        "net",
        "train_net",
        "test_net",
        "weights",
        "snapshot_prefix",
        "file_name",
    ];
    const ENDINGS: [&str; 5] = ["_file", "_folder", "_dir", "_directory", "_path"];
    NAMES.contains(&field) || ENDINGS.iter().any(|ending| field.ends_with(ending))
}

/// Returns a fix for the backslashes in a path string. Returns `None` if a backslash may be something other than a path
/// separator or an escaped character.
pub fn fix_separators(source: &Source, string: Span) -> Option<Fix> {
    let [quote @ (b'"' | b'\''), path @ .., closing] = &source.bytes[string.range()] else {
        return None;
    };
    if quote != closing || path.contains(quote) || ends_in_line_break(path) {
        return None;
    }
    let separators = separators(path)?;
    let edit = |separator: &Span, text: &str| {
        let offset = string.start() + 1;
        Edit::new(
            Span::new(offset + separator.start(), offset + separator.end()),
            text,
        )
    };
    if !path.starts_with(br"\\") {
        let edits: Vec<_> = separators
            .iter()
            .map(|separator| edit(separator, "/"))
            .collect();
        return Some(Fix::new("Use forward slashes", edits).safe_if(true));
    }

    // A network (UNC) path keeps its backslashes, because some forms of it do not accept forward slashes.
    let (single, doubled): (Vec<Span>, Vec<Span>) =
        separators.iter().partition(|span| span.range().len() == 1);
    let mut edits = Vec::new();
    if let [start] = &doubled[..] {
        edits.push(edit(start, r"\\\\"));
    }
    edits.extend(single.iter().map(|separator| edit(separator, r"\\")));
    Some(Fix::new("Double the backslashes", edits).safe_if(true))
}

/// Whether the path ends in an escaped line break or tab. A script leaves one there if it does not trim its input
/// lines.
fn ends_in_line_break(path: &[u8]) -> bool {
    matches!(path, [.., b'\\', b'n' | b'r' | b't'])
}

/// Returns the spans of the path separators, or `None` if a backslash is ambiguous. A doubled backslash is one
/// separator.
fn separators(path: &[u8]) -> Option<Vec<Span>> {
    let is_utf8 = str::from_utf8(path).is_ok();
    let mut separators = Vec::new();
    let mut at = 0;
    while let Some(found) = memchr::memchr(b'\\', &path[at..]) {
        let start = at + found;
        // In GBK and Shift-JIS, the second byte of a character can have the same value as a backslash.
        if !is_utf8 && path[..start].last().is_some_and(|byte| !byte.is_ascii()) {
            return None;
        }
        if let Some(length) = escaped_characters(&path[start..]) {
            at = start + length;
            continue;
        }
        at = match path.get(start + 1) {
            Some(b'\\') => start + 2,
            None | Some(b'.') => start + 1,
            // The backslash may be a shell escape for a space or a bracket, or a Markdown escape for an underscore.
            Some(next) if next.is_ascii() && !next.is_ascii_alphanumeric() => return None,
            Some(_) => start + 1,
        };
        separators.push(Span::new(start, at));
    }
    Some(separators)
}

/// If `text` starts with protobuf's escapes for non-ASCII characters, returns the length of those escapes in bytes.
fn escaped_characters(text: &[u8]) -> Option<usize> {
    const BYTE_ESCAPE: usize = r"\345".len();
    let is_high_byte = |escape: &&[u8]| match escape {
        [b'\\', b'2' | b'3', b'0'..=b'7', b'0'..=b'7'] => true,
        [b'\\', b'x', b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F', low] => low.is_ascii_hexdigit(),
        _ => false,
    };
    let bytes = text.chunks(BYTE_ESCAPE).take_while(is_high_byte).count();
    if bytes > 1 {
        return Some(bytes * BYTE_ESCAPE);
    }
    let digits = text.strip_prefix(br"\u")?.get(..4)?;
    digits
        .iter()
        .all(u8::is_ascii_hexdigit)
        .then_some(r"\u56fe".len())
}

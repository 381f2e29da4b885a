//! Converts between byte offsets and LSP positions, and between paths and URIs.

use std::path::PathBuf;

use serde::Serialize;
use url::Url;

use super::protocol::{Position, Range, TextEdit};
use crate::base::source::{Source, Span};

/// The unit in which a position's `character` is counted.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Encoding {
    #[serde(rename = "utf-8")]
    Utf8,
    #[serde(rename = "utf-16")]
    Utf16,
}

impl Encoding {
    /// Returns how many code units a UTF-8 byte adds. In UTF-16, a continuation byte adds 0, and
    /// the first byte of a four-byte character adds 2.
    fn units(self, byte: u8) -> usize {
        match (self, byte) {
            (Self::Utf16, 0x80..=0xBF) => 0,
            (Self::Utf16, 0xF0..) => 2,
            _ => 1,
        }
    }

    pub fn position(self, source: &Source, offset: usize) -> Position {
        let line = source.editor_lines().line_of(offset);
        let before = source.editor_lines().span(line).start()..offset;
        let character = match self {
            Self::Utf8 => before.len(),
            Self::Utf16 => source.editor_lines().utf16_length(&source.bytes, before),
        };
        Position {
            line: line as u32,
            character: character as u32,
        }
    }

    pub fn range(self, source: &Source, span: Span) -> Range {
        Range {
            start: self.position(source, span.start()),
            end: self.position(source, span.end()),
        }
    }

    pub fn edit(self, source: &Source, span: Span, text: &str) -> TextEdit {
        TextEdit {
            range: self.range(source, span),
            new_text: text.to_owned(),
        }
    }

    /// Returns the byte offset of a position. A position past the end of its line is clamped to
    /// that end.
    pub fn offset(self, source: &Source, position: Position) -> usize {
        let line = source.editor_lines().span(position.line as usize);
        let bytes = &source.bytes[line.range()];
        let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
        let mut units = 0;
        let is_reached = |&byte: &u8| {
            let is_reached = units >= position.character as usize && byte & 0xC0 != 0x80;
            units += self.units(byte);
            is_reached
        };
        line.start() + bytes.iter().position(is_reached).unwrap_or(bytes.len())
    }

    pub fn span(self, source: &Source, range: Range) -> Span {
        let start = self.offset(source, range.start);
        Span::new(start, self.offset(source, range.end).max(start))
    }
}

/// Returns the path for a URI. A document without a file, such as `untitled:1`, is treated as a
/// file in the current folder.
pub fn path_of(uri: &str) -> PathBuf {
    if let Ok(url) = Url::parse(uri)
        && url.scheme() == "file"
        && let Ok(path) = url.to_file_path()
    {
        return path;
    }
    uri.replace(['/', ':'], "_").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn a_uri_of_another_machine_is_no_local_path() {
        assert_eq!(path_of("file:///a%20b/net"), PathBuf::from("/a b/net"));
        assert!(path_of("file://server/share/net").is_relative());
    }

    #[test]
    #[cfg(windows)]
    fn a_uri_names_a_drive_or_a_share() {
        for (uri, path) in [
            ("file:///C:/a%20b/net", r"C:\a b\net"),
            ("file://server/share/net", r"\\server\share\net"),
        ] {
            assert_eq!(path_of(uri), PathBuf::from(path));
            assert_eq!(crate::report::file_reference(path.as_ref()), uri);
        }
        assert_eq!(path_of("file:///c%3A/net"), PathBuf::from(r"C:\net"));
    }
}

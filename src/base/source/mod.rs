//! A source file's bytes, and positions in them.

mod lines;
mod span;
mod stand_in;

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::OnceLock;

pub use lines::{Lines, Position};
pub use span::{Span, Spanned};
pub use stand_in::StandIn;

pub const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

pub struct Source {
    pub path: PathBuf,
    /// The file's contents as they are on disk, except that UTF-16 is converted to UTF-8.
    pub bytes: Bytes,
    pub was_utf16: bool,
    lines: OnceLock<Lines>,
    editor_lines: OnceLock<Lines>,
}

/// A file's contents. They are stored as a `String` if they are valid UTF-8, so that slices need no further validation.
pub struct Bytes(Result<String, Vec<u8>>);

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0
            .as_ref()
            .map_or_else(|bytes| &bytes[..], String::as_bytes)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.path.fmt(f)
    }
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, bytes: Vec<u8>) -> Self {
        let decoded = Utf16::detect(&bytes).map(|order| order.decode(&bytes));
        Self {
            path: path.into(),
            was_utf16: decoded.is_some(),
            bytes: Bytes(decoded.map_or_else(
                || String::from_utf8(bytes).map_err(|error| error.into_bytes()),
                Ok,
            )),
            lines: OnceLock::new(),
            editor_lines: OnceLock::new(),
        }
    }

    pub fn has_text_of(&self, other: &Self) -> bool {
        self.bytes[..] == other.bytes[..]
    }

    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(&self.bytes))
    }

    /// Returns the lines as an editor counts them. Caffe ends a line only at an LF, but editors also end it at a lone
    /// CR.
    pub fn editor_lines(&self) -> &Lines {
        self.editor_lines
            .get_or_init(|| Lines::of_an_editor(&self.bytes))
    }

    pub fn position(&self, offset: usize) -> Position {
        self.lines().position(&self.bytes, offset)
    }

    /// Converts a byte offset to UTF-16 units, which JavaScript strings use.
    pub fn utf16_offset(&self, offset: usize) -> usize {
        self.lines().utf16_length(&self.bytes, 0..offset)
    }

    pub fn text(&self, span: Span) -> Cow<'_, str> {
        let checked = self
            .bytes
            .0
            .as_ref()
            .ok()
            .and_then(|text| text.get(span.range()));
        checked.map_or_else(|| decode(&self.bytes[span.range()]), Cow::Borrowed)
    }

    /// Returns the line ending to use for inserted lines. It matches the file's first line.
    pub fn newline(&self) -> &'static str {
        match memchr::memchr(b'\n', &self.bytes) {
            Some(at) if self.bytes[..at].ends_with(b"\r") => "\r\n",
            _ => "\n",
        }
    }
}

#[derive(Clone, Copy)]
pub enum Utf16 {
    LittleEndian,
    BigEndian,
}

impl Utf16 {
    /// Detects UTF-16 by its BOM, or by the zero bytes between the first few ASCII characters.
    pub fn detect(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xFF, 0xFE, ..] | [9..=126, 0, 9..=126, 0, 9..=126, 0, ..] => Some(Self::LittleEndian),
            [0xFE, 0xFF, ..] | [0, 9..=126, 0, 9..=126, 0, 9..=126, ..] => Some(Self::BigEndian),
            _ => None,
        }
    }

    pub fn unit(self, pair: [u8; 2]) -> u16 {
        match self {
            Self::LittleEndian => u16::from_le_bytes(pair),
            Self::BigEndian => u16::from_be_bytes(pair),
        }
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let pair = match self {
            Self::LittleEndian => u16::to_le_bytes,
            Self::BigEndian => u16::to_be_bytes,
        };
        text.encode_utf16().flat_map(pair).collect()
    }

    fn decode(self, bytes: &[u8]) -> String {
        let units = bytes
            .chunks_exact(2)
            .map(|pair| self.unit([pair[0], pair[1]]));
        char::decode_utf16(units)
            .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
            .skip_while(|&character| character == '\u{FEFF}')
            .collect()
    }
}

/// Decodes bytes as UTF-8. Invalid bytes become `\xNN`, so that two different GBK names stay different.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    Cow::Owned(text)
}

/// Whether the start of a file has too many control characters to be text.
pub fn is_binary(start: &[u8]) -> bool {
    let start = &start[..start.len().min(1024)];
    let controls = start
        .iter()
        .filter(|&&byte| byte < 9 || (14..27).contains(&byte))
        .count();
    Utf16::detect(start).is_none() && controls >= 4 && controls * 50 > start.len()
}

//! The lists of images and labels that ImageData reads.

use crate::source::{UTF8_BOM, Utf16, decode};

const FIRST_ENTRIES: usize = 100;

/// What makes Caffe look for another file than a line means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slip {
    ByteOrderMark,
    Utf16,
    BlankLine,
    Tab,
    TrailingSpace,
    TwoSpaces,
    /// Without a label, the carriage return of a CRLF stays in the path.
    CarriageReturn,
}

#[derive(Default)]
pub struct ImageList {
    pub first_path: Option<String>,
    /// Those of the first entries.
    pub labels: Vec<i64>,
    pub count: i64,
    /// The first, with its line counted from 1.
    pub slip: Option<(usize, Slip)>,
}

impl ImageList {
    /// As BVLC Caffe does: it splits each line at its last space, and trims nothing.
    pub fn by_lines(bytes: &[u8]) -> Self {
        let mut list = Self {
            slip: encoding_slip(bytes),
            ..Self::default()
        };
        for (index, line) in bytes.split_inclusive(|byte| *byte == b'\n').enumerate() {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            if let Some(slip) = slip_in(line) {
                list.slip.get_or_insert((index + 1, slip));
            } else if let Some(space) = memchr::memrchr(b' ', line) {
                list.add(&line[..space], &line[space + 1..]);
            } else {
                list.add(line, b"");
            }
        }
        list
    }

    /// As older forks do: a word for the path and one for the label, until a label is no number.
    pub fn by_words(bytes: &[u8]) -> Self {
        let mut list = Self {
            slip: encoding_slip(bytes),
            ..Self::default()
        };
        let mut words = bytes
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty());
        while let (Some(path), Some(label)) = (words.next(), words.next())
            && number(label).is_some()
        {
            list.add(path, label);
        }
        list
    }

    fn add(&mut self, path: &[u8], label: &[u8]) {
        self.count += 1;
        if self.first_path.is_none() {
            self.first_path = Some(decode(path).into_owned());
        }
        if self.count <= FIRST_ENTRIES as i64 {
            self.labels.extend(number(label));
        }
    }
}

fn number(word: &[u8]) -> Option<i64> {
    str::from_utf8(word.trim_ascii()).ok()?.parse().ok()
}

pub fn encoding_slip(bytes: &[u8]) -> Option<(usize, Slip)> {
    if Utf16::detect(bytes).is_some() {
        Some((1, Slip::Utf16))
    } else if bytes.starts_with(UTF8_BOM) {
        Some((1, Slip::ByteOrderMark))
    } else {
        None
    }
}

fn slip_in(line: &[u8]) -> Option<Slip> {
    let text = line.strip_suffix(b"\r").unwrap_or(line);
    let space = memchr::memrchr(b' ', text);
    let path = &text[..space.unwrap_or(text.len())];
    if text.trim_ascii().is_empty() {
        Some(Slip::BlankLine)
    } else if path.contains(&b'\t') {
        Some(Slip::Tab)
    } else if text.ends_with(b" ") && path.contains(&b' ') {
        Some(Slip::TrailingSpace)
    } else if path.ends_with(b" ") {
        Some(Slip::TwoSpaces)
    } else if space.is_none() && line.ends_with(b"\r") {
        Some(Slip::CarriageReturn)
    } else {
        None
    }
}

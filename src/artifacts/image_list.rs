//! The lists of images and labels that ImageData reads.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::base::source::{UTF8_BOM, Utf16, decode};

/// What makes Caffe read a line otherwise than it is meant. Baselines store these names.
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
    /// A comma or a semicolon before the label.
    Csv,
    Header,
    Quotes,
    NoBreakSpace,
    SeveralLabels,
    WordAsLabel,
    FractionAsLabel,
}

impl Slip {
    /// Some forks read such labels on purpose.
    pub fn is_about_labels(self) -> bool {
        matches!(
            self,
            Self::SeveralLabels | Self::WordAsLabel | Self::FractionAsLabel
        )
    }
}

#[derive(Default)]
pub struct ImageList {
    pub first_path: Option<String>,
    pub labels: BTreeSet<i64>,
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
        for (number, line) in lines(bytes) {
            if let Some(slip) = content_slip(number, line).or_else(|| spacing_slip(line)) {
                list.slip.get_or_insert((number, slip));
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
        let first_slip =
            || lines(bytes).find_map(|(number, line)| Some((number, content_slip(number, line)?)));
        let mut list = Self {
            slip: encoding_slip(bytes).or_else(first_slip),
            ..Self::default()
        };
        let mut words = words(bytes);
        while let (Some(path), Some(label)) = (words.next(), words.next())
            && parsed::<i64>(label).is_some()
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
        self.labels.extend(parsed::<i64>(label));
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    (1..).zip(lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line)))
}

fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    bytes
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
}

fn parsed<T: FromStr>(word: &[u8]) -> Option<T> {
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

/// What is wrong however the line is split.
fn content_slip(number: usize, line: &[u8]) -> Option<Slip> {
    let line = line.trim_ascii();
    let is_number = |word: &[u8]| parsed::<f64>(word).is_some_and(f64::is_finite);
    let mut from_the_end = words(line).rev();
    let last = from_the_end.next()?;
    let before = from_the_end.next();
    let is_separator = |byte: &u8| matches!(byte, b',' | b';');
    // A path's suffix comes after any comma in its name.
    let last_cell = last.rsplit(is_separator).next()?;
    let is_csv = last_cell.len() < last.len()
        && (is_number(last_cell) || !last_cell.contains(&b'.'))
        || before.and_then(<[u8]>::last).is_some_and(is_separator);
    let has_no_break_space = || {
        ["\u{A0}", "\u{3000}"]
            .iter()
            .any(|space| memchr::memmem::find(last, space.as_bytes()).is_some())
    };
    if line.starts_with(b"\"") || line.starts_with(b"'") {
        Some(Slip::Quotes)
    } else if is_csv {
        Some(
            if before.is_some_and(|path| !path.last().is_some_and(is_separator))
                && is_number(last_cell)
            {
                Slip::SeveralLabels
            } else {
                Slip::Csv
            },
        )
    } else if number == 1 && !is_number(last) && !line.contains(&b'.') && !line.contains(&b'/') {
        Some(Slip::Header)
    } else if !last.is_ascii() && has_no_break_space() {
        Some(Slip::NoBreakSpace)
    } else if !is_number(last) {
        before.map(|_| Slip::WordAsLabel)
    } else if before.is_some_and(is_number) && from_the_end.next().is_some() {
        Some(Slip::SeveralLabels)
    } else {
        let is_fraction = parsed::<f64>(last).is_some_and(|label| label.fract() != 0.0);
        is_fraction.then_some(Slip::FractionAsLabel)
    }
}

fn spacing_slip(line: &[u8]) -> Option<Slip> {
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

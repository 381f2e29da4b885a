//! Reads the text files that list images and labels for an ImageData layer.

use std::hash::BuildHasher;
use std::io;
use std::str::FromStr;

use rustc_hash::FxBuildHasher;

use super::labels::Labels;
use super::wire::Wire;
use crate::base::source::{UTF8_BOM, Utf16, decode, is_binary};

/// At most this many bytes of a list are read, which is about twenty million lines.
pub const MOST_BYTES: u64 = 1 << 30;
/// The number of paths that are kept from the start of a list, so that those images can be read if they are masks.
pub const MOST_PATHS: usize = 16;
/// The list is read in chunks of this size, to limit memory use.
const CHUNK_BYTES: u64 = 1 << 20;

/// How Caffe splits a list into paths and labels.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Splitting {
    /// BVLC Caffe splits each line at its last space, and does not trim whitespace.
    Lines,
    /// Older forks read one word as the path and the next as the label, and stop when a label is not a number.
    Words,
}

/// A formatting mistake that makes Caffe misread a line. Baselines store these variant names, so do not rename them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slip {
    ByteOrderMark,
    Utf16,
    BlankLine,
    Tab,
    TrailingSpace,
    TwoSpaces,
    /// The line has no label and ends in CRLF, so the carriage return becomes part of the path.
    CarriageReturn,
    /// Lines end in CR only. Caffe ends a line only at an LF, so it reads the whole list as one line.
    LoneCarriageReturn,
    /// The path and the label are separated by a comma or a semicolon.
    Csv,
    Header,
    Quotes,
    NoBreakSpace,
    SeveralLabels,
    WordAsLabel,
    FractionAsLabel,
}

impl Slip {
    /// Whether the mistake is in the label's format. Some forks accept such labels on purpose.
    pub fn is_about_labels(self) -> bool {
        matches!(
            self,
            Self::SeveralLabels | Self::WordAsLabel | Self::FractionAsLabel
        )
    }
}

#[derive(Default)]
pub struct ImageList {
    /// The first paths of the list, up to `MOST_PATHS`.
    pub first_paths: Vec<String>,
    pub labels: Labels,
    pub count: i64,
    /// The first formatting mistake, with its line number counted from 1.
    pub slip: Option<(usize, Slip)>,
    pub is_whole: bool,
    /// A hash of the paths that does not depend on their order. Lists of the same images have the same fingerprint.
    pub fingerprint: u64,
    lines: usize,
    /// True once a label is not a number, which is where Caffe stops reading.
    has_stopped: bool,
}

impl ImageList {
    pub fn read(wire: &mut Wire, splitting: Splitting) -> io::Result<Self> {
        let mut list = Self::default();
        let mut start = 0;
        while start < wire.length.min(MOST_BYTES) {
            let mut chunk = wire.bytes(start..wire.length, CHUNK_BYTES)?;
            if start == 0 {
                if is_binary(&chunk) {
                    return Err(io::Error::other("it is not text"));
                }
                list.slip = encoding_slip(&chunk);
            }
            if wire.length - start > CHUNK_BYTES
                && let Some(end) = memchr::memrchr(b'\n', &chunk)
            {
                chunk.truncate(end + 1);
            }
            start += chunk.len() as u64;
            match splitting {
                Splitting::Lines => list.add_lines(&chunk),
                Splitting::Words => list.add_words(&chunk),
            }
        }
        list.is_whole = start == wire.length;
        Ok(list)
    }

    fn add_lines(&mut self, bytes: &[u8]) {
        for line in lines(bytes) {
            self.lines += 1;
            if let Some((path, label)) = plain_entry(line) {
                self.add(path, label);
            } else if line.trim_ascii_end().contains(&b'\r') {
                self.slip
                    .get_or_insert((self.lines, Slip::LoneCarriageReturn));
            } else if let Some(slip) = content_slip(self.lines, line).or_else(|| spacing_slip(line))
            {
                self.slip.get_or_insert((self.lines, slip));
            } else if let Some(space) = memchr::memrchr(b' ', line) {
                self.add(&line[..space], &line[space + 1..]);
            } else {
                self.add(line, b"");
            }
        }
    }

    fn add_words(&mut self, bytes: &[u8]) {
        for line in lines(bytes) {
            self.lines += 1;
            if self.slip.is_none() && plain_entry(line).is_none() {
                self.slip = content_slip(self.lines, line).map(|slip| (self.lines, slip));
            }
        }
        let mut words = words(bytes);
        while !self.has_stopped
            && let (Some(path), Some(label)) = (words.next(), words.next())
        {
            match parsed::<i64>(label) {
                Some(_) => self.add(path, label),
                None => self.has_stopped = true,
            }
        }
    }

    fn add(&mut self, path: &[u8], label: &[u8]) {
        self.count += 1;
        self.fingerprint = self.fingerprint.wrapping_add(FxBuildHasher.hash_one(path));
        if self.first_paths.len() < MOST_PATHS {
            self.first_paths.push(decode(path).into_owned());
        }
        if let Some(label) = parsed(label) {
            self.labels.add(label);
        }
    }
}

/// The fast path for a line with a path, one space and digits. Nearly every line has this form, and needs no further
/// checks.
fn plain_entry(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let (path, rest) = line.split_at(memchr::memchr2(b' ', b'\t', line)?);
    let label = rest.strip_prefix(b" ")?;
    let is_plain = !path.contains(&b'\r')
        && !matches!(path.first()?, b'"' | b'\'')
        && !matches!(path.last()?, b',' | b';')
        && !label.is_empty()
        && label.iter().all(u8::is_ascii_digit);
    is_plain.then_some((path, label))
}

fn lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        let (line, rest) = bytes.split_at(memchr::memchr(b'\n', bytes).unwrap_or(bytes.len()));
        bytes = rest.get(1..).unwrap_or_default();
        Some(line)
    })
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

/// Returns a formatting mistake that breaks the line in both BVLC Caffe and older forks. `number` is the line number.
fn content_slip(number: usize, line: &[u8]) -> Option<Slip> {
    let line = line.trim_ascii();
    let is_number = |word: &[u8]| parsed::<f64>(word).is_some_and(f64::is_finite);
    let mut from_the_end = words(line).rev();
    let last = from_the_end.next()?;
    let before = from_the_end.next();
    let is_separator = |byte: &u8| matches!(byte, b',' | b';');
    // If the text after the last comma has a dot, it is probably the end of a file name and not a CSV label.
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

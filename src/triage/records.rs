//! Splits a log into records at line breaks and at glog prefixes, using bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;

/// A line without a break or a prefix is cut at this length.
const LONGEST: usize = 1 << 20;
const BUFFER: usize = 64 << 10;
const ESCAPE: u8 = 0x1B;
/// The length of the longest glog prefix, up to the fraction of a second.
const PREFIX_LENGTH: usize = "I20260312 10:04:11.".len();

pub struct Record<'a> {
    pub line: usize,
    pub whole: &'a str,
    pub glog: Option<Glog<'a>>,
    pub end: LineEnd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineEnd {
    /// LF.
    Feed,
    /// CR or CRLF.
    Return,
    /// No line ending: the line continues in the next record, or the stream ends.
    None,
}

impl Record<'_> {
    /// Returns the message without its prefixes. It also handles a glog prefix that is missing
    /// (DIGITS) or shortened, and NVCaffe's device number.
    pub fn message(&self) -> &str {
        let after_prefix = || Some(self.whole.split_once("] ")?.1);
        let message = self.glog.map(|glog| glog.message).or_else(after_prefix);
        without_device(message.unwrap_or(self.whole).trim_start())
    }
}

/// Removes NVCaffe's `[0]`, `[0.0]` or `(0.0)`.
fn without_device(message: &str) -> &str {
    let rest = message.strip_prefix(['[', '(']).and_then(|rest| {
        rest.trim_start_matches(|next: char| next.is_ascii_digit() || next == '.')
            .strip_prefix([']', ')'])
    });
    rest.map_or(message, str::trim_start)
}

#[derive(Clone, Copy)]
pub struct Glog<'a> {
    pub is_fatal: bool,
    pub is_error: bool,
    pub thread: u64,
    /// The timestamp in seconds since midnight.
    pub time: Option<f64>,
    /// What follows `file:line]`.
    pub message: &'a str,
}

pub fn read(stream: impl Read, mut visit: impl FnMut(Record)) -> io::Result<()> {
    let mut stream = BufReader::with_capacity(BUFFER, DecodeReaderBytes::new(stream));
    let mut pending = Vec::new();
    let mut line = 1;
    loop {
        let (end, breaks) = read_line(&mut stream, &mut pending)?;
        let is_at_the_end = stream.fill_buf()?.is_empty();
        if !pending.is_ascii() || memchr::memchr(ESCAPE, &pending).is_some() {
            pending = undecorated(&pending);
        }
        let mut visit = |bytes: &[u8], end| {
            if !bytes.is_empty() || end != LineEnd::None {
                visit(record(line, &String::from_utf8_lossy(bytes), end));
            }
        };
        let mut start = 0;
        for next in prefixes(&pending) {
            visit(&pending[start..next], LineEnd::None);
            start = next;
        }
        // If the line is unfinished, keep its last record until the rest is read, unless that
        // record fills the whole buffer.
        if breaks > 0 || is_at_the_end || start == 0 {
            visit(&pending[start..], end);
            start = pending.len();
        }
        if is_at_the_end {
            return Ok(());
        }
        pending.drain(..start);
        line += breaks;
    }
}

/// Appends the next line, or the next part of a very long line, to `line`. Returns the line ending
/// and the number of line breaks in it.
fn read_line(stream: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<(LineEnd, usize)> {
    let limit = line.len() + LONGEST;
    loop {
        let buffer = stream.fill_buf()?;
        let end = memchr::memchr2(b'\n', b'\r', buffer);
        let length = end.unwrap_or(buffer.len());
        line.extend_from_slice(&buffer[..length]);
        stream.consume(length);
        if end.is_some() {
            break;
        }
        if length == 0 || line.len() >= limit {
            return Ok((LineEnd::None, 0));
        }
    }
    let mut returns = 0;
    while stream.fill_buf()?.starts_with(b"\r") {
        stream.consume(1);
        returns += 1;
    }
    let has_feed = stream.fill_buf()?.starts_with(b"\n");
    stream.consume(usize::from(has_feed));
    Ok(match (returns, has_feed) {
        (0, _) => (LineEnd::Feed, 1),
        (_, true) => (LineEnd::Return, 1),
        (_, false) => (LineEnd::Return, returns),
    })
}

/// Returns true if any line starts with a glog prefix, which cannot happen in a prototxt.
pub fn has_glog_line(text: &[u8]) -> bool {
    let mut last_line = 0;
    let mut has_one = false;
    let outcome = read(text, |record| {
        has_one |= record.glog.is_some() && record.line != last_line;
        last_line = record.line;
    });
    outcome.is_ok() && has_one
}

/// Removes terminal colour codes, and replaces no-break spaces (from web pages) with normal spaces.
fn undecorated(mut rest: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(rest.len());
    loop {
        rest = match rest {
            [] => return plain,
            [ESCAPE, b'[', code @ ..] => {
                let end = &code[code
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit() || **byte == b';')
                    .count()..];
                end.strip_prefix(b"m").unwrap_or(end)
            }
            [0xC2, 0xA0, after @ ..] => {
                plain.push(b' ');
                after
            }
            [byte, after @ ..] => {
                plain.push(*byte);
                after
            }
        };
    }
}

/// Returns the offset of each glog prefix, such as `I0312 10:04:11.` or `I20260312 10:04:11.`.
fn prefixes(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b':', bytes).filter_map(|colon| {
        let [b' ', b'0'..=b'9', b'0'..=b'9', b':', _, _, b':', _, _, b'.'] =
            bytes.get(colon.checked_sub(3)?..colon + 7)?
        else {
            return None;
        };
        let digits = bytes[..colon - 3]
            .iter()
            .rev()
            .take(9)
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        (colon - 3)
            .checked_sub(digits + 1)
            .filter(|&at| matches!(digits, 4 | 8) && b"IWEF".contains(&bytes[at]))
    })
}

fn record(line: usize, text: &str, end: LineEnd) -> Record<'_> {
    let whole = text.trim_end().trim_start_matches('\u{FEFF}');
    Record {
        line,
        whole,
        glog: glog(whole),
        end,
    }
}

fn glog(text: &str) -> Option<Glog<'_>> {
    let start = &text.as_bytes()[..text.len().min(PREFIX_LENGTH)];
    if prefixes(start).next() != Some(0) {
        return None;
    }
    let (prefix, message) = text.split_once(']')?;
    let thread = prefix.split_ascii_whitespace().nth(2);
    Some(Glog {
        is_fatal: prefix.starts_with('F'),
        is_error: prefix.starts_with('E'),
        thread: thread.and_then(|thread| thread.parse().ok()).unwrap_or(0),
        time: prefix.split_ascii_whitespace().nth(1).and_then(seconds),
        message: message.trim_start(),
    })
}

/// Converts a time such as `10:04:11.104233` to seconds since midnight.
fn seconds(time: &str) -> Option<f64> {
    time.split(':').try_fold(0.0, |sum, part| {
        Some(60.0 * sum + part.parse::<f64>().ok()?)
    })
}

//! Cuts a stream into records, at line breaks and at glog prefixes, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;

/// A line without a break or a prefix is cut at this length.
const LONGEST: usize = 1 << 20;
const BUFFER: usize = 64 << 10;
const ESCAPE: u8 = 0x1B;
/// Of the longer form of a glog prefix's start.
const PREFIX_LENGTH: usize = "I20260312 10:04:11.".len();

pub struct Record<'a> {
    pub line: usize,
    pub whole: &'a str,
    pub glog: Option<Glog<'a>>,
}

#[derive(Clone, Copy)]
pub struct Glog<'a> {
    pub is_fatal: bool,
    pub thread: u64,
    /// The second of the day.
    pub time: Option<f64>,
    /// What follows `file:line]`.
    pub message: &'a str,
}

pub fn read(stream: impl Read, mut visit: impl FnMut(Record)) -> io::Result<()> {
    let mut stream = BufReader::with_capacity(BUFFER, DecodeReaderBytes::new(stream));
    let mut pending = Vec::new();
    let mut line = 1;
    loop {
        let length = stream
            .by_ref()
            .take(LONGEST as u64)
            .read_until(b'\n', &mut pending)?;
        let is_whole = length < LONGEST || pending.ends_with(b"\n");
        if !pending.is_ascii() || memchr::memchr(ESCAPE, &pending).is_some() {
            pending = undecorated(&pending);
        }
        let mut start = 0;
        for end in prefixes(&pending) {
            if end > start {
                visit(record(line, &String::from_utf8_lossy(&pending[start..end])));
            }
            start = end;
        }
        // The last record of an unfinished line waits for its rest, unless it fills the line.
        if (is_whole || start == 0) && start < pending.len() {
            visit(record(line, &String::from_utf8_lossy(&pending[start..])));
            start = pending.len();
        }
        if length == 0 {
            return Ok(());
        }
        pending.drain(..start);
        line += usize::from(is_whole);
    }
}

/// Whether a line starts with a glog prefix, as none of a prototxt can.
pub fn has_glog_line(text: &[u8]) -> bool {
    let mut last_line = 0;
    let mut has_one = false;
    let outcome = read(text, |record| {
        has_one |= record.glog.is_some() && record.line != last_line;
        last_line = record.line;
    });
    outcome.is_ok() && has_one
}

/// Without a terminal's colours, and with a web page's no-break spaces as plain ones.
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

/// Where `I0312 10:04:11.` or `I20260312 10:04:11.` starts.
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

fn record(line: usize, text: &str) -> Record<'_> {
    let whole = text.trim_end().trim_start_matches('\u{FEFF}');
    Record {
        line,
        whole,
        glog: glog(whole),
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
        thread: thread.and_then(|thread| thread.parse().ok()).unwrap_or(0),
        time: prefix.split_ascii_whitespace().nth(1).and_then(seconds),
        message: message.trim_start(),
    })
}

/// Of `10:04:11.104233`.
fn seconds(time: &str) -> Option<f64> {
    time.split(':').try_fold(0.0, |sum, part| {
        Some(60.0 * sum + part.parse::<f64>().ok()?)
    })
}

//! Cuts a stream into records, at line breaks and at glog prefixes, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use crate::source::{UTF8_BOM, Utf16};

/// A line without a break or a prefix is cut at this length.
const LONGEST: usize = 1 << 20;
const ESCAPE: u8 = 0x1B;

pub struct Record<'a> {
    pub line: usize,
    pub whole: &'a str,
    pub glog: Option<Glog<'a>>,
}

#[derive(Clone, Copy)]
pub struct Glog<'a> {
    pub is_fatal: bool,
    pub thread: u64,
    /// What follows `file:line]`.
    pub message: &'a str,
}

pub fn read(mut stream: impl Read, visit: impl FnMut(Record)) -> io::Result<()> {
    let mut start = Vec::new();
    stream.by_ref().take(6).read_to_end(&mut start)?;
    let stream = start.strip_prefix(UTF8_BOM).unwrap_or(&start).chain(stream);
    match Utf16::detect(&start) {
        Some(order) => read_utf8(
            Transcoded {
                stream: BufReader::new(stream),
                order,
            },
            visit,
        ),
        None => read_utf8(stream, visit),
    }
}

fn read_utf8(stream: impl Read, mut visit: impl FnMut(Record)) -> io::Result<()> {
    let mut stream = BufReader::with_capacity(1 << 16, stream);
    let (mut pending, mut line) = (Vec::new(), 1);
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
        for end in prefixes(&pending).chain(is_whole.then_some(pending.len())) {
            if end > start {
                visit(record(line, &String::from_utf8_lossy(&pending[start..end])));
            }
            start = end;
        }
        if start == 0 && !is_whole {
            visit(record(line, &String::from_utf8_lossy(&pending)));
            start = pending.len();
        }
        if length == 0 {
            return Ok(());
        }
        pending.drain(..start);
        line += usize::from(is_whole);
    }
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
    let is_prefixed = prefixes(&whole.as_bytes()[..whole.len().min(20)]).next() == Some(0);
    let glog = whole
        .split_once(']')
        .filter(|_| is_prefixed)
        .map(|(prefix, message)| Glog {
            is_fatal: prefix.starts_with('F'),
            thread: prefix
                .split_ascii_whitespace()
                .nth(2)
                .and_then(|thread| thread.parse().ok())
                .unwrap_or(0),
            message: message.trim_start(),
        });
    Record { line, whole, glog }
}

/// UTF-16 as UTF-8. No sign needs a character beyond the basic plane, so those are replaced.
struct Transcoded<R> {
    stream: R,
    order: Utf16,
}

impl<R: BufRead> Read for Transcoded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (mut length, mut pair) = (0, [0; 2]);
        while length + 3 <= out.len() {
            match self.stream.read_exact(&mut pair) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
                result => result?,
            }
            let character =
                char::from_u32(self.order.unit(pair).into()).unwrap_or(char::REPLACEMENT_CHARACTER);
            length += character.encode_utf8(&mut out[length..]).len();
        }
        Ok(length)
    }
}

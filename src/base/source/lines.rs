use std::ops::Range;
use std::sync::OnceLock;

use super::Span;

/// Character counts are precomputed every this many bytes, so that finding a column stays fast on a very long line.
const CHECKPOINT: usize = 1024;

/// A line and column, both counted from 1. The column counts characters, not bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

pub struct Lines {
    starts: Vec<u32>,
    /// The number of characters before each checkpoint.
    characters_before: OnceLock<Vec<usize>>,
    utf16_units_before: OnceLock<Vec<usize>>,
    length: usize,
}

impl Lines {
    pub fn new(bytes: &[u8]) -> Self {
        Self::ending_at(bytes, memchr::memchr_iter(b'\n', bytes))
    }

    /// Splits lines as editors do: a CR without an LF also ends a line.
    pub fn of_an_editor(bytes: &[u8]) -> Self {
        let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes);
        Self::ending_at(
            bytes,
            breaks.filter(|&at| !bytes[at..].starts_with(b"\r\n")),
        )
    }

    fn ending_at(bytes: &[u8], ends: impl Iterator<Item = usize>) -> Self {
        let starts = std::iter::once(0)
            .chain(ends.map(|at| at as u32 + 1))
            .collect();
        Self {
            starts,
            characters_before: OnceLock::new(),
            utf16_units_before: OnceLock::new(),
            length: bytes.len(),
        }
    }

    /// Returns the number of the line that contains `offset`, counted from 0.
    pub fn line_of(&self, offset: usize) -> usize {
        self.starts
            .partition_point(|&start| start as usize <= offset)
            - 1
    }

    /// Returns the span of the line that contains `offset`.
    pub fn around(&self, offset: usize) -> Span {
        self.span(self.line_of(offset))
    }

    /// Returns the span of a line, without its final line-break byte. A line past the end of the file is empty.
    pub fn span(&self, line: usize) -> Span {
        let start = self
            .starts
            .get(line)
            .map_or(self.length, |&start| start as usize);
        Span::new(
            start,
            self.starts
                .get(line + 1)
                .map_or(self.length, |&next| next as usize - 1),
        )
    }

    pub fn position(&self, bytes: &[u8], offset: usize) -> Position {
        let line = self.line_of(offset);
        let before = self.span(line).start()..offset;
        let characters = measure(bytes, before, count_characters, &self.characters_before);
        Position {
            line: line + 1,
            column: characters + 1,
        }
    }

    pub fn utf16_length(&self, bytes: &[u8], range: Range<usize>) -> usize {
        measure(bytes, range, count_utf16_units, &self.utf16_units_before)
    }
}

fn measure(
    bytes: &[u8],
    range: Range<usize>,
    count: fn(&[u8]) -> usize,
    known: &OnceLock<Vec<usize>>,
) -> usize {
    if range.len() < CHECKPOINT {
        return count(&bytes[range]);
    }
    let totals = known.get_or_init(|| checkpoints(bytes, count));
    let before = |at: usize| totals[at / CHECKPOINT] + count(&bytes[at - at % CHECKPOINT..at]);
    before(range.end) - before(range.start)
}

fn checkpoints(bytes: &[u8], count: fn(&[u8]) -> usize) -> Vec<usize> {
    let totals = bytes.chunks(CHECKPOINT).scan(0, |total, chunk| {
        *total += count(chunk);
        Some(*total)
    });
    std::iter::once(0).chain(totals).collect()
}

/// A character that takes four bytes in UTF-8 takes two units in UTF-16.
fn count_utf16_units(bytes: &[u8]) -> usize {
    count_characters(bytes) + bytes.iter().filter(|&&byte| byte >= 0xF0).count()
}

fn count_characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_lengths_hold_across_checkpoints() {
        let text = "a😀é卷".repeat(1000);
        let lines = Lines::new(text.as_bytes());
        for (at, _) in text.char_indices().skip(1).step_by(97) {
            let expected = text[1..at].encode_utf16().count();
            assert_eq!(lines.utf16_length(text.as_bytes(), 1..at), expected);
        }
    }

    #[test]
    fn columns_count_characters_on_short_and_long_lines() {
        let text = format!("a\r\n卷积x\n{}y", "é".repeat(5000));
        let lines = Lines::new(text.as_bytes());
        let at = |needle| lines.position(text.as_bytes(), text.find(needle).unwrap());
        assert_eq!(at('x'), Position { line: 2, column: 3 });
        assert_eq!(
            at('y'),
            Position {
                line: 3,
                column: 5001
            }
        );
    }
}

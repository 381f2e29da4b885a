//! Writes tokens, and preserves the comments and blank lines between them.

use rustc_hash::FxHashSet;

use crate::base::files::MAX_TEXT_BYTES;
use crate::base::source::{Source, Span, UTF8_BOM};
use crate::text::comments::silenced_lines;
use crate::text::syntax::Tree;

const INDENT: &[u8] = b"  ";

/// The whitespace to write before a token.
#[derive(Clone, Copy)]
pub enum Gap {
    None,
    Space,
    Line {
        depth: usize,
    },
    /// A new line for the bracket that closes a block or list. Comments above it keep the inner indentation.
    Closing {
        depth: usize,
    },
}

pub struct Writer<'a> {
    source: &'a Source,
    newline: &'static str,
    /// The comments that have not been written yet. A comment in the middle of a field moves to the end of the line.
    comments: &'a [Span],
    /// The line numbers that have a `caffelint: ignore` comment. These lines are not split, because the comment would
    /// then no longer cover all of their fields.
    held_lines: FxHashSet<usize>,
    /// The source offset at which the last written token ends.
    position: usize,
    out: Vec<u8>,
    /// True if nothing has been written yet in the file, or in the current block or list.
    is_at_start: bool,
}

impl<'a> Writer<'a> {
    pub fn new(source: &'a Source, tree: &'a Tree) -> Self {
        let has_lone_returns = !source.bytes.contains(&b'\n') && source.bytes.contains(&b'\r');
        let held = silenced_lines(source, tree).into_iter();
        Self {
            source,
            newline: if has_lone_returns && tree.comments.is_empty() {
                "\r"
            } else {
                source.newline()
            },
            comments: &tree.comments,
            held_lines: held
                .map(|line| source.lines().line_of(line.start()))
                .collect(),
            position: 0,
            out: Vec::with_capacity(source.bytes.len()),
            is_at_start: true,
        }
    }

    pub fn has_comment_in(&self, span: Span) -> bool {
        let before = |offset| {
            self.comments
                .partition_point(|comment| comment.start() < offset)
        };
        before(span.start()) < before(span.end())
    }

    pub fn append(&mut self, text: &[u8]) {
        // Stop at the size limit, because deep nesting can make a short text very long. The caller rejects such a
        // result.
        if self.out.len() as u64 <= MAX_TEXT_BYTES {
            self.out.extend_from_slice(text);
        }
    }

    /// Writes `text` for the token at `span`.
    pub fn put(&mut self, gap: Gap, span: Span, text: &[u8]) {
        match gap {
            Gap::None => {}
            Gap::Space => self.append(b" "),
            Gap::Line { .. } | Gap::Closing { .. } if self.continues_held_line(span) => {
                self.append(b" ")
            }
            Gap::Line { depth } => {
                self.comments_before(span.start(), depth);
                self.start_line(depth, self.follows_blank_line(span));
            }
            Gap::Closing { depth } => {
                self.comments_before(span.start(), depth + 1);
                self.start_line(depth, false);
            }
        }
        self.append(text);
        self.position = span.end();
        self.is_at_start = matches!(text, b"{" | b"[");
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.comments_before(self.source.bytes.len(), 0);
        self.start_line(0, false);
        self.out
    }

    fn continues_held_line(&self, token: Span) -> bool {
        if self.held_lines.is_empty() || self.out.is_empty() {
            return false;
        }
        let line = self.source.lines().line_of(token.start());
        line == self.source.lines().line_of(self.position) && self.held_lines.contains(&line)
    }

    fn comments_before(&mut self, offset: usize, depth: usize) {
        let mut line_has_comment = false;
        while let [comment, rest @ ..] = self.comments
            && comment.start() < offset
        {
            if self.stands_alone(*comment) || line_has_comment {
                self.start_line(depth, self.follows_blank_line(*comment));
                self.is_at_start = false;
            } else {
                self.append(b"  ");
            }
            self.append(self.source.bytes[comment.range()].trim_ascii_end());
            self.comments = rest;
            line_has_comment = true;
        }
    }

    fn start_line(&mut self, depth: usize, leaves_blank_line: bool) {
        if self.out.is_empty() {
            return;
        }
        self.append(self.newline.as_bytes());
        if leaves_blank_line && !self.is_at_start {
            self.append(self.newline.as_bytes());
        }
        for _ in 0..depth {
            self.append(INDENT);
        }
    }

    /// Counts the line breaks between `span` and the text before it. Returns `None` at the start of the file.
    fn line_ends_before(&self, span: Span) -> Option<usize> {
        let line_end = if self.newline == "\r" { b'\r' } else { b'\n' };
        let before = &self.source.bytes[..span.start()];
        let mut count = 0;
        for &byte in before.strip_prefix(UTF8_BOM).unwrap_or(before).iter().rev() {
            if !matches!(byte, b' ' | b'\t'..=b'\r') {
                return Some(count);
            }
            count += usize::from(byte == line_end);
        }
        None
    }

    fn stands_alone(&self, comment: Span) -> bool {
        self.line_ends_before(comment) != Some(0)
    }

    fn follows_blank_line(&self, span: Span) -> bool {
        self.line_ends_before(span).is_some_and(|count| count > 1)
    }
}

//! Decides which whitespace goes between two tokens. The input must be free of syntax errors.

use super::writer::{Gap, Writer};
use crate::base::source::Source;
use crate::text::syntax::{self, Token, TokenKind as T, Tree};

/// A list that is longer than this many characters is written with one value per line.
const LONGEST_LIST: usize = 80;

struct Layout<'a> {
    bytes: &'a [u8],
    /// The tokens that have not been written yet.
    tokens: &'a [Token],
    writer: Writer<'a>,
}

pub fn lay_out(source: &Source, tree: &Tree) -> Vec<u8> {
    let tokens = syntax::tokens(&source.bytes);
    let mut layout = Layout {
        bytes: &source.bytes,
        tokens: &tokens,
        writer: Writer::new(source, tree),
    };
    layout.fields(0);
    layout.writer.finish()
}

impl Layout<'_> {
    fn next_kind(&self) -> T {
        self.tokens.first().map_or(T::End, |token| token.kind)
    }

    /// Writes the next token as `text`.
    fn put_as(&mut self, gap: Gap, text: &[u8]) {
        if let [token, rest @ ..] = self.tokens {
            self.writer.put(gap, token.span, text);
            self.tokens = rest;
        }
    }

    fn put(&mut self, gap: Gap) {
        if let Some(token) = self.tokens.first() {
            self.put_as(gap, &self.bytes[token.span.range()]);
        }
    }

    fn drop_if(&mut self, kind: T) {
        if self.next_kind() == kind {
            self.put_as(Gap::None, b"");
        }
    }

    fn fields(&mut self, depth: usize) {
        while self.next_kind() == T::Word {
            self.put(Gap::Line { depth });
            self.drop_if(T::Colon);
            match self.next_kind() {
                T::Open(_) => self.block(Gap::Space, depth),
                T::ListOpen => self.list(depth),
                _ => {
                    self.writer.append(b":");
                    self.scalar(Gap::Space, depth);
                }
            }
            self.drop_if(T::Comma);
            self.drop_if(T::Semicolon);
        }
    }

    fn block(&mut self, gap: Gap, depth: usize) {
        self.put_as(gap, b"{");
        self.fields(depth + 1);
        self.put_as(Gap::Closing { depth }, b"}");
    }

    fn list(&mut self, depth: usize) {
        let fits_a_line = self.list_fits_a_line();
        self.writer.append(b":");
        self.put_as(Gap::Space, b"[");
        let mut is_first = true;
        while !matches!(self.next_kind(), T::ListClose | T::End) {
            let gap = match (fits_a_line, is_first) {
                (true, true) => Gap::None,
                (true, false) => Gap::Space,
                (false, _) => Gap::Line { depth: depth + 1 },
            };
            if matches!(self.next_kind(), T::Open(_)) {
                self.block(gap, depth + 1);
            } else {
                self.scalar(gap, depth + 1);
            }
            if self.next_kind() == T::Comma {
                self.put(Gap::None);
            }
            is_first = false;
        }
        self.put(if fits_a_line {
            Gap::None
        } else {
            Gap::Closing { depth }
        });
    }

    /// Whether the list at the current token is short, and contains no block and no comment.
    fn list_fits_a_line(&self) -> bool {
        let mut length = 0;
        for token in self.tokens {
            length += token.span.range().len() + usize::from(token.kind == T::Comma);
            if length > LONGEST_LIST || matches!(token.kind, T::Open(_)) {
                return false;
            }
            if token.kind == T::ListClose {
                return !self
                    .writer
                    .has_comment_in(self.tokens[0].span.to(token.span));
            }
        }
        false
    }

    fn scalar(&mut self, gap: Gap, depth: usize) {
        match self.next_kind() {
            T::Minus => {
                self.put(gap);
                self.put(Gap::None);
            }
            T::Text => self.strings(gap, depth),
            _ => self.put(gap),
        }
    }

    /// Writes adjacent string literals, which together form one value. The author's line breaks between them are kept.
    fn strings(&mut self, first_gap: Gap, depth: usize) {
        let mut first_gap = Some(first_gap);
        while let [token @ Token { kind: T::Text, .. }, ..] = self.tokens {
            let gap = match first_gap.take() {
                Some(gap) => gap,
                None if token.starts_line => Gap::Line { depth: depth + 1 },
                None => Gap::Space,
            };
            match &self.bytes[token.span.range()] {
                [b'\'', content @ .., b'\''] if !content.contains(&b'"') => {
                    self.put_as(gap, &[b"\"", content, b"\""].concat());
                }
                _ => self.put(gap),
            }
        }
    }
}

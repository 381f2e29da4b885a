//! Finds what the user is typing. It scans the cursor's line directly, because the parser cannot
//! handle half-typed text well.

use crate::base::source::{Source, Span};

pub enum Place {
    Code(Typing),
    /// In a comment, with the offset of the comment's `#`.
    Comment(usize),
    /// At a place where no field name or value can start.
    Elsewhere,
}

pub struct Typing {
    /// The field's name if the user is typing a value, or `None` if the user is typing a field
    /// name.
    pub field: Option<Span>,
    /// The text that a completion replaces, including any quotes.
    pub span: Span,
    pub quote: Option<Quote>,
}

#[derive(Clone, Copy)]
pub struct Quote {
    pub mark: u8,
    pub is_closed: bool,
}

impl Place {
    pub fn of(source: &Source, cursor: usize) -> Self {
        let bytes = &source.bytes;
        let line = source.editor_lines().around(cursor);
        let mut open_quote = None;
        let mut offsets = line.start()..cursor;
        while let Some(at) = offsets.next() {
            match (bytes[at], open_quote) {
                (b'#', None) => return Self::Comment(at),
                (b'"' | b'\'', None) => open_quote = Some(at),
                (b'\\', Some(_)) => drop(offsets.next()),
                (byte, Some(opened)) if byte == bytes[opened] => open_quote = None,
                _ => {}
            }
        }
        // Treat `+` as part of a word, because the names of some snippets contain it.
        let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'+');
        let word_start = |end: usize| {
            end - bytes[line.start()..end]
                .iter()
                .rev()
                .take_while(is_word)
                .count()
        };
        let rest = &bytes[cursor..line.end()];
        let word_end = cursor + rest.iter().take_while(is_word).count();
        let (span, quote) = match open_quote {
            Some(opened) => {
                let mark = bytes[opened];
                // This string is closed if an odd number of quotes follows. With an even number,
                // they all belong to later strings.
                let marks = Vec::from_iter(memchr::memchr_iter(mark, rest));
                let is_closed = marks.len() % 2 == 1;
                let end = if is_closed {
                    cursor + marks[0] + 1
                } else {
                    word_end
                };
                (Span::new(opened, end), Some(Quote { mark, is_closed }))
            }
            None => (Span::new(word_start(cursor), word_end), None),
        };
        let before = bytes[line.start()..span.start()].trim_ascii_end();
        let field = before.strip_suffix(b":").map(|name| {
            let end = line.start() + name.trim_ascii_end().len();
            Span::new(word_start(end), end)
        });
        if field.is_none() && (quote.is_some() || matches!(before, [.., b'[' | b'/'])) {
            return Self::Elsewhere;
        }
        Self::Code(Typing { field, span, quote })
    }
}

impl Typing {
    /// Returns `text`, with a leading space if it would directly follow a colon.
    pub fn spaced(&self, source: &Source, text: &str) -> String {
        let follows_a_colon = source.bytes[..self.span.start()].ends_with(b":");
        format!("{}{text}", if follows_a_colon { " " } else { "" })
    }
}

//! Lexes comments, strings and characters that Caffe may reject. If the intended meaning is obvious, as with a
//! full-width colon, the lexer reports the error and continues with that meaning.

use super::{Lexer, TokenKind, is_word_byte, length, punctuation, rest_of_line};
use crate::base::fault::{Certainty, FaultKind};
use crate::base::finding::{Edit, Finding, Fix};
use crate::base::source::Span;
use crate::base::wording::clipped;
use crate::text::syntax::literal::{self, Quoted};
use crate::text::syntax::pasted::{self, Pasted};

impl Lexer<'_> {
    pub(super) fn comment(&mut self, input: &[u8]) -> Option<TokenKind> {
        let span = self.take(length(rest_of_line(input)));
        self.comments.push(span);
        let text = self.bytes[span.range()].trim_ascii_end();
        if text.contains(&b'\r') && !self.bytes.contains(&b'\n') {
            let line_ends = memchr::memchr_iter(b'\r', self.bytes)
                .map(|at| Edit::new(Span::new(at, at + 1), "\n"));
            let finding = Finding::new(
                Span::new(span.start(), span.start() + 1),
                "lines end in a carriage return (CR) without a line feed",
            )
            .help(
                "Only a line feed ends a comment, so Caffe ignores the rest of the file. \
                     Save the file with LF or CRLF line endings.",
            )
            .fix(Fix::new("Use LF line ends", line_ends).safe_if(true));
            self.faults.push(
                finding
                    .of_kind(FaultKind::Encoding)
                    .with_certainty(Certainty::Depends),
            );
        }
        None
    }

    /// Whether a marker such as `//` certainly starts a comment. It could also be part of an unquoted path or a
    /// division.
    fn starts_a_remark(&self, marker: Span) -> bool {
        let clings = self.bytes[..marker.start()]
            .last()
            .is_some_and(|byte| !byte.is_ascii_whitespace());
        let rest = length(rest_of_line(&self.bytes[marker.end()..]));
        let first_word = self.bytes[marker.end()..][..rest]
            .trim_ascii()
            .split(u8::is_ascii_whitespace)
            .next();
        match self.previous {
            _ if self.starts_line => true,
            TokenKind::Colon => false,
            TokenKind::Word | TokenKind::Junk => !clings,
            TokenKind::Number => !first_word.is_some_and(literal::is_number),
            _ => true,
        }
    }

    #[cold]
    pub(super) fn foreign_line_comment(
        &mut self,
        input: &[u8],
        marker: usize,
        message: &str,
    ) -> Option<TokenKind> {
        let start = self.take(length(rest_of_line(input))).start();
        let span = Span::new(start, start + marker);
        let finding = Finding::new(span, message)
            .help("Caffe stops here with a parse error. Start the comment with #.")
            .fix(
                Fix::replace(span, "#", "Start the comment with #")
                    .safe_if(self.starts_a_remark(span)),
            );
        self.faults.push(finding.of_kind(FaultKind::Comment));
        None
    }

    #[cold]
    pub(super) fn block_comment(&mut self, input: &[u8]) -> Option<TokenKind> {
        let end = memchr::memmem::find(&input[2..], b"*/").map(|at| at + 4);
        let span = self.take(end.unwrap_or(input.len()));
        let opener = Span::new(span.start(), span.start() + 2);
        let fix = end.map(|end| {
            let mut edits = vec![Edit::new(opener, "#")];
            let line_starts =
                memchr::memchr_iter(b'\n', &input[..end]).map(|at| Span::at(span.start() + at + 1));
            edits.extend(line_starts.map(|start| Edit::new(start, "#")));
            let next = input[end..]
                .iter()
                .find(|byte| !matches!(byte, b' ' | b'\t' | b'\r'));
            let closer = if next.is_none_or(|&byte| byte == b'\n') {
                ""
            } else {
                "\n"
            };
            edits.push(Edit::new(Span::new(span.end() - 2, span.end()), closer));
            Fix::new("Start each line of the comment with #", edits)
                .safe_if(self.starts_a_remark(opener))
        });
        let finding = Finding::new(opener, "/* does not start a comment in a prototxt")
            .help("Caffe stops here with a parse error. Start each line of a comment with #.")
            .fix(fix);
        self.faults.push(finding.of_kind(FaultKind::Comment));
        None
    }

    #[cold]
    pub(super) fn control_characters(&mut self, input: &[u8]) -> Option<TokenKind> {
        let span = self.take(input.iter().take_while(|&&byte| byte == input[0]).count());
        // The fix needs --unsafe-fixes if deleting would join two words, or if there are several control characters in a
        // row, which suggests that text was lost.
        let touches_word = |byte: Option<&u8>| byte.is_some_and(|&byte| is_word_byte(byte));
        let joins_words = touches_word(self.bytes[..span.start()].last())
            && touches_word(self.bytes.get(span.end()));
        let is_safe = !joins_words && span.range().len() == 1;
        let finding = Finding::new(
            span,
            format!("the file contains the control character 0x{:02X}", input[0]),
        )
        .help("Caffe stops here with a parse error. Delete the character.")
        .fix(Fix::replace(span, "", "Delete the character").safe_if(is_safe));
        self.faults.push(finding.of_kind(FaultKind::Character));
        let in_comment = self
            .comments
            .last()
            .is_some_and(|comment| comment.end() == span.start());
        if in_comment {
            self.take(length(rest_of_line(&self.bytes[self.at..])));
        }
        None
    }

    #[cold]
    pub(super) fn placeholder(&mut self, length: usize) -> Option<TokenKind> {
        let span = self.take(length);
        let text = clipped(&String::from_utf8_lossy(&self.bytes[span.range()]), 60);
        let finding = Finding::new(span, format!("{text} is a template placeholder")).help(
            "Caffe cannot parse a placeholder. Run caffelint on the file that your \
                 script generates from this template. To skip the template, add it to the \
                 `exclude` list in caffelint.toml.",
        );
        self.faults.push(finding.of_kind(FaultKind::Placeholder));
        Some(TokenKind::Reported)
    }

    #[cold]
    pub(super) fn non_ascii(&mut self, input: &[u8]) -> Option<TokenKind> {
        if pasted::quote_length(input).is_some() {
            return self.string(input);
        }
        let (found, width) = pasted::character(input);
        match pasted::classify(found) {
            Pasted::Space(name, ascii) => {
                let count = input
                    .chunks(width)
                    .take_while(|chunk| **chunk == input[..width])
                    .count();
                let span = self.take(width * count);
                let finding = Finding::new(
                    span,
                    format!(
                        "there is {name} (U+{:04X}) between the fields",
                        u32::from(found)
                    ),
                )
                .help(
                    "Caffe accepts only ASCII outside strings and comments. Use plain spaces \
                     instead. Text copied from a web page often contains such characters.",
                )
                .once_for(name)
                .fix(Fix::replace(span, ascii.repeat(count), "Use plain spaces"));
                self.faults.push(finding.of_kind(FaultKind::Character));
                None
            }
            Pasted::Lookalike(_, b'#') => self.foreign_line_comment(
                input,
                width,
                "the full-width ＃ does not start a comment",
            ),
            Pasted::Lookalike(kind, ascii) => {
                let span = self.take(width);
                let plain = char::from(ascii);
                let finding = Finding::new(
                    span,
                    format!(
                        "the file has the {kind} character \"{found}\" instead of the ASCII \
                     character \"{plain}\""
                    ),
                )
                .help(format!(
                    "Caffe accepts only ASCII outside strings and comments. Replace the \
                     character with \"{plain}\"."
                ))
                .fix(Fix::replace(span, plain, format!("Write {plain}")));
                self.faults.push(finding.of_kind(FaultKind::Character));
                Some(punctuation(ascii).unwrap_or(TokenKind::Reported))
            }
            Pasted::Other => {
                let span = self.take(input.iter().take_while(|byte| !byte.is_ascii()).count());
                let finding =
                    Finding::new(span, "there is non-ASCII text outside a string or comment").help(
                        "Caffe stops here with a parse error. If the text is a comment, put # in \
                     front of it. If it is a name, put it in quotes.",
                    );
                self.faults.push(finding.of_kind(FaultKind::Character));
                Some(TokenKind::Reported)
            }
        }
    }

    #[cold]
    pub(super) fn string(&mut self, input: &[u8]) -> Option<TokenKind> {
        let Some(quoted) = Quoted::scan(input) else {
            return self.token(1, TokenKind::Junk);
        };
        let span = self.take(quoted.len());
        if quoted.closing == 0 {
            let finding = Finding::new(span, "this string has no closing quote").help(
                "Caffe stops here with a parse error. Add the closing quote on the same line.",
            );
            self.faults.push(finding.of_kind(FaultKind::Syntax));
            self.damage.push(span.start());
            return Some(TokenKind::Text);
        }
        if quoted.opening + quoted.closing > 2 {
            let edits = vec![
                Edit::new(Span::new(span.start(), span.start() + quoted.opening), "\""),
                Edit::new(Span::new(span.end() - quoted.closing, span.end()), "\""),
            ];
            // If a letter follows the closing quote, that quote is probably an apostrophe inside the string.
            let is_ended = self
                .bytes
                .get(span.end())
                .is_none_or(|&next| !is_word_byte(next));
            let is_safe = is_ended && !quoted.content.contains(&b'"');
            let finding = Finding::new(span, "this string has typographic quotes")
                .help(
                    "Caffe accepts only the plain quotes \" and '. Replace the curly quotes, \
                     which often come from blogs and word processors.",
                )
                .fix(Fix::new("Use plain quotes", edits).safe_if(is_safe));
            self.faults.push(finding.of_kind(FaultKind::Character));
        }
        if quoted.has_bad_escape {
            let finding = Finding::new(
                span,
                "a backslash in this string does not start a valid escape",
            )
            .help(
                "Caffe stops here with a parse error. In a path, use / instead, which \
                     also works on Windows. In other text, write the backslash twice.",
            );
            self.faults.push(finding.of_kind(FaultKind::Backslash));
        }
        Some(TokenKind::Text)
    }
}

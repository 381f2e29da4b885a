//! The lexer, which splits bytes into tokens.

mod slips;

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while, take_while_m_n, take_while1};
use nom::character::complete::{char, one_of};
use nom::combinator::{opt, recognize};
use nom::{IResult, Parser};

use crate::base::fault::{Fault, FaultKind};
use crate::base::finding::{Finding, Fix};
use crate::base::source::{Span, UTF8_BOM};

type Lexed<'a> = IResult<&'a [u8], &'a [u8], ()>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    Number,
    Text,
    Colon,
    /// An opening `{` or `<`. It holds the matching closing character.
    Open(u8),
    Close(u8),
    ListOpen,
    ListClose,
    Comma,
    Semicolon,
    Minus,
    /// Invalid text that the lexer has already reported. Its meaning is unknown.
    Reported,
    Junk,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
    pub starts_line: bool,
    /// True for a simple string without escapes. See [`plain_string`].
    pub is_plain: bool,
}

pub struct Lexer<'a> {
    bytes: &'a [u8],
    at: usize,
    /// How many tokens and comments have been read.
    pub count: usize,
    previous: TokenKind,
    starts_line: bool,
    pub faults: Vec<Fault>,
    pub comments: Vec<Span>,
    /// The offsets of strings that have no closing quote, where the lexer had to guess the end.
    pub damage: Vec<usize>,
}

fn is_word_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0_u8;
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

fn word(input: &[u8]) -> Lexed<'_> {
    take_while1(is_word_byte).parse(input)
}

/// Lexes a number together with any letters attached to it, so that `10px` becomes a single invalid token.
fn number(input: &[u8]) -> Lexed<'_> {
    let run = || take_while(|byte| is_word_byte(byte) || byte == b'.');
    let (rest, start) = run().parse(input)?;
    if matches!(start, [b'0', b'x' | b'X', ..]) || !matches!(start.last(), Some(b'e' | b'E')) {
        return Ok((rest, start));
    }
    recognize((run(), opt((one_of("+-"), run())))).parse(input)
}

/// The fast path for most strings: double quotes around ASCII text that has no escapes or spaces.
fn plain_string(input: &[u8]) -> Lexed<'_> {
    let content = take_while(|byte| (b'#'..=b'~').contains(&byte) && byte != b'\\');
    recognize((char('"'), content, char('"'))).parse(input)
}

fn rest_of_line(input: &[u8]) -> Lexed<'_> {
    take_till(|byte| byte == b'\n' || byte == 0).parse(input)
}

/// Lexes a template placeholder in the syntax of the shell, Jinja, printf, CMake or Python's `format`.
fn placeholder(input: &[u8], is_value: bool) -> Lexed<'_> {
    let until = |end: u8| take_while_m_n(0, 200, move |byte| byte != end && byte != b'\n');
    let anywhere = alt((
        recognize((tag("${"), until(b'}'), char('}'))),
        recognize((tag("$("), until(b')'), char(')'))),
        recognize((tag("{{"), until(b'}'), tag("}}"))),
        recognize((tag("{%"), until(b'%'), tag("%}"))),
        recognize((tag("%("), until(b')'), char(')'), opt(word))),
        recognize((one_of("$@%"), word, opt(one_of("$@%")))),
    ));
    let as_value = alt((
        recognize((char('{'), word, char('}'))),
        recognize((char('<'), word, char('>'))),
    ));
    if is_value {
        alt((anywhere, as_value)).parse(input)
    } else {
        { anywhere }.parse(input)
    }
}

fn punctuation(byte: u8) -> Option<TokenKind> {
    Some(match byte {
        b':' => TokenKind::Colon,
        b'{' => TokenKind::Open(b'}'),
        b'<' => TokenKind::Open(b'>'),
        b'}' | b'>' => TokenKind::Close(byte),
        b'[' => TokenKind::ListOpen,
        b']' => TokenKind::ListClose,
        b',' => TokenKind::Comma,
        b';' => TokenKind::Semicolon,
        b'-' => TokenKind::Minus,
        _ => return None,
    })
}

fn length(lexed: Lexed<'_>) -> usize {
    lexed.map_or(0, |(_, taken)| taken.len())
}

impl<'a> Lexer<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (faults, comments, damage) = Default::default();
        let mut lexer = Self {
            bytes,
            at: 0,
            count: 0,
            previous: TokenKind::End,
            starts_line: true,
            faults,
            comments,
            damage,
        };
        if bytes.starts_with(UTF8_BOM) {
            let span = lexer.take(UTF8_BOM.len());
            let finding = Finding::new(span, "the file starts with a byte order mark (BOM)")
                .label("invisible")
                .help("Caffe stops with a parse error (\"non ascii codepoint 239\"). Save the file as UTF-8 without a BOM.")
                .fix(Fix::replace(span, "", "Remove the BOM"));
            lexer.faults.push(finding.of_kind(FaultKind::Encoding));
        }
        lexer
    }

    pub fn next_token(&mut self) -> Token {
        loop {
            self.skip_space();
            self.count += 1;
            if self.faults.len() > super::MAX_FAULTS || self.count > super::MAX_TOKENS {
                self.at = self.bytes.len();
            }
            let start = self.at;
            let input = &self.bytes[self.at..];
            let mut is_plain = false;
            let kind = match *input {
                [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                    self.token(length(word(input)), TokenKind::Word)
                }
                [b':', ..] => self.token(1, TokenKind::Colon),
                [b'"', ..] => {
                    let length = length(plain_string(input));
                    is_plain = length > 0;
                    if is_plain {
                        self.token(length, TokenKind::Text)
                    } else {
                        self.step()
                    }
                }
                _ => self.step(),
            };
            if let Some(kind) = kind {
                self.previous = kind;
                let starts_line = std::mem::take(&mut self.starts_line);
                return Token {
                    kind,
                    span: Span::new(start, self.at),
                    starts_line,
                    is_plain,
                };
            }
        }
    }

    fn skip_space(&mut self) {
        let mut at = self.at;
        let mut starts_line = self.starts_line;
        while let Some(&byte @ (b' ' | b'\t'..=b'\r')) = self.bytes.get(at) {
            starts_line |= byte == b'\n';
            at += 1;
        }
        self.at = at;
        self.starts_line = starts_line;
    }

    fn take(&mut self, length: usize) -> Span {
        self.at += length;
        Span::new(self.at - length, self.at)
    }

    fn token(&mut self, length: usize, kind: TokenKind) -> Option<TokenKind> {
        self.at += length;
        Some(kind)
    }

    /// The slow path. Lexes a less common token, or skips something between tokens (such as a comment) and returns
    /// `None`.
    #[inline(never)]
    fn step(&mut self) -> Option<TokenKind> {
        let input = &self.bytes[self.at..];
        match *input {
            [] => Some(TokenKind::End),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                self.token(length(number(input)), TokenKind::Number)
            }
            [b'"' | b'\'', ..] => self.string(input),
            [b'#', ..] => self.comment(input),
            [b'/', b'/', ..] => {
                self.foreign_line_comment(input, 2, "// does not start a comment in a prototxt")
            }
            [b'/', b'*', ..] => self.block_comment(input),
            [..=0x1F, ..] => self.control_characters(input),
            [0x80..=0xFF, ..] => self.non_ascii(input),
            [byte, ..] => {
                let may_be_placeholder = matches!(byte, b'$' | b'@' | b'%' | b'{' | b'<')
                    && input.get(1).is_some_and(|next| !next.is_ascii_whitespace());
                let width = if may_be_placeholder {
                    length(placeholder(input, self.previous == TokenKind::Colon))
                } else {
                    0
                };
                match width {
                    1.. => self.placeholder(width),
                    _ => self.token(1, punctuation(byte).unwrap_or(TokenKind::Junk)),
                }
            }
        }
    }
}

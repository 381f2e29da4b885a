//! Scans and parses number and string literals.

use std::borrow::Cow;

use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_while_m_n};
use nom::character::complete::{char, digit0, digit1, hex_digit1, oct_digit1, one_of};
use nom::combinator::{all_consuming, map_opt, opt, recognize, value};
use nom::sequence::preceded;
use nom::{AsChar, IResult, Parser};

use super::pasted;

type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Notation {
    Hex,
    Octal,
    Decimal,
}

fn notation(token: &[u8]) -> Option<Notation> {
    // A fast path for short numbers such as 0 or 0.01, which are nearly all of the numbers in a net.
    if let [b'0'..=b'9'] = token {
        return Some(Notation::Decimal);
    }
    if let [b'0'..=b'9', b'.', fraction @ ..] = token
        && fraction.iter().all(u8::is_ascii_digit)
    {
        return Some(Notation::Decimal);
    }
    let whole = || {
        alt((
            recognize(char('0')),
            recognize((one_of("123456789"), digit0)),
        ))
    };
    let mantissa = alt((
        recognize((whole(), opt((char('.'), digit0)))),
        recognize((char('.'), digit1)),
    ));
    let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
    let parsed: Parsed<Notation> = alt((
        value(
            Notation::Decimal,
            all_consuming((mantissa, opt(exponent), opt(one_of("fF")))),
        ),
        value(
            Notation::Hex,
            all_consuming((tag_no_case("0x"), hex_digit1)),
        ),
        value(Notation::Octal, all_consuming((char('0'), oct_digit1))),
    ))
    .parse(token);
    parsed.ok().map(|(_, notation)| notation)
}

pub(super) fn is_number(token: &[u8]) -> bool {
    matches!(token, [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit))
        || notation(token).is_some()
}

/// Returns whether the number is negative, and its text without the sign. Spaces and comments may follow the minus
/// sign.
pub fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text.strip_prefix(b"-") {
        Some(rest) => (
            true,
            rest.rsplit(|byte| *byte <= b' ').next().unwrap_or(rest),
        ),
        None => (false, text),
    }
}

/// Parses a decimal, octal or hexadecimal integer. A number that is too large saturates.
pub fn integer(text: &[u8]) -> Option<i128> {
    let (is_negative, token) = split_sign(text);
    let (digits, radix) = match token {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', _, ..] => (token, 8),
        _ => (token, 10),
    };
    let magnitude = digits.iter().try_fold(0_i128, |sum, &digit| {
        Some(
            sum.saturating_mul(radix.into())
                .saturating_add(char::from(digit).to_digit(radix)?.into()),
        )
    })?;
    (!digits.is_empty()).then_some(if is_negative { -magnitude } else { magnitude })
}

pub fn float(text: &[u8]) -> Option<f64> {
    if let [digit @ b'0'..=b'9'] | [digit @ b'0'..=b'9', b'.', b'0'] = text {
        return Some(f64::from(digit - b'0'));
    }
    let (is_negative, token) = split_sign(text);
    let word = str::from_utf8(token).ok()?;
    let magnitude: f64 = match notation(token) {
        Some(Notation::Decimal) => word.trim_end_matches(['f', 'F']).parse().ok()?,
        None if token.first()?.is_ascii_alphabetic() => word.parse().ok()?,
        _ => return None,
    };
    Some(if is_negative { -magnitude } else { magnitude })
}

pub fn boolean(text: &[u8]) -> Option<bool> {
    match text {
        b"true" | b"True" | b"t" => Some(true),
        b"false" | b"False" | b"f" => Some(false),
        [b'-', ..] => None,
        _ => integer(text)
            .filter(|number| *number <= 1)
            .map(|number| number == 1),
    }
}

enum Escaped {
    Byte(u8),
    Character(char),
}

fn escape(input: &[u8]) -> Parsed<'_, Escaped> {
    let code = |least, most, radix| {
        map_opt(
            take_while_m_n(least, most, move |byte: u8| byte.as_char().is_digit(radix)),
            move |digits| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok(),
        )
    };
    let character = |code| {
        (code <= 0x10_FFFF).then(|| Escaped::Character(char::from_u32(code).unwrap_or('\u{FFFD}')))
    };
    let control = |letter| {
        "abtnvfr"
            .find(letter)
            .map_or(letter as u8, |index| 7 + index as u8)
    };
    let body = alt((
        one_of("abfnrtv\\?'\"").map(|letter| Escaped::Byte(control(letter))),
        alt((code(1, 3, 8), preceded(char('x'), code(1, 2, 16))))
            .map(|code| Escaped::Byte(code as u8)),
        map_opt(
            alt((
                preceded(char('u'), code(4, 4, 16)),
                preceded(char('U'), code(8, 8, 16)),
            )),
            character,
        ),
    ));
    preceded(char('\\'), body).parse(input)
}

/// A quoted string that was scanned from the start of the input.
pub(super) struct Quoted<'a> {
    pub content: &'a [u8],
    /// The byte lengths of the opening and closing quotes: more than 1 for a typographic quote, and 0 for a missing
    /// quote.
    pub opening: usize,
    pub closing: usize,
    pub has_bad_escape: bool,
}

impl<'a> Quoted<'a> {
    pub fn scan(input: &'a [u8]) -> Option<Self> {
        let opening = if matches!(input.first()?, b'"' | b'\'') {
            1
        } else {
            pasted::quote_length(input)?
        };
        let body = &input[opening..];
        let mut at = 0;
        let mut has_bad_escape = false;
        let mut typographic_end = None;
        let mut escaped_end = None;
        let ended = |at: usize, closing, has_bad_escape| Self {
            content: &body[..at],
            opening,
            closing,
            has_bad_escape,
        };
        while let Some(&byte) = body.get(at).filter(|&&byte| byte != b'\n' && byte != 0) {
            if byte == input[0] && opening == 1 || byte == b'"' && opening > 1 {
                return Some(ended(at, 1, has_bad_escape));
            }
            if byte == b'\\' {
                if body.get(at + 1) == Some(&input[0]) {
                    escaped_end = Some(at + 1);
                }
                match escape(&body[at..]) {
                    Ok((rest, _)) => at = body.len() - rest.len() - 1,
                    Err(_) => has_bad_escape = true,
                }
            } else if !byte.is_ascii()
                && let Some(closing) = pasted::quote_length(&body[at..])
            {
                if opening > 1 {
                    return Some(ended(at, closing, has_bad_escape));
                }
                typographic_end.get_or_insert((at, closing));
            }
            at += 1;
        }
        Some(match (typographic_end, escaped_end) {
            (Some((at, closing)), _) => ended(at, closing, has_bad_escape),
            // The string is probably a Windows path that ends in a backslash, which escaped the closing quote.
            (None, Some(at)) => ended(at, 1, true),
            (None, None) => ended(body[..at].trim_ascii_end().len(), 0, has_bad_escape),
        })
    }

    pub fn len(&self) -> usize {
        self.opening + self.content.len() + self.closing
    }
}

fn parts(mut text: &[u8]) -> impl Iterator<Item = Quoted<'_>> {
    std::iter::from_fn(move || {
        let part = Quoted::scan(text)?;
        text = text[part.len()..].trim_ascii_start();
        while text.starts_with(b"#") {
            text = text[memchr::memchr(b'\n', text).unwrap_or(text.len())..].trim_ascii_start();
        }
        Some(part)
    })
}

pub fn has_bad_escape(text: &[u8]) -> bool {
    parts(text).any(|part| part.has_bad_escape)
}

/// Decodes a string literal, or several adjacent literals, to bytes.
pub fn string(text: &[u8]) -> Cow<'_, [u8]> {
    if let [b'"', content @ .., b'"'] = text
        && memchr::memchr2(b'"', b'\\', content).is_none()
    {
        return Cow::Borrowed(content);
    }
    let mut bytes = Vec::new();
    for part in parts(text) {
        let mut rest = part.content;
        while let Some((&first, after_first)) = rest.split_first() {
            let (after, escaped) = match escape(rest) {
                Ok(found) if !part.has_bad_escape => found,
                _ => (after_first, Escaped::Byte(first)),
            };
            match escaped {
                Escaped::Byte(byte) => bytes.push(byte),
                Escaped::Character(character) => {
                    bytes.extend(character.encode_utf8(&mut [0; 4]).bytes())
                }
            }
            rest = after;
        }
    }
    Cow::Owned(bytes)
}

/// Writes text as a string literal, with quotes and escapes.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_ascii_control() => quoted += &format!("\\{:03o}", character as u8),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_in_c() {
        assert_eq!(
            [integer(b"010"), integer(b"0x10"), integer(b"- # c\n 7")],
            [Some(8), Some(16), Some(-7)]
        );
        assert_eq!(
            [integer(b"1.0"), integer(b"1e3"), integer(b"08")],
            [None; 3]
        );
        assert_eq!(
            [float(b".5"), float(b"1f"), float(b"-Infinity")],
            [Some(0.5), Some(1.0), Some(f64::NEG_INFINITY)]
        );
        assert_eq!([float(b"0x10"), float(b"010"), float(b"big")], [None; 3]);
    }

    #[test]
    fn strings_join_and_unescape() {
        assert_eq!(&*string(br#""\101\x41" 'A\t'"#), b"AAA\t");
        assert_eq!(&*string(quote("a\"\\\n").as_bytes()), b"a\"\\\n");
    }
}

//! Splits C++ text into tokens, without its comments and most directives. Macros and includes are not expanded.

/// The token that represents an `#if`, `#ifdef` or `#ifndef`.
pub const IF: &str = "#if";
/// The token that represents an `#else` or `#elif`.
pub const ELSE: &str = "#else";
pub const END_IF: &str = "#endif";

/// Splits text into tokens. A token is a word, a whole literal, or one other character. Code under `#if 0` is skipped.
pub fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    // The nesting depth of conditionals inside `#if 0`. It is 0 outside disabled code.
    let mut depth_off = 0;
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(piece_length(rest));
        rest = after.trim_start();
        if let Some(directive) = piece.strip_prefix('#') {
            read_directive(directive, &mut depth_off, &mut tokens);
        } else if depth_off == 0 && !piece.starts_with("//") && !piece.starts_with("/*") {
            tokens.push(piece);
        }
    }
    tokens
}

/// Joins the tokens without spaces, so that a search for a phrase does not depend on formatting.
pub fn packed(text: &str) -> String {
    tokens(text).concat()
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Returns the tokens inside the bracket that `tokens` starts with, and the tokens after the matching closing bracket.
pub fn bracketed<'t, 'a>(tokens: &'t [&'a str]) -> Option<(&'t [&'a str], &'t [&'a str])> {
    let opening = *tokens.first()?;
    let closing = match opening {
        "(" => ")",
        "{" => "}",
        _ => return None,
    };
    let mut depth = 0;
    for (at, &token) in tokens.iter().enumerate() {
        if token == opening {
            depth += 1;
        } else if token == closing {
            depth -= 1;
            if depth == 0 {
                return Some((&tokens[1..at], &tokens[at + 1..]));
            }
        }
    }
    None
}

fn read_directive(directive: &str, depth_off: &mut usize, tokens: &mut Vec<&str>) {
    let mut words = directive
        .split(|character| !is_word_character(character))
        .filter(|word| !word.is_empty());
    match (words.next(), *depth_off) {
        (Some("if"), 0) if words.next() == Some("0") => *depth_off = 1,
        (Some("if" | "ifdef" | "ifndef"), 0) => tokens.push(IF),
        (Some("if" | "ifdef" | "ifndef"), _) => *depth_off += 1,
        (Some("else" | "elif"), 0) => tokens.push(ELSE),
        (Some("else" | "elif"), 1) => {
            *depth_off = 0;
            tokens.push(IF);
        }
        (Some("endif"), 0) => tokens.push(END_IF),
        (Some("endif"), _) => *depth_off -= 1,
        _ => {}
    }
}

/// Returns the length of the comment, directive or token at the start of `text`.
fn piece_length(text: &str) -> usize {
    match text.as_bytes() {
        [b'/', b'/', ..] => line_length(text),
        [b'/', b'*', ..] => text[2..].find("*/").map_or(text.len(), |at| at + 4),
        [b'#', ..] => directive_length(text),
        [b'"' | b'\'', ..] => literal_length(text.as_bytes()),
        _ if is_word(text) => text
            .find(|character| !is_word_character(character))
            .unwrap_or(text.len()),
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}

/// Returns the length of the first line, including any continuation lines after a trailing backslash.
fn line_length(text: &str) -> usize {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        length += line.len();
        if !line.trim_end().ends_with('\\') {
            break;
        }
    }
    length
}

/// Returns the length of a directive. It stops before a block comment that continues onto the next line.
fn directive_length(text: &str) -> usize {
    let line = &text[..line_length(text)];
    match line.rfind("/*") {
        Some(at) if !line[at..].contains("*/") && !line[..at].contains("//") => at,
        _ => line.len(),
    }
}

/// Returns the length of a string or character literal. An unclosed literal ends at the end of its line.
fn literal_length(bytes: &[u8]) -> usize {
    let mut is_escaped = false;
    for (at, &byte) in bytes.iter().enumerate().skip(1) {
        if !is_escaped && (byte == bytes[0] || byte == b'\n') {
            return at + 1;
        }
        is_escaped = !is_escaped && byte == b'\\';
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_definitions_are_left_out() {
        let text = "a /* b */ // c\n#define D(x) \\\r\n e\n\"// \\\" é\" '\"' f /* g";
        assert_eq!(tokens(text), ["a", "\"// \\\" é\"", "'\"'", "f"]);
    }

    #[test]
    fn what_is_switched_off_is_left_out() {
        let text =
            "#if 0\na\n#ifdef B\nb\n#else\nc\n#endif\n#else\nd\n#endif\n# ifdef E\ne\n#endif";
        assert_eq!(tokens(text), [IF, "d", END_IF, IF, "e", END_IF]);
    }
}

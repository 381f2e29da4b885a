//! Characters that web pages, word processors and input methods put in place of ASCII.

pub enum Pasted {
    /// A special space: its name, and its ASCII replacement.
    Space(&'static str, &'static str),
    /// A character that looks like ASCII: its kind (such as "full-width"), and the ASCII character that it resembles.
    Lookalike(&'static str, u8),
    Other,
}

/// Returns the non-ASCII character at the start of the input, and its length in bytes. Tries UTF-8 first, then GBK and
/// Latin-1.
pub fn character(input: &[u8]) -> (char, usize) {
    let start = &input[..input.len().min(4)];
    if let Some(character) = start
        .utf8_chunks()
        .next()
        .and_then(|chunk| chunk.valid().chars().next())
    {
        return (character, character.len_utf8());
    }
    match *input {
        [0xA3, second @ 0xA1..=0xFE, ..] => (
            char::from_u32(0xFE60 + u32::from(second)).unwrap_or_default(),
            2,
        ),
        [0xA1, 0xA1, ..] => ('\u{3000}', 2),
        [0xA1, 0xAE | 0xB0, ..] => ('“', 2),
        [0xA1, 0xAF | 0xB1, ..] => ('”', 2),
        [0xA0, ..] => ('\u{A0}', 1),
        _ => (char::REPLACEMENT_CHARACTER, 1),
    }
}

pub fn quote_length(input: &[u8]) -> Option<usize> {
    let (found, length) = character(input);
    "“”„‘’″′＂＇«»".contains(found).then_some(length)
}

pub fn classify(found: char) -> Pasted {
    match found {
        '\u{A0}' | '\u{202F}' => Pasted::Space("a no-break space", " "),
        '\u{3000}' => Pasted::Space("a full-width space", " "),
        '\u{2000}'..='\u{200A}' => Pasted::Space("a typographic space", " "),
        '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}' => {
            Pasted::Space("an invisible character", "")
        }
        '\u{FF01}'..='\u{FF5E}' => {
            Pasted::Lookalike("full-width", (u32::from(found) - 0xFEE0) as u8)
        }
        '。' => Pasted::Lookalike("full-width", b'.'),
        '–' | '—' | '−' => Pasted::Lookalike("typographic", b'-'),
        _ => Pasted::Other,
    }
}

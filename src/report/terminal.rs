use std::borrow::Cow;

#[derive(Clone, Copy)]
pub struct Terminal {
    pub has_colour: bool,
    pub width: usize,
}

impl Terminal {
    /// `style` is an SGR code, such as 1 for bold.
    pub fn paint(self, style: &str, text: &str) -> String {
        if self.has_colour {
            format!("\x1b[{style}m{text}\x1b[0m")
        } else {
            text.to_owned()
        }
    }
}

/// Returns true if a terminal or text renderer would interpret the character instead of displaying
/// it.
pub fn acts(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Escapes the control characters in text that comes from a user's file.
pub fn spelled_out(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|character| {
            if acts(character) {
                character.escape_default().to_string()
            } else {
                character.to_string()
            }
        })
        .collect()
}

/// Like [`spelled_out`], but also escapes GitHub Actions commands: `##[` anywhere, and `::` at the
/// start of a word, where a wrapped line could begin.
pub fn inert(text: &str) -> Cow<'_, str> {
    let text = spelled_out(text);
    if !text.contains("::") && !text.contains("##[") {
        return text;
    }
    let escaped = |word: &str| {
        if word.starts_with("::") {
            format!("\\{word}")
        } else {
            word.to_owned()
        }
    };
    text.replace("##[", "##\\[")
        .split_inclusive(char::is_whitespace)
        .map(escaped)
        .collect()
}

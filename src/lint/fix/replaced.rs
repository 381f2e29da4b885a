//! An edit as its old and new text, for the list of what `--fix` changed.

use crate::base::fix::Edit;
use crate::base::source::{Source, decode};
use crate::base::wording::clipped;

const LONGEST_TEXT: usize = 80;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Replaced {
    pub old: String,
    pub new: String,
}

impl Replaced {
    /// Describes an edit. A changed value is shown with its field name, as in `batch_size: 32`.
    pub(super) fn of(source: &Source, edit: &Edit) -> Self {
        let is_space = |byte: &u8| byte.is_ascii_whitespace();
        let (start, end) = (edit.span.start(), edit.span.end());
        let old = decode(&source.bytes[start..end]);
        let adds_field = old.is_empty() && edit.text.contains([' ', '\n']);
        if adds_field {
            return Self::new("", &edit.text);
        }
        let nearby = &source.bytes[start.saturating_sub(LONGEST_TEXT)..start];
        let word_start = |text: &[u8]| text.iter().rposition(is_space).map_or(0, |at| at + 1);
        let mut from = word_start(nearby);
        let earlier = nearby[..from].trim_ascii_end();
        if earlier.ends_with(b":") {
            from = word_start(earlier);
        }
        let rest = source.bytes[end..].iter().take(LONGEST_TEXT);
        let length = rest.take_while(|byte| !is_space(byte)).count();
        let before = decode(&nearby[from..]);
        let after = decode(&source.bytes[end..end + length]);
        Self::new(
            &format!("{before}{old}{after}"),
            &format!("{before}{}{after}", edit.text),
        )
    }

    fn new(old: &str, new: &str) -> Self {
        let in_one_line = |text: &str| {
            let words: Vec<&str> = text.split_ascii_whitespace().collect();
            clipped(&words.join(" "), LONGEST_TEXT)
        };
        Self {
            old: in_one_line(old),
            new: in_one_line(new),
        }
    }
}

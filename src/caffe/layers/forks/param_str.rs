//! Reads individual settings from a Python layer's `param_str`, which is YAML or a Python literal inside a quoted
//! string.
//!
//! It scans the raw text, so that each value keeps its span in the file. Only simple values are supported.

use crate::base::source::{Span, Spanned};
use crate::caffe::model::Layer;

/// The rest of a `param_str`, from some position to its end.
#[derive(Clone, Copy)]
pub struct ParamStr<'a> {
    rest: &'a [u8],
    /// The offset of `rest` in the file.
    start: usize,
}

impl<'a> ParamStr<'a> {
    pub fn of(layer: &Layer<'a>) -> Option<Self> {
        let span = layer.settings("python_param").text("param_str")?.span;
        Some(Self {
            rest: &layer.block.document.source.bytes[span.range()],
            start: span.start(),
        })
    }

    /// Like `value_of`, but also tries the camelCase spelling of the snake_case `key`.
    pub fn value_in_any_case(self, key: &str) -> Option<Self> {
        self.value_of(key).or_else(|| {
            let (first, rest) = key.split_once('_')?;
            let capitalised = rest
                .split('_')
                .map(|word| word[..1].to_uppercase() + &word[1..]);
            self.value_of(&(first.to_owned() + &capitalised.collect::<String>()))
        })
    }

    /// Returns the text after `key` and its colon, or `None` if the key is absent.
    pub fn value_of(self, key: &str) -> Option<Self> {
        let key = key.as_bytes();
        for at in 0..self.rest.len() {
            if !self.rest[at..].starts_with(key) || ends_in_word(&self.rest[..at]) {
                continue;
            }
            let after = self.skip(at + key.len()).skip_any(b"\\'\" ");
            if after.rest.starts_with(b":") {
                return Some(after.skip(1).skip_any(b" "));
            }
        }
        None
    }

    pub fn whole_number(self) -> Option<Spanned<i64>> {
        let after = self.skip_any(b"0123456789");
        if !b" ,}\\'\"".contains(after.rest.first()?) {
            return None;
        }
        let digits = str::from_utf8(&self.rest[..after.start - self.start]).ok()?;
        Some(Spanned {
            value: digits.parse::<i32>().ok()?.into(),
            span: Span::new(self.start, after.start),
        })
    }

    /// Parses one integer, or a list of integers in brackets or parentheses.
    pub fn whole_numbers(self) -> Option<Vec<i64>> {
        let Some((b'[' | b'(', inside)) = self.rest.split_first() else {
            return Some(vec![self.whole_number()?.value]);
        };
        let length = inside.iter().position(|byte| b"])".contains(byte))?;
        let items = str::from_utf8(&inside[..length]).ok()?;
        let items = items.trim_end_matches([' ', ',']).split(',');
        items
            .map(|item| Some(item.trim().parse::<i32>().ok()?.into()))
            .collect()
    }

    /// Returns the length of a bracketed list of numbers.
    pub fn list_length(self) -> Option<Spanned<i64>> {
        const TUPLE: &[u8] = b"!!python/tuple";
        let mut list = self;
        if list.rest.starts_with(TUPLE) {
            list = list.skip(TUPLE.len()).skip_any(b" ");
        }
        let inside = list.rest.strip_prefix(b"[")?;
        let length = inside.iter().position(|&byte| byte == b']')?;
        let items = str::from_utf8(&inside[..length]).ok()?;
        let mut count = 0;
        for item in items.trim_end_matches([' ', ',']).split(',') {
            item.trim().parse::<f64>().ok()?;
            count += 1;
        }
        Some(Spanned {
            value: count,
            span: Span::new(list.start, list.start + length + "[]".len()),
        })
    }

    fn skip(self, bytes: usize) -> Self {
        Self {
            rest: &self.rest[bytes..],
            start: self.start + bytes,
        }
    }

    fn skip_any(self, skipped: &[u8]) -> Self {
        let bytes = self.rest.iter().take_while(|byte| skipped.contains(byte));
        self.skip(bytes.count())
    }
}

/// Whether the text ends in a word character. The `n` of the escape `\n` does not count.
fn ends_in_word(text: &[u8]) -> bool {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.last().is_some_and(is_letter) && !text.ends_with(b"\\n")
}

//! Settings whose value is one of a few words.

/// An enum whose values are spelled as `word` returns them, in flags, `caffelint.toml` and JSON alike.
pub trait Keyword: Copy + Send + Sync + 'static {
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    /// Explains the value, or returns `None` if the word needs no explanation.
    fn help(self) -> Option<&'static str> {
        None
    }

    fn words() -> Vec<&'static str> {
        Self::ALL.iter().map(|value| value.word()).collect()
    }

    /// Parses a value, ignoring letter case.
    fn from_word(word: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|value| value.word().eq_ignore_ascii_case(word))
    }
}

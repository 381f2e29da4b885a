//! Settings whose value is one of a few words.

/// Flags, `caffelint.toml` and JSON all spell a value by its `word`.
pub trait Keyword: Copy + Send + Sync + 'static {
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    /// What the value means, where its word does not say.
    fn help(self) -> Option<&'static str> {
        None
    }

    fn words() -> Vec<&'static str> {
        Self::ALL.iter().map(|value| value.word()).collect()
    }

    /// In any letter case.
    fn from_word(word: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|value| value.word().eq_ignore_ascii_case(word))
    }
}

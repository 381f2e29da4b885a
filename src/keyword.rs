//! Settings whose value is one of a few words.

/// Flags, `caffelint.toml` and JSON all spell a value by its `word`.
pub trait Keyword: Copy + Send + Sync + 'static {
    const ALL: &'static [Self];

    fn word(self) -> &'static str;
}

//! Completes the keywords and rule names in a `# caffelint:` comment.

use std::collections::BTreeSet;

use super::protocol::{CompletionItem, CompletionItemKind};
use super::query::Query;
use crate::base::source::Span;
use crate::lint::rules;
use crate::project::settings::Selector;
use crate::project::settings::directives::WORDS;
use crate::text::comments::{SEPARATOR, directive_text, split_word};

/// `comment` is the offset at which the comment under the cursor starts.
pub fn items(query: &Query, comment: usize) -> Vec<CompletionItem> {
    let bytes = &query.source.bytes;
    let cursor = query.span.start();
    let is_in_a_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'-';
    let name = Span::new(
        cursor
            - bytes[..cursor]
                .iter()
                .rev()
                .take_while(is_in_a_name)
                .count(),
        cursor + bytes[cursor..].iter().take_while(is_in_a_name).count(),
    );
    let Some(text) = directive_text(&query.source, Span::new(comment, name.start())) else {
        return Vec::new();
    };
    let directive = text.rsplit(SEPARATOR).next().unwrap_or_default();
    let gap = if directive.is_empty() { " " } else { "" };
    let item = |word: &str, detail: &str| CompletionItem {
        filter_text: word.to_owned(),
        ..query.completion(
            word,
            CompletionItemKind::Keyword,
            name,
            &format!("{gap}{word}"),
            detail,
        )
    };
    let (word, rest) = split_word(directive.trim());
    if word.is_empty() {
        return WORDS.map(|word| item(word, "")).into();
    }
    if !word.starts_with("ignore") || !rest.trim_start().starts_with('[') || rest.contains(']') {
        return Vec::new();
    }
    let categories = BTreeSet::from_iter(rules::all().map(|rule| rule.category.name()));
    rules::all()
        .map(|rule| item(rule.name, rule.summary))
        .chain(
            categories
                .into_iter()
                .map(|category| item(category, "Every rule of this category.")),
        )
        .chain([item(Selector::ALL.0, "Every rule.")])
        .collect()
}

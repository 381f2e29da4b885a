//! Loads the known causes of failed runs from `grammar/causes.toml`, and matches a log's error line against them.

use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize};

use super::steps::TableStep;
use super::{has_any, names, number_after};
use crate::analysis::targets::Target;
use crate::base::keyword::Keyword;

/// The table is parsed on first use, so that other commands do not spend time on it.
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../grammar/causes.toml")).expect("the tests parse the table")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    group: Vec<Group>,
    converter: Vec<Converter>,
}

/// A group of causes, which forms one section of the manual.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub title: String,
    #[serde(rename = "cause")]
    pub causes: Vec<Cause>,
}

/// Why a run failed. `grammar/README.md` explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub name: String,
    pub fault: Culprit,
    #[serde(default, deserialize_with = "simplified_list")]
    patterns: Vec<String>,
    #[serde(default, deserialize_with = "simplified_list")]
    unless: Vec<String>,
    #[serde(default, deserialize_with = "simplified_list")]
    context: Vec<String>,
    #[serde(default)]
    sources: Vec<String>,
    #[serde(default)]
    cuda_codes: Vec<u64>,
    #[serde(default)]
    pub explained_by: Vec<String>,
    #[serde(default)]
    pub not_explained_by: Vec<String>,
    #[serde(default)]
    pub is_follow_on: bool,
    #[serde(default)]
    pub is_generic: bool,
    #[serde(default)]
    pub is_parse_error: bool,
    #[serde(default)]
    pub is_symptom: bool,
    message: String,
    pub steps: Vec<TableStep>,
}

impl Cause {
    pub fn message_for(&self, converter: Option<&Converter>) -> String {
        with_title(&self.message, converter)
    }

    /// Returns true if the failing line `text` matches this cause. `text` and its context `around`
    /// must be [`simplified`].
    fn matches(&self, text: &str, around: &str) -> bool {
        has_any(text, &self.patterns)
            && !has_any(text, &self.unless)
            && (self.context.is_empty()
                || has_any(around, &self.context)
                || has_any(text, &self.context))
    }
}

/// Replaces `{converter}` in `text` with the converter's title.
pub fn with_title(text: &str, converter: Option<&Converter>) -> String {
    let title = converter.map_or("the converter", |converter| &converter.title);
    let capitalised = title.replace("the ", "The ");
    format!(". {text}").replace(". {converter}", &format!(". {capitalised}"))[2..]
        .replace("{converter}", title)
}

/// Removes what differs between versions and language bindings: case, the kind of quotes, their escapes and repeated spaces.
fn simplified(text: &str) -> String {
    let mut simple = String::with_capacity(text.len());
    for character in text.replace("&quot;", "'").chars() {
        match character {
            '"' | '\'' | '`' | '‘' | '’' | '“' | '”' => {
                simple.truncate(simple.trim_end_matches('\\').len());
                simple.push('\'');
            }
            ' ' if simple.ends_with(' ') => {}
            _ => simple.push(character.to_ascii_lowercase()),
        }
    }
    simple
}

fn simplified_list<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let patterns = Vec::<String>::deserialize(source)?;
    Ok(patterns.iter().map(|pattern| simplified(pattern)).collect())
}

/// The part of the user's setup, such as the model, that caused the failure and must be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Culprit {
    Model,
    Data,
    Machine,
    Build,
    Unclear,
}

impl Culprit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Data => "data",
            Self::Machine => "machine",
            Self::Build => "build",
            Self::Unclear => "unclear",
        }
    }
}

/// A converter or runtime that reads Caffe models.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Converter {
    pub title: String,
    target: Option<String>,
    patterns: Vec<String>,
}

impl Converter {
    pub fn target(&self) -> Option<Target> {
        Target::from_word(self.target.as_ref()?)
    }
}

pub fn groups() -> &'static [Group] {
    &TABLE.group
}

pub fn all() -> impl Iterator<Item = &'static Cause> {
    groups().iter().flat_map(|group| &group.causes)
}

/// Returns the cause with this name. The name must come from the table or from [`names`].
pub(super) fn named(name: &str) -> &'static Cause {
    all()
        .find(|cause| cause.name == name)
        .expect("the tests find each of `names` in the table")
}

/// Returns the converter that printed this part of a log, if any.
pub(super) fn converter_in(text: &str) -> Option<&'static Converter> {
    // If the text names Caffe's own source files, Caffe printed it. A converter's name in the text is then probably
    // just part of a path.
    if has_any(
        text,
        &[
            "upgrade_proto.cpp:",
            "upgrade_net_proto_text.cpp:",
            "layer_factory.hpp:",
        ],
    ) {
        return None;
    }
    let mut converters = TABLE.converter.iter();
    converters.find(|converter| has_any(text, &converter.patterns))
}

/// Returns the name of the cause of the failing line `text`. `rest` is the lines after it, and
/// `around` is all nearby lines.
pub(super) fn recognise(text: &str, rest: &str, around: &str) -> &'static str {
    let context = simplified(around);
    let by_pattern = |text: &str| {
        let text = simplified(text);
        all().find(|cause| cause.matches(&text, &context))
    };
    // Add a trailing space, because the line was trimmed and some patterns end in a space to match
    // a whole word.
    let cause = by_pattern(&format!("{text} "))
        .map(|own| {
            by_pattern(rest)
                .filter(|next| own.is_generic && next.is_parse_error)
                .unwrap_or(own)
        })
        .or_else(|| by_cuda_code(text))
        .or_else(|| by_source(text))
        .or_else(|| by_pattern(rest).filter(|cause| cause.name != names::CRASH));
    match cause {
        Some(cause) => &cause.name,
        None if converter_in(around).is_some() => names::CONVERTER_FAILURE,
        None => names::UNKNOWN,
    }
}

/// Returns true if the line contains a known pattern that is too long to match by chance.
pub(super) fn is_known_message(text: &str) -> bool {
    const SHORTEST: usize = 18;
    let text = simplified(text);
    let is_telling = |pattern: &String| {
        pattern.len() >= SHORTEST && pattern.contains(' ') && text.contains(pattern)
    };
    all().any(|cause| cause.patterns.iter().any(is_telling) && cause.matches(&text, ""))
}

fn by_cuda_code(text: &str) -> Option<&'static Cause> {
    let code = number_after(text, "cudaSuccess (")?;
    all().find(|cause| cause.cuda_codes.contains(&code))
}

fn by_source(text: &str) -> Option<&'static Cause> {
    // Skip OpenCV errors, because OpenCV has source files with the same names as Caffe's.
    if has_any(text, &["error: (-", "OpenCV Error"]) {
        return None;
    }
    all().find(|cause| has_any(text, &cause.sources))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lint::rules;
    use crate::project::settings::Selector;

    #[test]
    fn no_pattern_or_code_is_hidden_by_an_earlier_cause() {
        for cause in all() {
            let around = cause.context.first().map_or("", String::as_str);
            let codes = cause.cuda_codes.iter();
            let codes = codes.map(|code| format!("cudaSuccess ({code} vs. 0)"));
            for line in codes.chain(cause.patterns.iter().cloned()) {
                assert_eq!(recognise(&line, "", around), cause.name, "{line}");
            }
        }
    }

    #[test]
    fn each_entry_is_well_formed() {
        for cause in all() {
            let name = &cause.name;
            assert!(std::ptr::eq(named(name), cause), "{name} is there twice");
            assert!(!cause.steps.is_empty(), "{name}");
            for selector in cause.explained_by.iter().chain(&cause.not_explained_by) {
                assert!(
                    Selector::parse(selector, rules::ids()).is_ok(),
                    "{selector}"
                );
            }
            let is_a_list = cause.fault != Culprit::Unclear || cause.steps.len() >= 2;
            assert!(is_a_list, "{name} is unclear, so it lists several causes");
            for title in cause.steps.iter().filter_map(|step| step.runtime.as_ref()) {
                assert!(
                    TABLE.converter.iter().any(|one| one.title == *title),
                    "{title}"
                );
            }
        }
        for converter in &TABLE.converter {
            assert_eq!(converter.target().is_some(), converter.target.is_some());
        }
    }

    #[test]
    fn the_causes_that_code_names_are_in_the_table() {
        for name in include_str!("names.rs").split('"').skip(1).step_by(2) {
            assert!(all().any(|cause| cause.name == name), "{name}");
        }
    }
}

//! The JSON Schema of `caffelint.toml`, for editors.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::config::FORMAT_VERSION;
use super::own_layers::{self, OwnField, OwnLayer};
use super::values::{Bytes, DialectChoice, ShapeHint, ThresholdLimits, Vram};
use super::{ModelOptions, RuleId, Selector};
use crate::analysis::memory::{Card, Cuda, Generation};
use crate::analysis::targets::Target;
use crate::base::finding::Severity;
use crate::base::keyword::Keyword;

const SIZE: &str = r"^\s*\+?([0-9]+\.?[0-9]*|\.[0-9]+)\s*[MmGg]([Ii]?[Bb])?\s*$";
const DIMENSION: &str = r"\s*([Nn?]|\+?0*[1-9][0-9]*)\s*";

/// Provides the JSON Schema for the values of an option type.
pub trait Described {
    fn schema() -> Value;
}

pub fn json_schema(rules: &[RuleId]) -> Value {
    let selector = json!({"$ref": "#/definitions/selector"});
    let globs = list(String::schema());
    let mut settings = ModelOptions::schemas();
    settings.extend([
        ("select", "Run only these rules or categories", list(selector.clone())),
        ("ignore", "Leave out these rules or categories", list(selector.clone())),
        (
            "severity",
            "The severity of a rule or a category",
            json!({"type": "object", "propertyNames": selector, "additionalProperties": Severity::schema()}),
        ),
        ("min-severity", "Hide the findings below this severity", Severity::schema()),
        ("baseline", "Report only the findings that are not in this file", PathBuf::schema()),
    ]);
    let shared: Map<_, _> = settings
        .iter()
        .map(|(key, ..)| {
            (
                (*key).to_owned(),
                json!({"$ref": format!("#/definitions/{key}")}),
            )
        })
        .collect();
    let table = |own_keys: Vec<Key>| {
        let mut properties = shared.clone();
        properties.extend(with_descriptions(own_keys));
        json!({"type": "object", "properties": properties, "additionalProperties": false})
    };

    let files = json!({"type": "array", "items": String::schema(), "minItems": 1});
    let mut an_override = table(vec![(
        "files",
        "Globs for the files that these settings apply to",
        files,
    )]);
    an_override["required"] = json!(["files"]);
    let mut schema = table(vec![
        (
            "version",
            "The format's version",
            json!({"type": "integer", "enum": [FORMAT_VERSION]}),
        ),
        (
            "include",
            "Globs for more files to check when caffelint searches a folder",
            globs.clone(),
        ),
        ("exclude", "Files that are never checked, as globs", globs),
        (
            "overrides",
            "Settings for some of the files. A later override takes precedence over an earlier one",
            list(an_override),
        ),
    ]);

    let mut names: Vec<_> = rules
        .iter()
        .flat_map(|rule| [rule.name, rule.category])
        .collect();
    names.push(Selector::ALL.0);
    names.sort_unstable();
    names.dedup();
    schema["definitions"] = with_descriptions(settings).into();
    schema["definitions"]["selector"] = words(&names);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "caffelint.toml".into();
    schema
}

/// A key's name, its description and the schema of its values.
pub type Key = (&'static str, &'static str, Value);

fn with_descriptions(keys: Vec<Key>) -> Map<String, Value> {
    let described = |(name, meaning, mut schema): Key| {
        schema["description"] = meaning.trim().into();
        (name.to_owned(), schema)
    };
    keys.into_iter().map(described).collect()
}

fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

fn text_like(pattern: &str) -> Value {
    json!({"type": "string", "pattern": pattern})
}

/// A schema for one of `words`. Editors suggest the `enum` values. The pattern accepts other letter cases, because JSON
/// Schema has no case-insensitive option.
fn words(words: &[&str]) -> Value {
    let in_any_case = |character: char| match character.to_ascii_uppercase() {
        upper @ 'A'..='Z' => format!("[{}{upper}]", upper.to_ascii_lowercase()),
        other => other.to_string(),
    };
    let pattern: String = words.join("|").chars().map(in_any_case).collect();
    json!({"anyOf": [{"enum": words}, text_like(&format!("^({pattern})$"))]})
}

/// A schema that suggests `names` but accepts any string. Used when there are too many valid spellings to list.
fn suggested(names: impl Iterator<Item = impl Into<Value>>) -> Value {
    json!({"anyOf": [{"enum": Value::from_iter(names)}, String::schema()]})
}

impl<T: Described> Described for Option<T> {
    fn schema() -> Value {
        T::schema()
    }
}

impl<K: Keyword> Described for K {
    fn schema() -> Value {
        words(&K::words())
    }
}

macro_rules! described {
    ($($type:ty => $schema:expr;)*) => {$(
        impl Described for $type {
            fn schema() -> Value {
                $schema
            }
        }
    )*};
}

described! {
    bool => json!({"type": "boolean"});
    i32 => json!({"type": "integer", "minimum": i32::MIN, "maximum": i32::MAX});
    NonZeroU32 => json!({"type": "integer", "minimum": 1, "maximum": u32::MAX});
    String => json!({"type": "string"});
    PathBuf => String::schema();
    Vec<String> => list(String::schema());
    Bytes => text_like(&format!("{SIZE}|^0$"));
    Vram => json!({"anyOf": [{"type": "string", "allOf": [{"pattern": SIZE}, {"pattern": "[1-9]"}]}, words(&["auto"])]});
    Card => suggested(Card::ALL.iter().map(|card| card.flag_value()).chain(Generation::ALL.map(Generation::word)));
    Cuda => text_like(r"^\s*([5-9]|[12][0-9]|30)(\.[0-9]+(\..*)?)?\s*$");
    DialectChoice => words(&Vec::from_iter(DialectChoice::all().map(DialectChoice::word)));
    Vec<Target> => json!({"anyOf": [Target::schema(), list(Target::schema())]});
    Vec<ShapeHint> => list(text_like(&format!(r"\S.*={DIMENSION}([xX×,]{DIMENSION})*$")));
    Vec<OwnField> => list(text_like(r"\."));
    Vec<OwnLayer> => json!({
        "type": "object",
        "additionalProperties": suggested(own_layers::KINDS.iter().map(|(word, _)| *word)),
    });
    ThresholdLimits => json!({
        "type": "object",
        "properties": {
            "too-high": {"type": "number"},
            "too-high-when-evaluated": {"type": "number"},
            "too-low": {"type": "number"},
        },
        "additionalProperties": false,
    });
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::config::OWN_KEYS;
    use super::*;

    #[test]
    fn it_has_the_keys_that_are_read() {
        let schema = json_schema(&[]);
        let tables = [&schema, &schema["properties"]["overrides"]["items"]];
        let described = tables
            .iter()
            .flat_map(|table| table["properties"].as_object().unwrap().keys());
        let read = ModelOptions::KEYS.iter().copied().chain(OWN_KEYS);
        assert_eq!(
            BTreeSet::from_iter(described.map(String::as_str)),
            BTreeSet::from_iter(read)
        );
    }
}

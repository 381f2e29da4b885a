//! How each type of option is read from a flag and from `caffelint.toml`.

use std::ffi::OsStr;
use std::fmt::Display;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::de::{DeserializeOwned, IgnoredAny, IntoDeserializer};
use toml::Spanned;
use toml::de::DeValue;

use super::values::{Bytes, DialectChoice, ShapeHint, ThresholdLimits, Vram};
use crate::analysis::memory::{Card, Cuda};
use crate::analysis::targets::Target;
use crate::base::files::tidied;
use crate::base::keyword::Keyword;
use crate::base::wording::{did_you_mean, listed, quoted};

pub type Toml<'a> = Spanned<DeValue<'a>>;
/// A parse error: the byte offset in the text, and the message.
pub type Refusal = (usize, String);

/// What a flag's value looks like, for help and completion.
pub enum Form {
    /// The flag takes no value.
    Switch,
    Text,
    Integer,
    Path,
    /// One of these words, in any letter case.
    Words(Vec<&'static str>),
}

/// A type that can be parsed from one flag value.
pub trait FlagValue: Sized {
    fn form() -> Form {
        Form::Text
    }

    fn parse(text: &OsStr) -> Result<Self, String>;
}

/// The type of an option field that a flag can set: `Option<T>` for one value, or `Vec<T>` for a repeatable flag.
pub trait FromFlag {
    const IS_REPEATABLE: bool;

    fn form() -> Form;
    fn take_flag(&mut self, text: &OsStr) -> Result<(), String>;
}

pub trait FromToml: Sized {
    /// Paths are relative to `folder`.
    fn from_toml(value: &Toml, folder: &Path) -> Result<Self, Refusal>;
}

impl<T: FlagValue> FromFlag for Option<T> {
    const IS_REPEATABLE: bool = false;

    fn form() -> Form {
        T::form()
    }

    fn take_flag(&mut self, text: &OsStr) -> Result<(), String> {
        *self = Some(T::parse(text)?);
        Ok(())
    }
}

impl<T: FlagValue> FromFlag for Vec<T> {
    const IS_REPEATABLE: bool = true;

    fn form() -> Form {
        T::form()
    }

    fn take_flag(&mut self, text: &OsStr) -> Result<(), String> {
        self.push(T::parse(text)?);
        Ok(())
    }
}

impl<T: FromToml> FromToml for Option<T> {
    fn from_toml(value: &Toml, folder: &Path) -> Result<Self, Refusal> {
        T::from_toml(value, folder).map(Some)
    }
}

impl<K: Keyword> FlagValue for K {
    fn form() -> Form {
        Form::Words(K::words())
    }

    fn parse(text: &OsStr) -> Result<Self, String> {
        let text = text.to_string_lossy();
        K::from_word(&text).ok_or_else(|| unknown_word(&text, K::words()))
    }
}

impl<K: Keyword> FromToml for K {
    fn from_toml(value: &Toml, _: &Path) -> Result<Self, Refusal> {
        as_in_a_flag(value)
    }
}

impl FlagValue for bool {
    fn form() -> Form {
        Form::Switch
    }

    fn parse(_: &OsStr) -> Result<Self, String> {
        Ok(true)
    }
}

impl FromToml for bool {
    fn from_toml(value: &Toml, _: &Path) -> Result<Self, Refusal> {
        deserialize(value)
    }
}

impl FlagValue for DialectChoice {
    fn form() -> Form {
        Form::Words(Self::all().map(Self::word).collect())
    }

    fn parse(text: &OsStr) -> Result<Self, String> {
        let found = Self::all().find(|choice| text.eq_ignore_ascii_case(choice.word()));
        found.ok_or_else(|| {
            unknown_word(
                &text.to_string_lossy(),
                Self::all().map(Self::word).collect(),
            )
        })
    }
}

impl FlagValue for PathBuf {
    fn form() -> Form {
        Form::Path
    }

    fn parse(text: &OsStr) -> Result<Self, String> {
        Ok(text.into())
    }
}

impl FromToml for PathBuf {
    fn from_toml(value: &Toml, folder: &Path) -> Result<Self, Refusal> {
        Ok(tidied(&folder.join(deserialize::<Self>(value)?)))
    }
}

macro_rules! flag_from_str {
    ($($type:ty),*) => {$(
        impl FlagValue for $type {
            fn form() -> Form {
                Form::Text
            }

            fn parse(text: &OsStr) -> Result<Self, String> {
                let parsed = text.to_string_lossy().parse::<Self>();
                parsed.map_err(|error| error.to_string())
            }
        }
    )*};
}
flag_from_str!(String, Bytes, Vram, ShapeHint, Card, Cuda);

macro_rules! flag_from_integer {
    ($($type:ty),*) => {$(
        impl FlagValue for $type {
            fn form() -> Form {
                Form::Integer
            }

            fn parse(text: &OsStr) -> Result<Self, String> {
                whole_number(&text.to_string_lossy(), Self::MIN..=Self::MAX)
            }
        }
    )*};
}
flag_from_integer!(i32, NonZeroU32);

/// Parses a whole number. The error gives the range of numbers that are allowed.
pub fn whole_number<T: FromStr + Display + PartialOrd>(
    text: &str,
    range: RangeInclusive<T>,
) -> Result<T, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| {
        format!(
            "give a whole number from {} to {}",
            range.start(),
            range.end()
        )
    })
}

macro_rules! toml_by {
    ($read:ident: $($type:ty),*) => {$(
        impl FromToml for $type {
            fn from_toml(value: &Toml, _: &Path) -> Result<Self, Refusal> {
                $read(value)
            }
        }
    )*};
}
toml_by!(deserialize: Vec<String>, i32, NonZeroU32, ThresholdLimits);
toml_by!(as_in_a_flag: Bytes, Vram, DialectChoice, Card, Cuda);
toml_by!(each_as_in_a_flag: Vec<ShapeHint>);

/// Accepts either one target name or a list of names.
impl FromToml for Vec<Target> {
    fn from_toml(value: &Toml, _: &Path) -> Result<Self, Refusal> {
        if deserialize::<String>(value).is_ok() {
            return Ok(vec![as_in_a_flag(value)?]);
        }
        each_as_in_a_flag(value)
    }
}

fn each_as_in_a_flag<T: FlagValue>(list: &Toml) -> Result<Vec<T>, Refusal> {
    let texts: Vec<String> = deserialize(list)?;
    let values: Result<_, _> = texts.iter().map(|text| T::parse(text.as_ref())).collect();
    values.map_err(|reason| (list.span().start, reason))
}

fn as_in_a_flag<T: FlagValue>(value: &Toml) -> Result<T, Refusal> {
    let text: String = deserialize(value)?;
    T::parse(text.as_ref()).map_err(|reason| (value.span().start, reason))
}

pub fn deserialize<T: DeserializeOwned>(value: &Toml) -> Result<T, Refusal> {
    T::deserialize(value.clone().into_deserializer()).map_err(|error| {
        let span = error.span().unwrap_or(value.span());
        (span.start, reworded(error.message()))
    })
}

/// Returns the items of a TOML array, or an error if the value is not an array.
pub fn items<'v, 'a>(value: &'v Toml<'a>) -> Result<impl Iterator<Item = &'v Toml<'a>>, Refusal> {
    deserialize::<Vec<IgnoredAny>>(value)?;
    Ok(value
        .get_ref()
        .as_array()
        .into_iter()
        .flat_map(|list| list.iter()))
}

pub fn unknown_key<'a>(key: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    format!("unknown key {}.{}", quoted(key), did_you_mean(key, known))
}

fn unknown_word(text: &str, words: Vec<&str>) -> String {
    format!(
        "unknown value {}: it takes {}",
        quoted(&text.to_lowercase()),
        listed(words, "or")
    )
}

/// Rewords a serde error, which names Rust's types. For an unknown field, serde lists every valid name in backticks,
/// and this suggests the closest one.
fn reworded(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field")
        && let Some(key) = names.next()
    {
        return unknown_key(key, names);
    }
    let mismatch = message
        .strip_prefix("invalid type: ")
        .or(message.strip_prefix("invalid value: "));
    let Some((found, expected)) = mismatch.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return message.to_owned();
    };
    let expected = match expected {
        "a string" | "path string" => "a string in quotes",
        "a boolean" => "true or false, without quotes",
        "a sequence" => "a list in brackets",
        "a nonzero u32" => "a whole number from 1 to 4294967295",
        "u32" => "a whole number from 0 to 4294967295",
        "i32" => "a whole number from -2147483648 to 2147483647",
        "f32" => "a number",
        table if table == "a map" || table.starts_with("struct ") => "a table of settings",
        other => other,
    };
    let found = match found {
        "map" => "a table".to_owned(),
        "sequence" => "a list".to_owned(),
        string if string.starts_with("string") => format!("the {string}"),
        other => other.split('`').nth(1).unwrap_or(other).to_owned(),
    };
    format!("expected {expected}, but found {found}")
}

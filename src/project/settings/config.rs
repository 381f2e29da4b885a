//! Parses `caffelint.toml`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::de::IgnoredAny;
use toml::Spanned;
use toml::de::{DeString, DeValue};

use super::reading::{FromToml, Refusal, Toml, deserialize, items, unknown_key};
use super::{ModelOptions, RuleId, Selector, Settings};
use crate::base::finding::Severity;

pub(super) const FORMAT_VERSION: u32 = 1;
/// The keys that `Table::read` handles directly. All other keys belong to `ModelOptions`.
pub(super) const OWN_KEYS: [&str; 10] = [
    "min-severity",
    "baseline",
    "select",
    "ignore",
    "severity",
    "version",
    "include",
    "exclude",
    "overrides",
    "files",
];

type Globs = Vec<Spanned<String>>;

/// The top-level table of the file, or one of its `[[overrides]]` tables.
#[derive(Default)]
struct Table {
    offset: usize,
    settings: Settings,
    // These fields are valid only in the top-level table.
    version: Option<Spanned<u32>>,
    include: Globs,
    exclude: Globs,
    overrides: Vec<Table>,
    // The files that an `[[overrides]]` table applies to. Not valid in the top-level table.
    files: Globs,
}

pub struct Config {
    folder: PathBuf,
    top: Settings,
    include: Gitignore,
    exclude: Gitignore,
    overrides: Vec<(Gitignore, Settings)>,
}

const NOT_TOML: &str = "this is not valid TOML";

impl Config {
    pub const NAME: &str = "caffelint.toml";

    /// Parses the `caffelint.toml` in `folder`. Its paths and globs are relative to that folder.
    pub fn parse(bytes: &[u8], folder: &Path, rules: &[RuleId]) -> Result<Self, String> {
        let path = folder.join(Self::NAME);
        let mut decoded = Vec::new();
        DecodeReaderBytes::new(bytes)
            .read_to_end(&mut decoded)
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let text = String::from_utf8_lossy(&decoded);
        Self::read(&text, folder, rules).map_err(|refusal| describe(&path, &text, refusal))
    }

    fn read(text: &str, folder: &Path, rules: &[RuleId]) -> Result<Self, Refusal> {
        let parsed = toml::de::DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            (offset, format!("{NOT_TOML}: {}", error.message()))
        })?;
        let whole = Spanned::new(parsed.span(), DeValue::Table(parsed.into_inner()));
        let top = Table::read(&whole, folder, rules)?;
        top.check_as_top()?;
        let mut overrides = Vec::new();
        for table in top.overrides {
            table.check_as_override()?;
            overrides.push((matcher(&table.files, folder)?, table.settings));
        }
        Ok(Self {
            folder: folder.to_owned(),
            include: matcher(&top.include, folder)?,
            exclude: matcher(&top.exclude, folder)?,
            top: top.settings,
            overrides,
        })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(Self::NAME)
    }

    pub fn includes(&self, full_path: &Path) -> bool {
        self.matches(&self.include, full_path)
    }

    pub fn excludes(&self, full_path: &Path) -> bool {
        self.matches(&self.exclude, full_path)
    }

    pub fn has_includes(&self) -> bool {
        !self.include.is_empty()
    }

    /// Whether every file in the folder is excluded. Returns false if there is any `!` glob, which could include a file
    /// again.
    pub fn excludes_all_in(&self, folder: &Path) -> bool {
        let is_matched = |path: &Path| {
            self.exclude
                .matched_path_or_any_parents(path, true)
                .is_ignore()
        };
        self.exclude.num_whitelists() == 0
            && folder != self.folder
            && folder.strip_prefix(&self.folder).is_ok_and(is_matched)
    }

    fn matches(&self, globs: &Gitignore, full_path: &Path) -> bool {
        full_path
            .strip_prefix(&self.folder)
            .is_ok_and(|path| globs.matched_path_or_any_parents(path, false).is_ignore())
    }

    /// Returns the settings for one file. Later overrides take precedence over earlier ones.
    pub fn settings_for(&self, full_path: &Path) -> Settings {
        let mut settings = self.top.clone();
        for (globs, higher) in &self.overrides {
            if self.matches(globs, full_path) {
                settings.lay_over(higher);
            }
        }
        settings
    }
}

impl Table {
    fn read(value: &Toml, folder: &Path, rules: &[RuleId]) -> Result<Self, Refusal> {
        let mut table = Self {
            offset: value.span().start,
            ..Self::default()
        };
        for (key, value) in entries(value)? {
            let settings = &mut table.settings;
            match &**key.get_ref() {
                "select" => settings.select = Some(selectors(value, rules)?),
                "ignore" => settings.ignore = selectors(value, rules)?,
                "severity" => settings.severities = severities(value, folder, rules)?,
                "min-severity" => settings.min_severity = FromToml::from_toml(value, folder)?,
                "baseline" => settings.baseline = FromToml::from_toml(value, folder)?,
                "version" => table.version = Some(deserialize(value)?),
                "include" => table.include = deserialize(value)?,
                "exclude" => table.exclude = deserialize(value)?,
                "files" => table.files = deserialize(value)?,
                "overrides" => {
                    for item in items(value)? {
                        table.overrides.push(Self::read(item, folder, rules)?);
                    }
                }
                name => {
                    if !settings.model.read_key(name, value, folder)? {
                        let known = ModelOptions::KEYS.iter().copied().chain(OWN_KEYS);
                        return Err((key.span().start, unknown_key(name, known)));
                    }
                }
            }
        }
        Ok(table)
    }

    fn check_as_top(&self) -> Result<(), Refusal> {
        if let Some(version) = &self.version
            && *version.get_ref() != FORMAT_VERSION
        {
            let reason = format!(
                "this caffelint reads version {FORMAT_VERSION} of the format, not {version}"
            );
            return Err((version.span().start, reason));
        }
        if let Some(stray) = self.files.first() {
            let reason = "files belongs in an [[overrides]] table. To lint more files, use include";
            return Err((stray.span().start, reason.into()));
        }
        Ok(())
    }

    fn check_as_override(&self) -> Result<(), Refusal> {
        if self.files.is_empty() {
            let reason = "an override needs files: a list of globs for the files that it applies \
                to";
            return Err((self.offset, reason.into()));
        }
        if self.version.is_some()
            || self.include.len() + self.exclude.len() + self.overrides.len() > 0
        {
            let reason = "version, include, exclude and overrides belong above the first table, \
                          not in an override";
            return Err((self.offset, reason.into()));
        }
        Ok(())
    }
}

/// Returns the entries of a TOML table, or an error if the value is not a table.
fn entries<'v, 'a>(
    value: &'v Toml<'a>,
) -> Result<impl Iterator<Item = (&'v Spanned<DeString<'a>>, &'v Toml<'a>)>, Refusal> {
    let table = value.get_ref().as_table();
    if table.is_none() {
        deserialize::<BTreeMap<String, IgnoredAny>>(value)?;
    }
    Ok(table.into_iter().flat_map(|table| table.iter()))
}

fn selectors(list: &Toml, rules: &[RuleId]) -> Result<Vec<Selector>, Refusal> {
    let names: Vec<String> = deserialize(list)?;
    let selectors: Result<_, _> = names
        .iter()
        .map(|name| Selector::parse(name, rules))
        .collect();
    selectors.map_err(|reason| (list.span().start, reason))
}

fn severities(
    table: &Toml,
    folder: &Path,
    rules: &[RuleId],
) -> Result<Vec<(Selector, Severity)>, Refusal> {
    let mut severities = Vec::new();
    for (key, value) in entries(table)? {
        let selector =
            Selector::parse(key.get_ref(), rules).map_err(|reason| (key.span().start, reason))?;
        severities.push((selector, Severity::from_toml(value, folder)?));
    }
    Ok(severities)
}

/// Formats an error with its line number. Also mentions a non-ASCII character on that line, which may be the cause.
fn describe(path: &Path, text: &str, (offset, reason): Refusal) -> String {
    let line = text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count();
    let mut message = format!("{}:{}: {reason}", path.display(), line + 1);
    let whole_line = text.split('\n').nth(line).unwrap_or("");
    let code = whole_line.split(['#', '"', '\'']).next().unwrap_or("");
    if let Some(pasted) = code.chars().find(|character| !character.is_ascii()) {
        message += &format!(
            " (the line has the non-ASCII character U+{:04X} outside quotes)",
            u32::from(pasted)
        );
    }
    if reason.starts_with(NOT_TOML) && whole_line.contains('\\') {
        message += " (a backslash in double quotes starts an escape, so write paths with /)";
    }
    message
}

fn matcher(globs: &Globs, folder: &Path) -> Result<Gitignore, Refusal> {
    let mut builder = GitignoreBuilder::new(folder);
    for glob in globs {
        builder
            .add_line(None, glob.get_ref())
            .map_err(|error| (glob.span().start, error.to_string()))?;
    }
    builder.build().map_err(|error| (0, error.to_string()))
}

//! `caffelint.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;
use toml::Spanned;

use super::{Bytes, DialectChoice, ModelOptions, Settings, ShapeHint, Vram};
use crate::finding::Severity;
use crate::layers::Engine;
use crate::memory::Mode;
use crate::model::Phase;
use crate::rules::Selector;
use crate::source::{Source, UTF8_BOM};
use crate::wording::{did_you_mean, listed, quoted};

const FORMAT_VERSION: u32 = 1;

type Globs = Vec<Spanned<String>>;
/// An offset in the text, and what is wrong there.
type Refusal = (usize, String);

/// A word in any letter case, as the flags take it.
#[derive(Clone, Copy)]
struct AnyCase<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for AnyCase<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = String::deserialize(deserializer)?.to_lowercase();
        T::deserialize(serde::de::value::StringDeserializer::new(word)).map(Self)
    }
}

/// The file's top, or one of its `[[overrides]]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    dialect: Option<AnyCase<DialectChoice>>,
    proto: Option<PathBuf>,
    phase: Option<AnyCase<Phase>>,
    stage: Vec<String>,
    level: Option<i32>,
    shape: Vec<ShapeHint>,
    engine: Option<AnyCase<Engine>>,
    vram: Option<Vram>,
    reserved: Option<Bytes>,
    mode: Option<AnyCase<Mode>>,
    batch_size: Option<NonZeroU32>,
    weights: Option<PathBuf>,
    root: Option<PathBuf>,
    select: Option<Vec<Selector>>,
    ignore: Vec<Selector>,
    severity: BTreeMap<Selector, AnyCase<Severity>>,
    confidence_threshold: ThresholdLimits,
    layer_types: Vec<String>,
    allowed_layer_types: Option<Vec<String>>,
    // Only at the top.
    version: Option<Spanned<u32>>,
    include: Globs,
    exclude: Globs,
    overrides: Vec<Spanned<Table>>,
    // Only in an override.
    files: Globs,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ThresholdLimits {
    too_high: Option<f32>,
    too_high_when_evaluated: Option<f32>,
    too_low: Option<f32>,
}

pub struct Config {
    folder: PathBuf,
    top: Table,
    include: Gitignore,
    exclude: Gitignore,
    overrides: Vec<(Gitignore, Table)>,
}

impl Config {
    pub const NAME: &str = "caffelint.toml";

    /// Paths and globs in it are relative to `folder`.
    pub fn parse(source: &Source, folder: &Path) -> Result<Self, String> {
        let text =
            String::from_utf8_lossy(source.bytes.strip_prefix(UTF8_BOM).unwrap_or(&source.bytes));
        Self::read(&text, folder).map_err(|(offset, reason)| {
            let line = 1 + text
                .bytes()
                .take(offset)
                .filter(|&byte| byte == b'\n')
                .count();
            let code = text
                .split('\n')
                .nth(line - 1)
                .and_then(|line| line.split(['#', '"', '\'']).next())
                .unwrap_or("");
            let pasted = code.chars().find(|character| !character.is_ascii());
            let cause = pasted.map(|pasted| {
                format!(
                    " (the line has U+{:04X}, which is not ASCII, outside quotes)",
                    u32::from(pasted)
                )
            });
            format!(
                "{}:{line}: {reason}{}",
                source.path.display(),
                cause.unwrap_or_default()
            )
        })
    }

    fn read(text: &str, folder: &Path) -> Result<Self, Refusal> {
        let mut top: Table = toml::from_str(text).map_err(|error| {
            (
                error.span().map_or(0, |span| span.start),
                reworded(error.message()),
            )
        })?;
        if let Some(version) = top
            .version
            .as_ref()
            .filter(|version| *version.get_ref() != FORMAT_VERSION)
        {
            return Err((
                version.span().start,
                format!(
                    "this caffelint reads version {FORMAT_VERSION} of the format, not {version}"
                ),
            ));
        }
        if let Some(stray) = top.files.first() {
            return Err((
                stray.span().start,
                "files belongs in an [[overrides]] table; include adds files to lint".into(),
            ));
        }
        let mut overrides = Vec::new();
        for table in std::mem::take(&mut top.overrides) {
            let (at, table) = (table.span().start, table.into_inner());
            if table.files.is_empty() {
                return Err((
                    at,
                    "an override needs files, the globs that it is for".into(),
                ));
            }
            if table.version.is_some()
                || table.include.len() + table.exclude.len() + table.overrides.len() > 0
            {
                return Err((
                    at,
                    "version, include, exclude and overrides belong above the first table, not in an override".into(),
                ));
            }
            overrides.push((matcher(&table.files, folder)?, table));
        }
        Ok(Self {
            folder: folder.to_owned(),
            include: matcher(&top.include, folder)?,
            exclude: matcher(&top.exclude, folder)?,
            top,
            overrides,
        })
    }

    pub fn includes(&self, full_path: &Path) -> bool {
        self.matches(&self.include, full_path)
    }

    pub fn excludes(&self, full_path: &Path) -> bool {
        self.matches(&self.exclude, full_path)
    }

    fn matches(&self, globs: &Gitignore, full_path: &Path) -> bool {
        full_path
            .strip_prefix(&self.folder)
            .is_ok_and(|path| globs.matched_path_or_any_parents(path, false).is_ignore())
    }

    /// Later overrides outrank earlier ones.
    pub fn settings_for(&self, full_path: &Path) -> Settings {
        let mut settings = Settings::default();
        let matching = self
            .overrides
            .iter()
            .filter(|(globs, _)| self.matches(globs, full_path))
            .map(|(_, table)| table);
        std::iter::once(&self.top)
            .chain(matching)
            .for_each(|table| table.lay_over(&mut settings, &self.folder));
        settings
    }
}

impl Table {
    fn lay_over(&self, settings: &mut Settings, folder: &Path) {
        let Self {
            dialect,
            phase,
            level,
            engine,
            vram,
            reserved,
            mode,
            batch_size,
            ..
        } = *self;
        let [proto, weights, root] = [&self.proto, &self.weights, &self.root]
            .map(|path| path.as_ref().map(|path| folder.join(path)));
        let (stage, shape) = (self.stage.clone(), self.shape.clone());
        let model = ModelOptions {
            dialect: dialect.map(|given| given.0),
            proto,
            phase: phase.map(|given| given.0),
            stage,
            level,
            shape,
            engine: engine.map(|given| given.0),
            vram,
            reserved,
            mode: mode.map(|given| given.0),
            batch_size,
            weights,
            root,
        };
        settings.lay_over(&Settings {
            model,
            select: self.select.clone(),
            ignore: self.ignore.clone(),
            ..Settings::default()
        });
        settings.severities.extend(
            self.severity
                .iter()
                .map(|(selector, severity)| (*selector, severity.0)),
        );
        settings.layer_types.extend_from_slice(&self.layer_types);
        settings.allowed_layer_types = self
            .allowed_layer_types
            .clone()
            .or(settings.allowed_layer_types.take());
        let (limits, given) = (&mut settings.thresholds, &self.confidence_threshold);
        limits.too_high = given.too_high.unwrap_or(limits.too_high);
        limits.too_high_when_evaluated = given
            .too_high_when_evaluated
            .unwrap_or(limits.too_high_when_evaluated);
        limits.too_low = given.too_low.unwrap_or(limits.too_low);
    }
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

/// serde lists every name that it expected between backticks, from which this picks the one that was meant.
fn reworded(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    match (
        message.split(' ').take(2).collect::<Vec<_>>().as_slice(),
        names.next(),
    ) {
        (["unknown", "field"], Some(key)) => {
            format!("unknown key {}.{}", quoted(key), did_you_mean(key, names))
        }
        (["unknown", "variant"], Some(value)) => {
            format!(
                "unknown value {}: it takes {}",
                quoted(value),
                listed(names, "or")
            )
        }
        _ => message.replace("a sequence", "a list in brackets"),
    }
}

//! The layer types that have a set-up, and which of them a layer of a file is.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::facts::{DataSource, Operation, Storage};
use super::setup::{Outcome, Setup};
use super::{FAMILIES, Family};
use crate::forks::{Fork, Variant};
use crate::model::{Format, Layer};

/// One meaning of a type's name.
pub struct LayerType {
    /// The type's name, and after a slash which of its meanings this is, if not the usual.
    key: &'static str,
    pub family: Family,
    pub operation: Operation,
    /// The blocks of settings that it reads.
    pub settings: &'static [&'static str],
    /// Least and most. A set-up narrows them where its settings or the fork's traits do.
    pub(super) bottoms: (usize, usize),
    pub(super) tops: (usize, usize),
    /// Forks have given this name to layers that differ, so its checks are sure only in a named dialect.
    pub(super) varies: bool,
    /// Whether a layer's own settings and blob counts show that it has this meaning and no other.
    shown_by: fn(&Layer) -> bool,
    storage: Option<Storage>,
    pub(super) setup: fn(&mut Setup) -> Outcome,
}

static BY_NAME: LazyLock<FxHashMap<&str, Vec<&LayerType>>> = LazyLock::new(|| {
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for known in FAMILIES.iter().copied().flatten() {
        by_name.entry(known.name()).or_default().push(known);
    }
    by_name
});

fn name_in(key: &str) -> &str {
    key.split_once('/').map_or(key, |(name, _)| name)
}

impl LayerType {
    /// With one bottom and one top.
    pub(super) const fn new(
        key: &'static str,
        family: Family,
        settings: &'static [&'static str],
        setup: fn(&mut Setup) -> Outcome,
    ) -> Self {
        Self {
            key,
            family,
            operation: Operation::Other,
            settings,
            bottoms: (1, 1),
            tops: (1, 1),
            varies: false,
            shown_by: |_| false,
            storage: None,
            setup,
        }
    }

    pub(super) const fn bottoms(self, least: usize, most: usize) -> Self {
        Self {
            bottoms: (least, most),
            ..self
        }
    }

    pub(super) const fn tops(self, least: usize, most: usize) -> Self {
        Self {
            tops: (least, most),
            ..self
        }
    }

    pub(super) const fn varies(self) -> Self {
        Self {
            varies: true,
            ..self
        }
    }

    pub(super) const fn shown_by(self, shown_by: fn(&Layer) -> bool) -> Self {
        Self { shown_by, ..self }
    }

    pub(super) const fn computes(self, operation: Operation) -> Self {
        Self { operation, ..self }
    }

    /// Its first block of settings has the `source`.
    pub(super) const fn reads(self, storage: Storage) -> Self {
        Self {
            storage: Some(storage),
            ..self
        }
    }

    pub fn name(&self) -> &'static str {
        name_in(self.key)
    }

    pub fn with_key(key: &str) -> Option<&'static Self> {
        BY_NAME
            .get(name_in(key))?
            .iter()
            .copied()
            .find(|known| known.key == key)
    }

    /// What a fork means by a type's name.
    pub fn named(fork: &Fork, name: &str) -> Option<&'static Self> {
        match fork.variant(name)? {
            Variant::Known(key) => Self::with_key(key),
            Variant::Undescribed => None,
        }
    }

    /// What the layer's fork means by its type, unless the fork is not certain and the layer shows another meaning.
    pub fn of(layer: &Layer) -> Option<&'static Self> {
        if layer.format == Format::NetInput {
            return Self::with_key(&layer.kind.value);
        }
        let usual = Self::named(layer.fork(), &layer.kind.value)?;
        if !usual.varies || layer.fork().is_named() {
            return Some(usual);
        }
        let mut meanings = BY_NAME[usual.name()].iter().copied();
        Some(
            meanings
                .find(|known| (known.shown_by)(layer))
                .unwrap_or(usual),
        )
    }
}

pub fn data_source<'a>(layer: &Layer<'a>) -> Option<DataSource<'a>> {
    if !layer.bottoms.is_empty() {
        return None;
    }
    let known = LayerType::of(layer)?;
    Some(DataSource {
        storage: known.storage?,
        settings: layer.settings(known.settings[0]),
    })
}

/// One sentence on what a type does.
pub fn meaning(name: &str) -> Option<&'static str> {
    let mut rows = include_str!("../../grammar/layer-types.tsv")
        .lines()
        .skip(1);
    rows.find_map(|row| row.strip_prefix(name)?.strip_prefix('\t'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forks::Dialect;
    use crate::schema::union;

    #[test]
    fn every_type_of_a_dialect_has_a_set_up() {
        for dialect in Dialect::all() {
            for name in &dialect.layer_types {
                let variant = dialect.variant(name);
                assert!(
                    matches!(variant, Some(Variant::Known(key)) if LayerType::with_key(key).is_some()),
                    "{name}"
                );
            }
        }
    }

    #[test]
    fn every_set_up_has_a_meaning_and_settings_that_exist() {
        for known in FAMILIES.iter().copied().flatten() {
            assert!(
                meaning(known.name()).is_some(),
                "{} is not in layer-types.tsv",
                known.key
            );
            for settings in known.settings {
                assert!(
                    union::field("layer", settings).is_some(),
                    "no schema has {settings}"
                );
            }
        }
    }
}

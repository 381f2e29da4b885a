//! The layer types that have a set-up, and which of them a layer of a file is.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::facts::{DataSource, Operation, Storage};
use super::setup::{Outcome, Setup};
use super::{FAMILIES, Family, generic};
use crate::caffe::forks::{Fork, Stability, Variant, known_layer_types};
use crate::caffe::model::{Format, Layer};

/// One meaning of a type's name.
pub struct LayerType {
    /// The type's name, and after a slash which of its meanings this is, if not the usual.
    key: &'static str,
    pub family: Family,
    pub operation: Operation,
    /// It is a loss although its name does not end in "Loss".
    pub(super) is_loss: bool,
    /// The blocks of settings that it reads.
    pub settings: &'static [&'static str],
    /// Least and most. A set-up narrows them where its settings or the fork's traits do.
    pub(super) bottoms: (usize, usize),
    pub(super) tops: (usize, usize),
    /// Forks have given this name to layers that differ, so its checks are sure only in a named dialect.
    pub varies: bool,
    /// Whether a layer's own settings and blob counts show that it has this meaning and no other.
    shown_by: fn(&Layer) -> bool,
    /// The repository that it comes from, unless a built-in dialect has it.
    pub fork: Option<&'static str>,
    /// Its set-up holds whatever the layer's settings are.
    pub reads_unknown_settings: bool,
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

static ALL: LazyLock<Vec<&LayerType>> = LazyLock::new(|| {
    let generic = [&generic::KEEPS_SHAPE, &generic::LOSS, &generic::FROM_SOURCE];
    FAMILIES.iter().copied().flatten().chain(generic).collect()
});

/// Each key's place in `ALL`.
static INDEXES: LazyLock<FxHashMap<&str, u16>> =
    LazyLock::new(|| ALL.iter().map(|known| known.key).zip(0..).collect());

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
            is_loss: false,
            settings,
            bottoms: (1, 1),
            tops: (1, 1),
            varies: false,
            shown_by: |_| false,
            fork: None,
            reads_unknown_settings: false,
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

    #[expect(
        clippy::wrong_self_convention,
        reason = "it reads as a sentence in the tables"
    )]
    pub(super) const fn from_fork(self, repository: &'static str) -> Self {
        Self {
            fork: Some(repository),
            ..self
        }
    }

    pub(super) const fn reads_unknown_settings(self) -> Self {
        Self {
            reads_unknown_settings: true,
            ..self
        }
    }

    pub(super) const fn loss(self) -> Self {
        Self {
            is_loss: true,
            ..self
        }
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

    pub fn key(&self) -> &'static str {
        self.key
    }

    pub fn keys_of(name: &str) -> Vec<&'static str> {
        BY_NAME
            .get(name)
            .into_iter()
            .flatten()
            .map(|known| known.key)
            .collect()
    }

    pub fn with_key(key: &str) -> Option<&'static Self> {
        Some(ALL[usize::from(*INDEXES.get(key)?)])
    }

    fn of_variant(variant: Variant) -> Option<&'static Self> {
        match variant {
            Variant::Known(key) => Self::with_key(key),
            Variant::KeepsShape => Some(&generic::KEEPS_SHAPE),
            Variant::Loss => Some(&generic::LOSS),
            Variant::Undescribed => None,
        }
    }

    /// What a fork means by a type's name.
    pub fn named(fork: &Fork, name: &str) -> Option<&'static Self> {
        Self::of_variant(*fork.variant(name)?)
    }

    /// What the user says it is; else what its fork, its own settings or its fork's source show.
    pub fn of(layer: &Layer) -> Option<&'static Self> {
        let known = layer
            .known_type
            .get_or_init(|| INDEXES.get(Self::look_up(layer)?.key).copied());
        Some(ALL[usize::from((*known)?)])
    }

    fn look_up(layer: &Layer) -> Option<&'static Self> {
        let name = &*layer.kind.value;
        if layer.format == Format::NetInput {
            return Self::with_key(name);
        }
        let fork = layer.fork();
        if let Some(declared) = fork.declared(name).and_then(Self::of_variant) {
            return Some(declared);
        }
        let usual = Self::named(fork, name);
        match usual {
            Some(python) if python.operation == Operation::Python => Self::declared_class(layer)
                .or_else(|| Self::shown_in(layer))
                .or(usual),
            Some(known) if !known.varies => usual,
            _ if layer.is_sure_of(Stability::Varying) => usual,
            _ => Self::among_meanings(layer, usual)
                .or_else(|| fork.source_layer(name).and_then(generic::of_source)),
        }
    }

    fn declared_class(layer: &Layer) -> Option<&'static Self> {
        let settings = layer.settings("python_param");
        let class = settings.text("layer")?.value;
        let in_full = format!("{}.{class}", settings.text_or_default("module"));
        Self::of_variant(
            layer
                .fork()
                .declared(&in_full)
                .or(layer.fork().declared(&class))?,
        )
    }

    fn meanings(layer: &Layer) -> &'static [&'static Self] {
        BY_NAME.get(&*layer.kind.value).map_or(&[], Vec::as_slice)
    }

    /// The one meaning that the layer shows itself to have.
    fn shown_in(layer: &Layer) -> Option<&'static Self> {
        let mut shown = Self::meanings(layer)
            .iter()
            .filter(|known| (known.shown_by)(layer));
        match (shown.next(), shown.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    }

    fn among_meanings(layer: &Layer, usual: Option<&'static Self>) -> Option<&'static Self> {
        let meanings = Self::meanings(layer);
        let shared = meanings
            .iter()
            .copied()
            .find(|known| known.key.ends_with("/any"));
        let only = match meanings {
            [only] => Some(*only),
            _ => None,
        };
        let unshown = if layer.is_sure_of(Stability::Stable) {
            usual.or(shared)
        } else {
            shared.or(usual)
        };
        Self::shown_in(layer).or(unshown).or(only)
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

pub fn is_input(layer: &Layer) -> bool {
    layer.bottoms.is_empty()
        && LayerType::of(layer).is_some_and(|known| known.operation == Operation::Input)
}

/// Whether a layer is one that a training net and its deploy net should both have.
pub fn is_computing(layer: &Layer) -> bool {
    let may_differ = |known: &LayerType| {
        matches!(
            known.family,
            Family::Loss | Family::Normalization | Family::Detection
        ) || matches!(
            known.operation,
            Operation::Dropout | Operation::Softmax | Operation::Split | Operation::Python
        )
    };
    !layer.bottoms.is_empty()
        && !layer.tops.is_empty()
        && !LayerType::of(layer).is_some_and(may_differ)
}

/// Words of which a net with a loss has at least one.
pub fn loss_words() -> impl Iterator<Item = &'static str> {
    let types = FAMILIES
        .iter()
        .copied()
        .flatten()
        .filter(|known| known.is_loss);
    ["loss", "Loss", "LOSS"].into_iter().chain(
        types
            .map(LayerType::name)
            .filter(|name| !name.contains("Loss")),
    )
}

/// One sentence on what a type does.
pub fn meaning(name: &str) -> Option<&'static str> {
    known_layer_types().get(name).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::caffe::forks::Dialect;
    use crate::text::schema::union;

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

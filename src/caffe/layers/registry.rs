//! The registry of layer types that caffelint can set up, and the lookup of a layer's type in it.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::facts::{DataSource, Operation, Storage};
use super::setup::{Outcome, Setup};
use super::{FAMILIES, Family, generic};
use crate::caffe::forks::{Fork, Stability, Variant, known_layer_types};
use crate::caffe::model::{Format, Layer};

/// One implementation of a layer type. Different forks sometimes use the same type name for different implementations.
pub struct LayerType {
    /// The type name. For an alternative implementation, a slash and a suffix follow, as in `Upsample/masked`.
    key: &'static str,
    pub family: Family,
    pub operation: Operation,
    /// True if the type is a loss although its name does not end in "Loss".
    pub(super) is_loss: bool,
    /// The names of the settings blocks that this type reads.
    pub settings: &'static [&'static str],
    /// The minimum and maximum number of bottoms. The type's `setup` function can apply stricter limits.
    pub(super) bottoms: (usize, usize),
    pub(super) tops: (usize, usize),
    /// True if forks use this name for different layers. Errors are then certain only if the user has named the Caffe version.
    pub varies: bool,
    /// Returns true if a layer's settings and blob counts identify it as this implementation.
    shown_by: fn(&Layer) -> bool,
    /// The repository that this type comes from, or `None` if one of the built-in Caffe versions has it.
    pub fork: Option<&'static str>,
    /// True if this type's shape checks stay valid even when the layer has settings that caffelint does not know.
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

/// Maps each key to its index in `ALL`.
static INDEXES: LazyLock<FxHashMap<&str, u16>> =
    LazyLock::new(|| ALL.iter().map(|known| known.key).zip(0..).collect());

impl LayerType {
    /// Creates a type that has one bottom and one top.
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

    /// Marks the type as a data layer that reads `storage`, such as an LMDB. Its first settings block must have `source`.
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

    /// Returns the implementation that a fork uses for a type name.
    pub fn named(fork: &Fork, name: &str) -> Option<&'static Self> {
        Self::of_variant(*fork.variant(name)?)
    }

    /// Returns the layer's implementation. A declaration by the user takes priority. Otherwise it is chosen from the
    /// Caffe version, the layer's settings or the fork's C++ sources.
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

    /// Returns the implementation that the layer's settings and blob counts identify, or `None` unless exactly one
    /// matches.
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

/// Whether the layer should appear in both a training net and its deploy net.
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

/// Returns keywords for a quick text search. Every net with a loss contains at least one of them.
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

/// Returns one sentence that describes what a layer type does.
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

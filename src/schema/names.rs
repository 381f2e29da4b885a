//! What is known of names beyond one schema: layer types, other forks, and the comments on fields.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Dialect;
use crate::wording::listed;

/// The owner of layer types in the index of forks.
pub const LAYER_TYPE: &str = "type";

pub struct LayerTypeName {
    pub name: &'static str,
    pub meaning: &'static str,
    dialects: [bool; 4],
}

impl LayerTypeName {
    pub fn is_in(&self, dialect: Dialect) -> bool {
        self.dialects[dialect as usize]
    }
}

fn rows(table: &'static str) -> impl Iterator<Item = [&'static str; 3]> {
    table.lines().filter_map(|line| {
        let mut cells = line.split('\t');
        Some([cells.next()?, cells.next()?, cells.next()?])
    })
}

/// Sorted by name.
pub static LAYER_TYPES: LazyLock<Vec<LayerTypeName>> = LazyLock::new(|| {
    let described = rows(include_str!("../../grammar/layer-types.tsv"))
        .skip(1)
        .map(|[name, dialects, meaning]| LayerTypeName {
            name,
            meaning,
            dialects: Dialect::ALL.map(|dialect| dialects.contains(dialect.name())),
        });
    described.collect()
});

pub fn layer_type(name: &str) -> Option<&'static LayerTypeName> {
    static BY_NAME: LazyLock<FxHashMap<&str, &LayerTypeName>> = LazyLock::new(|| {
        LAYER_TYPES
            .iter()
            .map(|known| (known.name, known))
            .collect()
    });
    BY_NAME.get(name).copied()
}

pub fn has_layer_type(dialect: Dialect, name: &str) -> bool {
    layer_type(name).is_some_and(|known| known.is_in(dialect))
}

pub fn field_comment(message: &str, field: &str) -> Option<&'static str> {
    static COMMENTS: &str = include_str!(concat!(env!("OUT_DIR"), "/field-comments.tsv"));
    rows(COMMENTS)
        .find(|[owner, name, _]| *owner == message && *name == field)
        .map(|[.., comment]| comment)
}

/// The other Caffes that have a name.
pub struct Elsewhere {
    dialects: Vec<Dialect>,
    forks: Vec<&'static str>,
}

impl Elsewhere {
    /// `owner` is a message, an enum or [`LAYER_TYPE`].
    pub fn find(owner: &str, name: &str) -> Option<Self> {
        static FORKS: LazyLock<FxHashMap<(&str, &str), Vec<&str>>> = LazyLock::new(|| {
            let mut index = FxHashMap::<_, Vec<_>>::default();
            for [fork, owner, names] in rows(include_str!("../../grammar/other-forks.tsv")).skip(1)
            {
                names
                    .split(' ')
                    .for_each(|name| index.entry((owner, name)).or_default().push(fork));
            }
            index
        });
        let has_it = |dialect: &Dialect| match owner {
            LAYER_TYPE => has_layer_type(*dialect, name),
            _ => {
                let schema = dialect.schema();
                schema.has_field(owner, name)
                    || schema.enums.iter().any(|known| {
                        known.name == owner && known.names().any(|value| value == name)
                    })
            }
        };
        let dialects: Vec<_> = Dialect::ALL.into_iter().filter(has_it).collect();
        let forks = FORKS.get(&(owner, name)).cloned().unwrap_or_default();
        (!dialects.is_empty() || !forks.is_empty()).then_some(Self { dialects, forks })
    }

    pub fn forks(&self) -> String {
        listed(
            self.dialects
                .iter()
                .map(|dialect| dialect.repository())
                .chain(self.forks.iter().copied()),
            "and",
        )
    }

    /// Who has it, and how to lint for them.
    pub fn advice(&self) -> String {
        let flag = self
            .dialects
            .first()
            .map(|dialect| format!("--dialect {}, or ", dialect.name()))
            .unwrap_or_default();
        format!(
            "It exists in {}. If that is your Caffe, pass {flag}its schema with --proto src/caffe/proto/caffe.proto.",
            self.forks()
        )
    }
}

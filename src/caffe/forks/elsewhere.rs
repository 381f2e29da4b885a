//! When the user's Caffe lacks a field, enum value or layer type, finds the known forks that have it.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Dialect;
use crate::base::wording::listed;

/// Pass this as the `owner` argument of `find` to look up a layer type instead of a field or an enum value.
pub const LAYER_TYPE: &str = "type";

/// Maps a pair such as (protobuf message, field name) to the GitHub repositories whose Caffe has that name.
static OTHER_FORKS: LazyLock<FxHashMap<(&str, &str), Vec<&str>>> = LazyLock::new(|| {
    let mut index = FxHashMap::<_, Vec<_>>::default();
    for row in include_str!("../../../grammar/other-forks.tsv")
        .lines()
        .skip(1)
    {
        if let [fork, owner, names] = row.split('\t').collect::<Vec<_>>()[..] {
            for name in names.split(' ') {
                index.entry((owner, name)).or_default().push(fork);
            }
        }
    }
    index
});

/// Maps each layer type that caffelint can check to a sentence about what the type does.
pub fn known_layer_types() -> &'static FxHashMap<&'static str, &'static str> {
    static TYPES: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
        let rows = include_str!("../../../grammar/layer-types.tsv")
            .lines()
            .skip(1);
        rows.filter_map(|row| row.split_once('\t')).collect()
    });
    &TYPES
}

pub struct Elsewhere {
    dialects: Vec<&'static Dialect>,
    forks: Vec<&'static str>,
}

impl Elsewhere {
    /// Returns the forks that define `name`, or `None` if there are none. `owner` is the protobuf message or enum that
    /// contains the name, or [`LAYER_TYPE`] if the name is a layer type.
    pub fn find(owner: &str, name: &str) -> Option<Self> {
        let dialects: Vec<_> = Dialect::all()
            .iter()
            .filter(|dialect| has_name(dialect, owner, name))
            .collect();
        let forks = OTHER_FORKS.get(&(owner, name)).cloned().unwrap_or_default();
        (!dialects.is_empty() || !forks.is_empty()).then_some(Self { dialects, forks })
    }

    pub fn repositories(&self) -> Vec<&'static str> {
        let built_in = self.dialects.iter().map(|dialect| dialect.repository);
        built_in.chain(self.forks.iter().copied()).collect()
    }

    pub fn forks(&self) -> String {
        listed(self.repositories(), "and")
    }

    pub fn advice(&self) -> String {
        format!(
            "This name is defined only in other versions of Caffe: {}.",
            self.forks()
        )
    }

    /// Returns advice on which command-line flags make caffelint check the prototxt against the forks that were found.
    pub fn flag_advice(&self) -> String {
        let flag = self
            .dialects
            .first()
            .map(|dialect| format!("--dialect {}, or pass ", dialect.name));
        format!(
            "If you use such a version, pass {}its caffe.proto with --proto.",
            flag.unwrap_or_default()
        )
    }
}

fn has_name(dialect: &Dialect, owner: &str, name: &str) -> bool {
    if owner == LAYER_TYPE {
        return dialect.variant(name).is_some();
    }
    let schema = dialect.schema();
    let values = schema.enums.iter().find(|values| values.name == owner);
    schema.has_field(owner, name)
        || values.is_some_and(|values| values.names().any(|value| value == name))
}

//! The Caffe versions that are built into caffelint, called dialects. They are loaded from `grammar/forks.txt`.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use super::{Trait, Traits, Variant};
use crate::text::schema::{FieldType, Schema};

#[derive(Default)]
pub struct Dialect {
    /// The name that `--dialect` accepts.
    pub name: &'static str,
    pub title: &'static str,
    pub repository: &'static str,
    /// The valid values of `lr_policy`.
    pub policies: Vec<&'static str>,
    pub fillers: Vec<&'static str>,
    /// Groups of names that identify this Caffe version. A prototxt matches a group if it contains every name in the group.
    pub(super) signs: Vec<Vec<&'static str>>,
    /// The layer type names, sorted.
    pub layer_types: Vec<&'static str>,
    pub(super) traits: Traits,
    variants: FxHashMap<&'static str, Variant>,
    descriptor: &'static [u8],
    schema: OnceLock<&'static Schema>,
}

impl Dialect {
    /// Returns all built-in Caffe versions, in the order in which automatic detection prefers them.
    pub fn all() -> &'static [Self] {
        static DESCRIPTORS: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/descriptors.rs"));
        static ALL: LazyLock<Vec<Dialect>> = LazyLock::new(|| {
            let tables = include_str!("../../../grammar/forks.txt")
                .split("\n[")
                .skip(1);
            tables
                .zip(DESCRIPTORS)
                .map(|(table, descriptor)| Dialect::read(table, descriptor))
                .collect()
        });
        &ALL
    }

    /// Returns BVLC Caffe, which is the default when no fork is detected.
    pub fn stock() -> &'static Self {
        &Self::all()[0]
    }

    pub fn is_stock(&self) -> bool {
        self == Self::stock()
    }

    pub fn schema(&self) -> &'static Schema {
        self.schema
            .get_or_init(|| Schema::built_in(self.descriptor))
    }

    /// Whether `schema` is the `caffe.proto` of this Caffe version, or of a slightly older commit of it.
    pub(super) fn has_nearly(&self, schema: &Schema) -> bool {
        const MOST_MISSING: usize = 12;
        let own = self.schema();
        let has_alike = |field: &FieldType| {
            own.field(field.owner, field.name)
                .is_some_and(|own| own.is_repeated == field.is_repeated)
        };
        schema.fields().all(has_alike)
            && own.fields().count() <= schema.fields().count() + MOST_MISSING
    }

    pub fn variant(&self, layer_type: &str) -> Option<&Variant> {
        self.variants.get(layer_type)
    }

    fn read(table: &'static str, descriptor: &'static [u8]) -> Self {
        let (name, rows) = table.split_once(']').expect("a table starts with its name");
        let mut dialect = Self {
            name,
            descriptor,
            ..Self::default()
        };
        for (key, value) in rows.lines().filter_map(|row| row.split_once(": ")) {
            let words = value.split(' ');
            match key {
                "title" => dialect.title = value,
                "repository" => dialect.repository = value,
                "policies" => dialect.policies.extend(words),
                "signs" => dialect
                    .signs
                    .extend(words.map(|sign| sign.split('+').collect())),
                "fillers" => dialect.fillers.extend(words),
                "traits" => {
                    for word in words {
                        dialect.traits.set(
                            Trait::named(word).expect("forks.txt names only known traits"),
                            true,
                        );
                    }
                }
                "layers" => {
                    for key in words {
                        let name = key.split_once('/').map_or(key, |(name, _)| name);
                        dialect.layer_types.push(name);
                        dialect.variants.insert(name, Variant::Known(key));
                    }
                }
                _ => panic!("forks.txt has the unknown key {key}"),
            }
        }
        dialect
    }
}

impl PartialEq for Dialect {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

//! Guesses which built-in Caffe version a prototxt was written for, from the names in it.

use rustc_hash::FxHashSet;

use super::{Dialect, Fork, Origin};
use crate::base::source::decode;
use crate::base::wording::listed;
use crate::text::schema::{self, Binding, FieldType, Root};
use crate::text::syntax::{Tree, ValueKind, literal};

/// The result of checking a text against one fork's schema and layer types.
pub struct Fit {
    pub fork: Fork,
    pub binding: Binding,
    /// The number of distinct fields that the fork does not accept.
    pub unknown_fields: usize,
    pub unknown_types: usize,
}

/// Returns the built-in Caffe version that fits the prototxt best. `first` is the default. Another version is chosen only
/// if the prototxt has a name typical of that version, and that version knows more of the prototxt's names.
pub fn best_fit(tree: &Tree, bytes: &[u8], root: Root, first: Fork) -> Fit {
    let tried = first.dialect;
    let mut best = Fit::new(tree, bytes, root, first);
    if best.unknown_names() == 0 {
        return best;
    }
    let names = names_in(tree, bytes);
    for dialect in Dialect::all().iter().filter(|dialect| *dialect != tried) {
        let is_shown = |sign: &&Vec<&str>| sign.iter().all(|part| names.contains(part.as_bytes()));
        let reason = match dialect.signs.iter().find(is_shown) {
            Some(sign) => format!("the file has {}", listed(sign, "and")),
            None if dialect.is_stock() => "the file fits it best".to_owned(),
            None => continue,
        };
        let fork = Fork {
            reason,
            ..Fork::built_in(dialect, Origin::Guessed)
        };
        let fit = Fit::new(tree, bytes, root, fork);
        if fit.unknown_names() < best.unknown_names() {
            best = fit;
        }
    }
    best
}

/// Returns the names of all fields, layer types and Python modules in the syntax tree.
fn names_in<'a>(tree: &Tree, bytes: &'a [u8]) -> FxHashSet<&'a [u8]> {
    let mut names = FxHashSet::default();
    // A net repeats a few names thousands of times, so a small cache of recent names avoids hashing them again.
    let mut latest = [&b""[..]; 64];
    let mut add = |name: &'a [u8]| {
        let slot =
            (name.len() + usize::from(name.first().copied().unwrap_or(0)) * 8) % latest.len();
        if std::mem::replace(&mut latest[slot], name) != name {
            names.insert(name);
        }
    };
    for field in &tree.fields {
        let name = &bytes[field.name.range()];
        add(name);
        if let (b"type" | b"module", ValueKind::Text, [_, value @ .., _]) =
            (name, field.kind, &bytes[field.value.range()])
        {
            add(value);
        }
    }
    names
}

impl Fit {
    pub fn new(tree: &Tree, bytes: &[u8], root: Root, fork: Fork) -> Self {
        let may_borrow_fields = fork.origin != Origin::Named;
        let binding = schema::bind(tree, bytes, fork.schema, root, may_borrow_fields);
        let name_of =
            |violation: &schema::Violation| &bytes[tree.field(violation.field).name.range()];
        let fields: FxHashSet<&[u8]> = binding.violations.iter().map(name_of).collect();
        let unknown_types = layer_types(tree, bytes, &binding.types)
            .filter(|name| fork.dialect.variant(name).is_none())
            .count();
        Self {
            unknown_fields: fields.len(),
            unknown_types,
            fork,
            binding,
        }
    }

    pub fn unknown_names(&self) -> usize {
        self.unknown_fields + self.unknown_types
    }
}

/// Returns the distinct types of the `layer` blocks in a text.
pub fn layer_types(
    tree: &Tree,
    bytes: &[u8],
    types: &[Option<&FieldType>],
) -> impl Iterator<Item = String> {
    let mut written = FxHashSet::default();
    for (field, declared) in tree.fields.iter().zip(types) {
        let is_type = declared
            .is_some_and(|declared| declared.name == "type" && declared.owner == "LayerParameter");
        if is_type && field.kind == ValueKind::Text {
            written.insert(&bytes[field.value.range()]);
        }
    }
    written
        .into_iter()
        .map(|text| decode(&literal::string(text)).into_owned())
}

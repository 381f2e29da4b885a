//! Which built-in dialect a text is for, where nothing else says.

use rustc_hash::FxHashSet;

use super::{Dialect, Fork, Origin};
use crate::schema::{self, Binding, MessageType, Schema};
use crate::syntax::{Tree, literal};

/// Picks the net or the solver out of a schema.
type Root = fn(&Schema) -> &'static MessageType;

/// A text, read as one fork would.
pub struct Fit {
    pub fork: Fork,
    pub binding: Binding,
    /// Distinct fields and layer types that the fork does not take.
    pub strange_names: usize,
}

/// Of dialects that fit equally well, `first`.
pub fn best_fit(tree: &Tree, bytes: &[u8], root: Root, first: Fork) -> Fit {
    let tried = first.dialect;
    let mut best = Fit::new(tree, bytes, root, first);
    for dialect in Dialect::all().iter().filter(|dialect| *dialect != tried) {
        if best.strange_names == 0 {
            break;
        }
        let fit = Fit::new(tree, bytes, root, Fork::built_in(dialect, Origin::Guessed));
        if fit.strange_names < best.strange_names {
            best = fit;
        }
    }
    best
}

impl Fit {
    pub fn new(tree: &Tree, bytes: &[u8], root: Root, fork: Fork) -> Self {
        let binding = schema::bind(tree, bytes, root(fork.schema));
        let name_of = |misfit: &schema::Misfit| &bytes[tree.field(misfit.field).name.range()];
        let fields: FxHashSet<&[u8]> = binding.misfits.iter().map(name_of).collect();
        let is_strange = |text: &&[u8]| {
            fork.variant(&String::from_utf8_lossy(&literal::string(text)))
                .is_none()
        };
        let types = layer_types(tree, bytes, &binding)
            .into_iter()
            .filter(is_strange)
            .count();
        Self {
            strange_names: fields.len() + types,
            fork,
            binding,
        }
    }
}

/// As they are written, with their quotes.
fn layer_types<'a>(tree: &Tree, bytes: &'a [u8], binding: &Binding) -> FxHashSet<&'a [u8]> {
    let mut types = FxHashSet::default();
    for (field, declared) in tree.fields.iter().zip(&binding.types) {
        if declared
            .is_some_and(|declared| declared.name == "type" && declared.owner == "LayerParameter")
        {
            types.insert(&bytes[field.value.range()]);
        }
    }
    types
}

//! Which Caffe a file is for, as a value. The rest of the program asks it for a trait, never for its name.

mod dialect;
mod elsewhere;
mod guess;
mod own_schema;
mod traits;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use dialect::Dialect;
pub use elsewhere::{Elsewhere, LAYER_TYPE};
pub use guess::{Fit, best_fit};
pub use own_schema::load_proto;
pub use traits::Trait;

use crate::schema::Schema;
use traits::Traits;

#[derive(Clone)]
pub struct Fork {
    pub schema: &'static Schema,
    /// The built-in dialect that it is, or else the closest.
    pub dialect: &'static Dialect,
    pub origin: Origin,
    traits: Traits,
    /// The layer types that it has beyond its dialect's.
    own_layers: Arc<FxHashMap<String, Variant>>,
}

/// How we know the fork, and so how sure we are of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The user named the dialect.
    Named,
    /// A fork's own `caffe.proto`, which says nothing of layer types.
    Proto,
    Guessed,
}

/// What a layer type's name means in one fork.
#[derive(Clone, PartialEq, Eq)]
pub enum Variant {
    /// A set-up of `layers/`, by its key: a type's name, and after a slash which of its meanings, if not the usual.
    Known(&'static str),
    /// The fork has it, and nothing more is known.
    Undescribed,
}

impl Fork {
    pub fn built_in(dialect: &'static Dialect, origin: Origin) -> Self {
        Self::with_schema(dialect, dialect.schema(), origin)
    }

    pub fn with_schema(dialect: &'static Dialect, schema: &'static Schema, origin: Origin) -> Self {
        Self {
            schema,
            dialect,
            origin,
            traits: dialect.traits,
            own_layers: Arc::default(),
        }
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.has(wanted)
    }

    pub fn is_named(&self) -> bool {
        self.origin == Origin::Named
    }

    pub fn is_guessed(&self) -> bool {
        self.origin == Origin::Guessed
    }

    /// `None` if it has no layer type of this name.
    pub fn variant(&self, layer_type: &str) -> Option<&Variant> {
        self.dialect
            .variant(layer_type)
            .or_else(|| self.own_layers.get(layer_type))
    }

    pub fn add_layer_type(&mut self, name: &str, variant: Variant) {
        Arc::make_mut(&mut self.own_layers).insert(name.to_owned(), variant);
    }

    /// Whose fields these are, as it reads after "in" or before "has".
    pub fn describe(&self) -> &'static str {
        match self.origin {
            Origin::Proto => "this fork's caffe.proto",
            _ => self.dialect.title,
        }
    }
}

//! Which Caffe a file is for, as a value. The rest of the program asks it for a trait, never for its name.

mod certainty;
mod changes;
mod dialect;
mod elsewhere;
mod guess;
mod own_schema;
mod source_layer;
pub mod synonyms;
mod traits;
mod tree;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use certainty::{Claim, Stability};
pub use changes::Changes;
pub use dialect::Dialect;
pub use elsewhere::{Elsewhere, LAYER_TYPE, known_layer_types};
pub use guess::{Fit, best_fit, layer_types};
pub use own_schema::{OwnSchema, load_proto};
pub use source_layer::{Base, SourceLayer};
pub use traits::Trait;
pub use tree::{CaffeTree, SCHEMA, SourceListing, Trees};

use crate::text::schema::Schema;
use traits::Traits;

#[derive(Clone)]
pub struct Fork {
    pub schema: &'static Schema,
    /// The built-in dialect that it is, or else the closest.
    pub dialect: &'static Dialect,
    pub origin: Origin,
    /// Why this one, as it reads after "because".
    pub reason: String,
    /// Nothing shows it to differ from its dialect, so that what aborts there aborts here.
    matches_dialect: bool,
    /// The file has names that its schema or dialect lacks.
    has_unknown_names: bool,
    /// How many of those no slip accounts for. A tree's own layer types are not among them.
    foreign_names: usize,
    /// Its tree has sources, in which its layer types were looked for.
    has_sources: bool,
    changes: Arc<Changes>,
    /// A limit ended the search for its sources, or in them.
    pub is_search_cut_short: bool,
    traits: Traits,
    /// The layer types that the user says it has.
    own_layers: Arc<FxHashMap<String, Variant>>,
    /// The fields that the user says it has, each with the block that holds it.
    own_fields: Arc<Vec<(String, String)>>,
    /// The layer types that its source registers.
    source_layers: Arc<FxHashMap<String, SourceLayer>>,
    /// The strings that its source compares a field with, by field.
    words: Arc<FxHashMap<&'static str, FxHashSet<String>>>,
}

/// How we know the fork, and so how sure we are of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The user named the dialect.
    Named,
    /// A fork's own `caffe.proto`: the user named it, or the file sits in its tree.
    Proto,
    /// A tree next to the file or a fragment of a schema, which need not be all that the file is for.
    Beside,
    Guessed,
}

/// What a layer type's name means in one fork.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// A set-up of `layers/`, by its key: a type's name, and after a slash which of its meanings, if not the usual.
    Known(&'static str),
    /// Each top has the shape of the first bottom.
    KeepsShape,
    Loss,
    /// The fork has it, and nothing more is known.
    Undescribed,
}

impl Fork {
    pub fn built_in(dialect: &'static Dialect, origin: Origin) -> Self {
        Self::with_schema(dialect, dialect.schema(), origin)
    }

    pub fn with_schema(dialect: &'static Dialect, schema: &'static Schema, origin: Origin) -> Self {
        let reason = match origin {
            Origin::Named => "you named that dialect",
            Origin::Proto | Origin::Beside => "you named its caffe.proto",
            Origin::Guessed => "no fork was detected",
        };
        Self {
            schema,
            dialect,
            origin,
            reason: reason.to_owned(),
            has_unknown_names: false,
            foreign_names: 0,
            has_sources: false,
            changes: Arc::default(),
            matches_dialect: matches!(origin, Origin::Named | Origin::Guessed)
                || dialect.has_nearly(schema),
            is_search_cut_short: false,
            traits: dialect.traits,
            own_layers: Arc::default(),
            own_fields: Arc::default(),
            source_layers: Arc::default(),
            words: Arc::default(),
        }
    }

    pub fn set_trait(&mut self, changed: Trait, is_present: bool) {
        self.traits.set(changed, is_present);
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.has(wanted)
    }

    /// Whether a better fit may replace it. For how sure a fault is, ask `certainty`.
    pub fn is_guessed(&self) -> bool {
        self.origin == Origin::Guessed
    }

    /// What the user or else its dialect says of a layer type.
    pub fn variant(&self, layer_type: &str) -> Option<&Variant> {
        match self.own_layers.get(layer_type) {
            Some(own) if *own != Variant::Undescribed => Some(own),
            own => self.dialect.variant(layer_type).or(own),
        }
    }

    /// What the user says of a layer type or of a Python class.
    pub fn declared(&self, name: &str) -> Option<Variant> {
        self.own_layers.get(name).copied()
    }

    pub fn has_layer_type(&self, name: &str) -> bool {
        self.variant(name).is_some() || self.source_layers.contains_key(name)
    }

    pub fn source_layer(&self, name: &str) -> Option<&SourceLayer> {
        self.source_layers.get(name)
    }

    pub fn changes(&self) -> &Changes {
        &self.changes
    }

    /// Takes it for a variant whose convolution is N-D. Whoever made that had to do the same for what goes with it.
    pub fn allow_any_axes(&mut self) {
        self.set_trait(Trait::FourAxisConvolution, false);
        self.set_trait(Trait::FourAxisBlobs, false);
        self.set_trait(Trait::AnyAxisFillers, true);
        self.set_trait(Trait::AnyAxisPooling, true);
        self.set_trait(Trait::CudnnAnyAxisConvolution, true);
        self.set_trait(Trait::CudnnAnyAxisActivations, true);
    }

    pub fn add_source_layer(&mut self, name: &str, layer: SourceLayer) {
        Arc::make_mut(&mut self.source_layers).insert(name.to_owned(), layer);
    }

    pub fn add_words(&mut self, field: &'static str, words: impl IntoIterator<Item = String>) {
        Arc::make_mut(&mut self.words)
            .entry(field)
            .or_default()
            .extend(words);
    }

    pub fn knows_word(&self, field: &str, word: &str) -> bool {
        self.words
            .get(field)
            .is_some_and(|words| words.contains(word))
    }

    pub fn add_own_field(&mut self, holder: &str, name: &str) {
        Arc::make_mut(&mut self.own_fields).push((holder.to_owned(), name.to_owned()));
    }

    pub fn has_own_field(&self, holder: &str, name: &[u8]) -> bool {
        self.own_fields
            .iter()
            .any(|(own_holder, own)| own_holder == holder && own.as_bytes() == name)
    }

    /// How messages name it.
    pub fn title(&self) -> &'static str {
        match self.origin {
            Origin::Proto | Origin::Beside => "this fork",
            Origin::Named | Origin::Guessed => self.dialect.title,
        }
    }

    /// Which Caffe it is and why, as it reads after "as".
    pub fn explain(&self) -> String {
        match self.origin {
            Origin::Proto | Origin::Beside => format!(
                "a fork close to {}, because {}",
                self.dialect.title, self.reason
            ),
            Origin::Guessed if !self.source_layers.is_empty() => {
                format!(
                    "{} with more layers, because their sources are near the file",
                    self.dialect.title
                )
            }
            Origin::Named | Origin::Guessed => {
                format!("{}, because {}", self.dialect.title, self.reason)
            }
        }
    }

    pub fn add_layer_type(&mut self, name: &str, variant: Variant) {
        Arc::make_mut(&mut self.own_layers).insert(name.to_owned(), variant);
    }

    /// Whose fields these are, as it reads after "in" or before "has".
    pub fn describe(&self) -> &'static str {
        match self.origin {
            Origin::Proto | Origin::Beside => "this fork's caffe.proto",
            _ => self.dialect.title,
        }
    }
}

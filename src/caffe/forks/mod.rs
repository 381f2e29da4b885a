//! Describes the Caffe fork that a prototxt was written for. Other modules should test a [`Fork`] for a behaviour (a
//! `Trait`) instead of comparing its name.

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
    /// The built-in Caffe version that is closest to this fork.
    pub dialect: &'static Dialect,
    pub origin: Origin,
    /// Why caffelint chose this fork. Messages print the text after the word "because".
    pub reason: String,
    /// True if nothing suggests that the fork differs from the built-in Caffe version in `dialect`. caffelint then
    /// assumes that both abort on the same errors.
    matches_dialect: bool,
    /// True if the prototxt has fields or layer types that this fork is not known to have.
    has_unknown_names: bool,
    /// The number of unknown names in the prototxt that do not look like typos. Layer types that were found in the fork's
    /// C++ sources are not counted.
    foreign_names: usize,
    /// True if the fork's C++ sources were found and searched for layer types.
    has_sources: bool,
    changes: Arc<Changes>,
    /// True if the search of the fork's C++ sources reached one of caffelint's limits, so some files were not read.
    pub is_search_cut_short: bool,
    traits: Traits,
    /// The extra layer types that the user has declared for this fork.
    own_layers: Arc<FxHashMap<String, Variant>>,
    /// The extra fields that the user has declared, as pairs of a block name and a field name.
    own_fields: Arc<Vec<(String, String)>>,
    /// The layer types that the fork's C++ sources register.
    source_layers: Arc<FxHashMap<String, SourceLayer>>,
    /// The values that the fork accepts for each string field (such as `lr_policy`), as found in its C++ sources.
    words: Arc<FxHashMap<&'static str, FxHashSet<String>>>,
}

/// How caffelint identified the fork. This decides whether errors in the prototxt are reported as certain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The user named a built-in Caffe version, for example with `--dialect`.
    Named,
    /// From the fork's own `caffe.proto`. Either the user gave its path, or the prototxt is inside the fork's source tree.
    Proto,
    /// From a Caffe source tree near the prototxt, or from a partial `caffe.proto`. The Caffe that the user really runs
    /// might have more features.
    Beside,
    Guessed,
}

/// What caffelint knows about how one fork implements a layer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// A layer type in `layers/`, identified by its registry key, such as `Upsample` or `Upsample/masked`.
    Known(&'static str),
    /// Each top has the shape of the first bottom.
    KeepsShape,
    Loss,
    /// The fork has this type, but nothing more is known about it.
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

    /// Whether the fork was only guessed from the prototxt, so that a better match can replace it. To decide whether an
    /// error is certain, call `certainty` instead.
    pub fn is_guessed(&self) -> bool {
        self.origin == Origin::Guessed
    }

    /// Returns how this fork implements a layer type. A declaration by the user overrides the built-in knowledge.
    pub fn variant(&self, layer_type: &str) -> Option<&Variant> {
        match self.own_layers.get(layer_type) {
            Some(own) if *own != Variant::Undescribed => Some(own),
            own => self.dialect.variant(layer_type).or(own),
        }
    }

    /// Returns what the user has declared about a layer type or a Python class.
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

    /// Assumes that the fork supports any number of axes in convolution, and so also in pooling, fillers and activations.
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

    /// Returns the fork's name for use in messages.
    pub fn title(&self) -> &'static str {
        match self.origin {
            Origin::Proto | Origin::Beside => "your Caffe fork",
            Origin::Named | Origin::Guessed => self.dialect.title,
        }
    }

    /// Describes the fork and why caffelint chose it, in the form "BVLC Caffe, because ...".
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

    /// Names the fork's schema in messages, such as "BVLC Caffe" or "your fork's caffe.proto".
    pub fn describe(&self) -> &'static str {
        match self.origin {
            Origin::Proto | Origin::Beside => "this fork's caffe.proto",
            _ => self.dialect.title,
        }
    }
}

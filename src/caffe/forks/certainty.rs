//! Decides whether caffelint can be sure that the user's Caffe behaves as caffelint expects.

use super::{Fork, Origin, Trait};
use crate::base::fault::Certainty;

/// An assumption about the user's Caffe. A reported error is certain only if the assumption behind it is certain.
#[derive(Clone, Copy, Debug)]
pub enum Claim<'a> {
    /// The user's fork descends from the chosen built-in Caffe version. This is uncertain if that version was guessed.
    Ancestry,
    /// The fork rejects a name that its schema lacks, and a second value for a non-repeated field.
    Schema,
    /// The user's Caffe has no fields or layer types other than the ones that caffelint knows for it.
    NoExtensions,
    /// The user's Caffe really lacks a layer type that caffelint could not find. `is_slip` is true if the name looks like
    /// a typo of a known type.
    UnknownLayerType { is_slip: bool },
    /// The fork does not define another framework's name for a layer type, such as `Conv`.
    NoSynonyms,
    /// The fork rejects an unknown filler type, solver type or `lr_policy`.
    UnknownString { is_slip: bool },
    /// The named layer type behaves the same in the user's fork as in the closest built-in Caffe version.
    Layer(Stability, &'a str),
    /// The net and solver code behaves the same in the user's fork as in the closest built-in Caffe version.
    Framework(Stability),
    /// Pooling and convolution compute the same output sizes in the user's fork as in the closest built-in Caffe version.
    WindowSizes,
}

/// How likely a fork is to have changed a part of Caffe's source, such as one layer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stability {
    /// Forks rarely change this part. An error in it is certain, unless the prototxt shows signs of an unknown fork.
    Stable,
    /// Forks often change this part. An error in it is certain only if the user has named the Caffe version (`--dialect`).
    Varying,
}

impl Fork {
    pub fn certainty(&self, claim: Claim) -> Certainty {
        Certainty::of(self.is_sure_of(claim))
    }

    pub fn is_sure_of(&self, claim: Claim) -> bool {
        let is_named = self.origin == Origin::Named;
        match claim {
            Claim::Ancestry => !self.is_guessed(),
            Claim::Schema => is_named || self.origin == Origin::Proto,
            Claim::NoExtensions => !self.has_unknown_names,
            Claim::UnknownLayerType { is_slip } => {
                is_named || is_slip && (self.is_guessed() || self.has_asked_its_tree())
            }
            Claim::NoSynonyms => {
                is_named
                    || self.has_asked_its_tree()
                    || self.is_guessed() && self.foreign_names == 0
            }
            Claim::UnknownString { is_slip } => is_named || is_slip,
            Claim::Layer(_, name) if self.changes.set_ups.contains_key(name) => is_named,
            Claim::Layer(stability, _) | Claim::Framework(stability) => {
                is_named || stability == Stability::Stable && self.matches_dialect
            }
            Claim::WindowSizes => is_named || !self.has(Trait::OwnWindows),
        }
    }

    /// Whether caffelint has found the source tree of the user's Caffe, and has searched all of it for layer types.
    fn has_asked_its_tree(&self) -> bool {
        let is_its_tree = self.origin == Origin::Proto || self.foreign_names == 0;
        self.has_sources && !self.is_search_cut_short && is_its_tree
    }

    /// Whether the file has more than one unknown name that suggests it was written for a fork.
    pub fn has_several_signs(&self) -> bool {
        self.foreign_names > 1
    }

    pub fn note_foreign_names(&mut self, count: usize) {
        self.foreign_names = count;
    }

    /// Records whether the prototxt has unknown field or layer type names, and whether they could come from another fork.
    pub fn note_names(&mut self, has_unknown_names: bool, may_be_another_forks: bool) {
        self.has_unknown_names = has_unknown_names;
        self.matches_dialect &= !may_be_another_forks;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::caffe::forks::Dialect;

    #[test]
    fn another_forks_name_lowers_stable_checks_unless_the_dialect_is_named() {
        let stable = Claim::Layer(Stability::Stable, "Pooling");
        let varying = Claim::Layer(Stability::Varying, "Pooling");
        let mut guessed = Fork::built_in(Dialect::stock(), Origin::Guessed);
        assert_eq!(guessed.certainty(stable), Certainty::Aborts);
        assert_eq!(guessed.certainty(varying), Certainty::Depends);
        guessed.note_names(true, true);
        assert_eq!(guessed.certainty(stable), Certainty::Depends);

        let mut named = Fork::built_in(Dialect::stock(), Origin::Named);
        named.note_names(true, true);
        assert!(named.is_sure_of(stable) && named.is_sure_of(varying));
    }

    #[test]
    fn a_forks_own_schema_settles_its_fields_but_not_its_layer_types() {
        let fork = Fork::built_in(Dialect::stock(), Origin::Proto);
        assert!(fork.is_sure_of(Claim::Schema));
        assert!(!fork.is_sure_of(Claim::UnknownLayerType { is_slip: true }));
    }
}

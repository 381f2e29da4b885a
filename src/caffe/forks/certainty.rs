//! How sure we are that what we know of a fork holds in the Caffe that a file is for.

use super::{Fork, Origin, Trait};
use crate::base::fault::Certainty;

/// What a fault rests on.
#[derive(Clone, Copy, Debug)]
pub enum Claim<'a> {
    /// The fork descends from its dialect, which was not just guessed from the file.
    Ancestry,
    /// A name that the schema lacks is refused, and so is a second value of a field that takes one.
    Schema,
    /// The fork has nothing that its schema and dialect lack.
    NoExtensions,
    /// A layer type that we do not know it to have is missing. A slip is a near miss of a known name.
    UnknownLayerType { is_slip: bool },
    /// Another framework's name for a layer type, such as `Conv`, is not one of its own.
    NoSynonyms,
    /// A string that we do not know it to take is refused: a filler, a solver type, an `lr_policy`.
    UnknownString { is_slip: bool },
    /// The code of this layer type works as in the dialect.
    Layer(Stability, &'a str),
    /// The code of the net or the solver works as in the dialect.
    Framework(Stability),
    /// Pooling and convolution give the dialect's heights and widths.
    WindowSizes,
}

/// How likely a fork is to have changed a piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stability {
    /// Forks seldom change it, so it holds unless something shows that the fork differs from its dialect.
    Stable,
    /// Forks are known to change it, so it holds only in a dialect that the user has named.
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

    /// Whether all the sources of a tree that fits the file were searched for its layer types.
    fn has_asked_its_tree(&self) -> bool {
        let is_its_tree = self.origin == Origin::Proto || self.foreign_names == 0;
        self.has_sources && !self.is_search_cut_short && is_its_tree
    }

    /// Whether a name that it lacks is not alone in showing the file to be for a fork.
    pub fn has_several_signs(&self) -> bool {
        self.foreign_names > 1
    }

    pub fn note_foreign_names(&mut self, count: usize) {
        self.foreign_names = count;
    }

    /// Records what the file shows: names that the schema or dialect lacks, and whether any may be another fork's.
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

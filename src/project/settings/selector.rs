//! Selects rules by name. This module does not depend on the rules themselves.

use crate::base::wording::{did_you_mean, quoted};

/// The two names that a rule can be chosen by.
#[derive(Clone, Copy)]
pub struct RuleId {
    pub name: &'static str,
    pub category: &'static str,
}

/// A rule name, a category name, or `all`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector(pub &'static str);

impl Selector {
    pub const ALL: Self = Self("all");

    /// Parses a selector. Fails unless the text is `all`, or the name or category of a `known` rule.
    pub fn parse(text: &str, known: &[RuleId]) -> Result<Self, String> {
        let names = known
            .iter()
            .flat_map(|rule| [rule.name, rule.category])
            .chain([Self::ALL.0]);
        match names
            .clone()
            .find(|name| name.eq_ignore_ascii_case(text.trim()))
        {
            Some(name) => Ok(Self(name)),
            None => Err(format!(
                "no rule or category is called {}.{} `caffelint explain` lists them",
                quoted(text),
                did_you_mean(text, names)
            )),
        }
    }

    /// Returns how specifically the selector matches the rule: 0 for `all`, 1 for its category and 2 for its name.
    /// `None` means no match.
    pub fn strength(self, rule: RuleId) -> Option<usize> {
        [Self::ALL.0, rule.category, rule.name]
            .iter()
            .position(|name| *name == self.0)
    }
}

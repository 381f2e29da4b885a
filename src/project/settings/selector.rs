//! Chooses rules by name, without knowing the rules.

use crate::base::wording::{did_you_mean, quoted};

/// The two names that a rule can be chosen by.
#[derive(Clone, Copy)]
pub struct RuleId {
    pub name: &'static str,
    pub category: &'static str,
}

/// A rule's name, a category's, or `all`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector(pub &'static str);

impl Selector {
    pub const ALL: Self = Self("all");

    /// Refuses a name that none of the `known` rules goes by.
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

    /// How specifically it names the rule, if it does.
    pub fn strength(self, rule: RuleId) -> Option<usize> {
        [Self::ALL.0, rule.category, rule.name]
            .iter()
            .position(|name| *name == self.0)
    }
}

use std::str::FromStr;

use super::Rule;
use crate::wording::{did_you_mean, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Syntax,
    Schema,
    Graph,
    Layer,
    Shape,
    InPlace,
    Memory,
    Detection,
    Training,
    Solver,
    Files,
}

impl Category {
    pub fn name(self) -> &'static str {
        [
            "syntax",
            "schema",
            "graph",
            "layer",
            "shape",
            "in-place",
            "memory",
            "detection",
            "training",
            "solver",
            "files",
        ][self as usize]
    }
}

/// A rule's name, a category's, or `all`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector(pub &'static str);

impl Selector {
    /// How specifically it names the rule, if it does.
    pub fn strength(self, rule: &Rule) -> Option<usize> {
        ["all", rule.category.name(), rule.name]
            .iter()
            .position(|name| *name == self.0)
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = || {
            super::all()
                .flat_map(|rule| [rule.name, rule.category.name()])
                .chain(["all"])
        };
        names()
            .find(|name| name.eq_ignore_ascii_case(text.trim()))
            .map(Self)
            .ok_or_else(|| {
                format!(
                    "no rule or category is called {}.{} `caffelint explain` lists them",
                    quoted(text),
                    did_you_mean(text, names())
                )
            })
    }
}

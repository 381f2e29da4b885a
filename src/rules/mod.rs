//! A file for each rule and a folder for each category: its name, its page, its check and its fix.

mod category;
mod detection;
mod drift;
mod example;
mod files;
mod graph;
#[cfg(test)]
mod harness;
mod in_place;
mod layer;
mod memory;
mod path_fix;
mod schema;

mod shape;
mod solver;
mod syntax;
mod target;
mod training;

use std::sync::LazyLock;

pub use category::Category;
pub use example::Example;

use crate::analysis::Analysis;
use crate::fault::FaultKind;
use crate::finding::Severity;
use crate::model::Solver;
use crate::project::{Findings, Model};
use crate::settings::RuleId;

pub static NOT_CHECKED: &Rule = &files::not_checked::RULE;

pub struct Rule {
    pub name: &'static str,
    pub category: Category,
    /// The usual one. A finding may be more or less sure.
    pub severity: Severity,
    /// What it finds.
    pub summary: &'static str,
    /// What Caffe does, and what to do about it.
    pub explanation: &'static str,
    pub example: Example,
    /// The rule is silent without this, which the prototxt does not hold.
    pub needs: Option<Extra>,
    pub check: Check,
}

pub enum Check {
    /// Reports the faults of this kind that parsing and the analysis found.
    Faults(FaultKind),
    /// Runs on each net in each of its states.
    Net(for<'a> fn(&Model<'a>, &Analysis<'a>, &mut Findings<'a>)),
    Solver(for<'a> fn(&Model<'a>, Solver<'a>, &mut Findings<'a>)),
    /// Comes of the filtering, after every other rule has run.
    UnusedSuppression,
    /// Runs once on all the loaded documents. It is the one for comparing nets: it sees them all,
    /// and reports in any of their documents with `Findings::push_in`.
    Model(for<'a> fn(&Model<'a>, &mut Findings<'a>)),
}

pub enum Extra {
    Budget,
    Target,
    Weights,
    Data,
}

impl Rule {
    pub fn id(&self) -> RuleId {
        RuleId {
            name: self.name,
            category: self.category.name(),
        }
    }
}

/// What settings need to know of the rules.
pub fn ids() -> &'static [RuleId] {
    static IDS: LazyLock<Vec<RuleId>> = LazyLock::new(|| all().map(Rule::id).collect());
    &IDS
}

/// By category, and then by name.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    let categories = [
        syntax::RULES,
        schema::RULES,
        graph::RULES,
        layer::RULES,
        shape::RULES,
        in_place::RULES,
        memory::RULES,
        detection::RULES,
        training::RULES,
        solver::RULES,
        files::RULES,
        drift::RULES,
        target::RULES,
    ];
    categories.into_iter().flatten().copied()
}

mod prelude {
    pub use super::example::*;
    pub use super::{Category, Check, Extra, Rule};
    pub use crate::analysis::Analysis;
    pub use crate::fault::FaultKind;
    pub use crate::finding::{Finding, Fix, Severity};
    pub use crate::layers::Operation;
    pub use crate::model::{Block, Layer, Solver};
    pub use crate::project::{Findings, Model};
    pub use crate::wording::{counted, did_you_mean, listed, quoted};
}

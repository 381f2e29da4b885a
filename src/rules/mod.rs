//! A file for each rule and a folder for each category: its name, its page, its check and its fix.

mod detection;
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
mod selector;
mod shape;
mod solver;
mod syntax;
mod training;

pub use example::Example;
pub use selector::{Category, Selector};

use crate::analysis::Analysis;
use crate::fault::FaultKind;
use crate::finding::Severity;
use crate::lint::{Findings, Model};
use crate::model::Solver;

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
    /// Runs once on a file and all that it names.
    Model(for<'a> fn(&Model<'a>, &mut Findings<'a>)),
    /// A check that is silent without something that the prototxt does not hold.
    Given(Extra, &'static Check),
}

pub enum Extra {
    Budget,
    Weights,
    Data,
}

impl Check {
    pub fn inner(&self) -> &Self {
        if let Self::Given(_, check) = self {
            check.inner()
        } else {
            self
        }
    }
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
    ];
    categories.into_iter().flatten().copied()
}

mod prelude {
    pub use super::example::*;
    pub use super::{Category, Check, Extra, Rule};
    pub use crate::analysis::Analysis;
    pub use crate::fault::FaultKind;
    pub use crate::finding::{Finding, Fix, Severity};
    pub use crate::lint::{Findings, Model};
    pub use crate::model::{Block, Layer, Solver};
    pub use crate::wording::{counted, did_you_mean, listed, quoted};
}

//! The lint rules, with a folder for each category. Each rule has one file with its name, documentation, check and fix.

mod category;
mod detection;
mod drift;
mod example;
mod files;
mod findings;
mod graph;
#[cfg(test)]
mod harness;
mod in_place;
mod layer;
mod learning;
mod memory;
mod path_fix;
mod schema;

mod shape;
mod solver;
mod syntax;
mod target;
mod training;

use std::sync::LazyLock;

pub use category::{Categories, Category};
pub use example::Example;
pub use findings::Findings;
pub use memory::batch_fix;
pub use path_fix::holds_a_path;

use crate::analysis::shapes::Analysis;
use crate::base::fault::FaultKind;
use crate::base::finding::Severity;
use crate::base::gap::Gap;
use crate::caffe::model::Solver;
use crate::project::Model;
use crate::project::settings::RuleId;

pub static BATCH_NORM_MODE: &Rule = &training::batch_norm_mode::RULE;
pub static DEPLOY_DRIFT: &Rule = &drift::deploy_drift::RULE;
pub static FILE_ENCODING: &Rule = &syntax::file_encoding::RULE;
pub static GPU_MEMORY_BUDGET: &Rule = &memory::gpu_memory_budget::RULE;
pub static LR_SCHEDULE: &Rule = &solver::lr_schedule::RULE;
pub static NOT_CHECKED: &Rule = &files::not_checked::RULE;
pub static TARGET_REFUSES: &Rule = &target::target_refuses::RULE;
pub static TEMPLATE_PLACEHOLDER: &Rule = &syntax::template_placeholder::RULE;
pub static WEIGHTS_MISSING: &Rule = &files::weights_missing::RULE;
pub static VANISHING_RATE: &Rule = &learning::vanishing_rate::RULE;
pub static ZERO_WEIGHTS: &Rule = &training::zero_weights::RULE;

/// The rules whose notes are only about tidiness, speed or local folders. These notes never mean that a net will not
/// work.
static HOUSEKEEPING: [&Rule; 11] = [
    &files::net_not_found::RULE,
    &files::snapshot_folder::RULE,
    &memory::depthwise_cudnn::RULE,
    &schema::legacy_input::RULE,
    &solver::ignored_solver_setting::RULE,
    &solver::lr_schedule::RULE,
    &solver::test_coverage::RULE,
    &solver::tests_never_run::RULE,
    &syntax::unused_suppression::RULE,
    &training::ignored_settings::RULE,
    &training::unused_top::RULE,
];

pub struct Rule {
    pub name: &'static str,
    pub category: Category,
    /// The default severity. An individual finding may override it.
    pub severity: Severity,
    /// One sentence that says what the rule finds.
    pub summary: &'static str,
    /// The rule's documentation: what Caffe does, and how to fix the problem.
    pub explanation: &'static str,
    pub example: Example,
    /// The input that the rule needs besides the prototxt. If it is missing, the rule's category is listed as not
    /// checked.
    pub needs: Option<Extra>,
    pub check: Check,
}

/// `Ok` means that the rule ran completely, or does not apply. `Err` describes a check that the rule skipped because an input is
/// missing. The findings so far are kept. An `Err` with a span refers to the current file, and one without a span to every net
/// that the rule was given.
pub type RuleResult = Result<(), Gap>;

pub enum Check {
    /// The rule has no check of its own. It reports the errors of this kind that the parser and the net analysis have found.
    Faults(FaultKind),
    /// Runs on each net, once for each combination of phase and stages.
    Net(for<'a> fn(&Model<'a>, &Analysis<'a>, &mut Findings<'a>) -> RuleResult),
    Solver(for<'a> fn(&Model<'a>, Solver<'a>, &mut Findings<'a>) -> RuleResult),
    /// Compares a solver with its nets, so each finding involves the solver and all of those nets.
    SolverAndNets(for<'a> fn(&Model<'a>, Solver<'a>, &mut Findings<'a>) -> RuleResult),
    /// Reported by the suppression pass, after every other rule has run.
    UnusedSuppression,
    /// Runs no check. It gives the "not checked" list a rule name that settings and comments can use.
    NotChecked,
    /// Runs once for each model, and can report in any of its files with `Findings::push_in`. Each finding involves all
    /// files of the model.
    Model(for<'a> fn(&Model<'a>, &mut Findings<'a>) -> RuleResult),
}

pub enum Extra {
    Budget,
    Target,
    Weights,
    Data,
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Rule {
    pub fn is_housekeeping(&self) -> bool {
        HOUSEKEEPING.contains(&self)
    }

    pub fn id(&self) -> RuleId {
        RuleId {
            name: self.name,
            category: self.category.name(),
        }
    }
}

/// The name and category of every rule, for parsing settings.
pub fn ids() -> &'static [RuleId] {
    static IDS: LazyLock<Vec<RuleId>> = LazyLock::new(|| all().map(Rule::id).collect());
    &IDS
}

/// Returns all rules, ordered by category and then by name.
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
        learning::RULES,
        solver::RULES,
        files::RULES,
        drift::RULES,
        target::RULES,
    ];
    categories.into_iter().flatten().copied()
}

mod prelude {
    pub use super::example::*;
    pub use super::{Category, Check, Extra, Findings, Rule, RuleResult};
    pub use crate::analysis::shapes::Analysis;
    pub use crate::base::fault::FaultKind;
    pub use crate::base::finding::{Finding, Fix, Severity};
    pub use crate::base::gap::{Cause, Gap, Remedy};
    pub use crate::base::wording::{counted, did_you_mean, listed, quoted};
    pub use crate::caffe::layers::Operation;
    pub use crate::caffe::model::{Block, Layer, Solver};
    pub use crate::project::Model;
}

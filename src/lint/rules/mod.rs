//! A file for each rule and a folder for each category: its name, its page, its check and its fix.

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

/// The rules whose notes are about tidiness, speed or this machine's folders, and never say that a net will not work.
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
    /// The usual one. A finding may be more or less sure.
    pub severity: Severity,
    /// What it finds.
    pub summary: &'static str,
    /// What Caffe does, and what to do about it.
    pub explanation: &'static str,
    pub example: Example,
    /// What the rule reads besides the prototxt. Where that is absent, the rule's category is listed as not checked.
    pub needs: Option<Extra>,
    pub check: Check,
}

/// `Ok` says that the rule has done its work, or has nothing to look for in this model. A rule that lacks an input
/// returns the gap instead, and keeps the findings that it has made so far. A gap with a span lies in the file that
/// the rule runs on, and a gap without one holds for each net that the rule was given.
pub type RuleResult = Result<(), Gap>;

pub enum Check {
    /// Reports the faults of this kind that parsing and the analysis found.
    Faults(FaultKind),
    /// Runs on each net in each of its states.
    Net(for<'a> fn(&Model<'a>, &Analysis<'a>, &mut Findings<'a>) -> RuleResult),
    Solver(for<'a> fn(&Model<'a>, Solver<'a>, &mut Findings<'a>) -> RuleResult),
    /// Holds a solver against its nets, so a finding involves them all.
    SolverAndNets(for<'a> fn(&Model<'a>, Solver<'a>, &mut Findings<'a>) -> RuleResult),
    /// Comes of the filtering, after every other rule has run.
    UnusedSuppression,
    /// Stands for the list of what was not checked, so that settings and comments can name it.
    NotChecked,
    /// Runs once on a model, and reports in any of its documents with `Findings::push_in`. A finding involves them all.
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

//! Lists what was not checked in each file of a model.
//!
//! A rule returns a reason when it cannot run. Some unknowns, such as an unknown size or layer, affect every rule that
//! reads a net. This module lists those directly, so that no rule can forget them.

use std::path::PathBuf;
use std::sync::Arc;

use super::FileReport;
use super::rules::{self, Categories, Category, Check, Extra, Rule};
use crate::base::gap::{Cause, Gap};
use crate::base::source::Source;
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::{DocumentId, Kind};
use crate::project::settings::Selector;
use crate::project::settings::directives::Directives;
use crate::project::{Model, ModelFile, Project, Unknown};

static SELECTOR: Selector = Selector(rules::NOT_CHECKED.name);

/// Something that could not be checked in one file, with the rule categories that it affects.
#[derive(Clone, PartialEq)]
pub struct NotChecked {
    pub gap: Gap,
    pub categories: Categories,
}

/// A check that a rule could not finish, with the reason.
pub(super) struct Skipped {
    pub rule: &'static Rule,
    /// The document in which the check was skipped, or `None` if it was skipped for every net of the model.
    pub document: Option<DocumentId>,
    pub gap: Gap,
}

pub(super) fn of_file(
    model: &Model,
    file: &ModelFile,
    chosen: &[&'static Rule],
    skipped: &[Skipped],
) -> Vec<NotChecked> {
    let (document, settings) = (file.document(), file.settings());
    let mut listed = Vec::new();
    if document.kind == Kind::Other {
        return listed;
    }
    let mut enabled = chosen.to_vec();
    enabled.retain(|rule| settings.enables(rule.id()));
    let relevant = relevant_categories(model);
    for (unknown, gap) in model.unknowns_in(file) {
        let affected = enabled
            .iter()
            .filter(|rule| is_affected(model, rule, unknown));
        let categories: Categories = affected.map(|rule| rule.category).collect();
        add(
            &mut listed,
            NotChecked {
                gap,
                categories: categories & relevant,
            },
        );
    }
    let has_net = model.nets_in(document).next().is_some();
    for Skipped {
        rule,
        document: place,
        gap,
    } in skipped
    {
        if place.map_or(has_net, |id| id == document.id) && settings.enables(rule.id()) {
            let categories = Categories::from_iter([rule.category]);
            add(
                &mut listed,
                NotChecked {
                    gap: gap.clone(),
                    categories,
                },
            );
        }
    }
    drop_silenced(file, &mut listed);
    listed
}

/// Adds an entry to the sorted list. If its cause is already listed, merges the categories instead.
pub(super) fn add(listed: &mut Vec<NotChecked>, new: NotChecked) {
    if new.categories.is_empty() {
        return;
    }
    match listed.binary_search_by(|known| known.gap.cause.cmp(&new.gap.cause)) {
        Ok(at) => listed[at].categories = listed[at].categories | new.categories,
        Err(at) => listed.insert(at, new),
    }
}

fn is_affected(model: &Model, rule: &Rule, unknown: Unknown) -> bool {
    let reads_nets = !matches!(rule.category, Category::Syntax | Category::Schema)
        && !matches!(rule.check, Check::Solver(_) | Check::NotChecked);
    match unknown {
        Unknown::Text => !matches!(rule.check, Check::NotChecked),
        Unknown::Net => reads_nets,
        // The graph rules do not need blob sizes. An unknown layer affects them only if its shape check could not run.
        Unknown::Layer if rule.category == Category::Graph => model
            .analyses
            .iter()
            .flat_map(|net| &net.plans)
            .any(|plan| !plan.is_valid),
        Unknown::Layer => {
            reads_nets
                && match rule.needs {
                    None | Some(Extra::Target) => rule.category != Category::Files,
                    Some(Extra::Budget) => model.settings.model.card_size().is_some(),
                    Some(Extra::Weights) => !model.weights.is_empty(),
                    Some(Extra::Data) => true,
                }
        }
        Unknown::Data => matches!(rule.needs, Some(Extra::Data)),
        Unknown::Weights => matches!(rule.needs, Some(Extra::Weights)),
        Unknown::Partner => rule.category == Category::Drift,
    }
}

/// Returns the categories that apply to this model. For example, `detection` does not apply to a classifier.
fn relevant_categories(model: &Model) -> Categories {
    let plans = || model.analyses.iter().flat_map(|net| &net.plans);
    let lacks_a_net = !model.lost_nets.is_empty();
    let is_relevant = |category: &Category| match category {
        Category::Target => !model.settings.model.target.is_empty(),
        _ if lacks_a_net => true,
        Category::Detection => {
            plans().any(|plan| plan.family == Family::Detection || !plan.is_valid)
        }
        Category::Learning => {
            model.training_net().is_some()
                || !model.data.is_empty()
                || plans().any(|plan| plan.operation == Operation::BatchNorm || !plan.is_valid)
        }
        Category::Solver => model.solver.is_some() || model.analyses.len() > 1,
        _ => true,
    };
    Category::ALL.into_iter().filter(is_relevant).collect()
}

/// Removes the skipped checks from the list if the user ignores the `not-checked` rule by name. Ignoring its category, `files`,
/// has no effect here, because the list also covers other categories.
fn drop_silenced(file: &ModelFile, listed: &mut Vec<NotChecked>) {
    if file.settings().ignore.contains(&SELECTOR) {
        listed.clear();
    }
    if listed.is_empty() {
        return;
    }
    let comments = Directives::read(file.document(), rules::ids()).suppressions;
    for comment in comments
        .iter()
        .filter(|comment| comment.selector == SELECTOR)
    {
        listed.retain(|entry| {
            let at = entry.gap.span.map_or(0, |span| span.start());
            !comment.scope.touches(at)
        });
    }
}

impl FileReport {
    /// Returns the report for a skipped file. It has no findings, and lists `cause` as the reason.
    pub fn passed_over(project: &Project, path: PathBuf, cause: Cause) -> Self {
        let settings = project.settings_for(&path).unwrap_or_default();
        let enabled = rules::all().filter(|rule| settings.enables(rule.id()));
        let categories = enabled.map(|rule| rule.category).collect();
        let entry = NotChecked {
            gap: cause.into(),
            categories,
        };
        Self {
            identity: project.identity(&path),
            source: Arc::new(Source::new(path, Vec::new())),
            diagnostics: Vec::new(),
            is_model: false,
            is_whole: false,
            not_checked: Vec::from_iter((!settings.ignore.contains(&SELECTOR)).then_some(entry)),
            targets: Vec::new(),
        }
    }
}

//! Checks a group of related solvers and nets, and builds one report for each file. A file's findings are the same whichever file
//! of the group the user asked to check.

mod outside;

use rustc_hash::FxHashMap;

use super::rules::{self, Check, Rule};
use super::{FileReport, Filter, collect};
use crate::caffe::graph::intended_states;
use crate::caffe::model::{DocumentId, Net, State};
use crate::project::{FileId, Model, ModelFile, ModelSet, Nets};

#[derive(Default)]
struct Verdicts {
    reports: FxHashMap<DocumentId, FileReport>,
    /// The phases and stages in which solvers load each net.
    loaded_in: FxHashMap<DocumentId, Vec<State>>,
}

/// Returns the reports for the requested files, and for other files with a finding that involves a requested file. The
/// reports are in the order of `set.files`.
pub fn check_set(set: &ModelSet, nets: &Nets, filter: Option<&Filter>) -> Vec<FileReport> {
    check_set_and_visit(set, nets, filter, |_| {})
}

/// Like `check_set`, but also calls `visit` with each model that runs a requested file.
pub(super) fn check_set_and_visit<'a>(
    set: &'a ModelSet<'a>,
    nets: &'a Nets<'a>,
    filter: Option<&Filter>,
    mut visit: impl FnMut(Model<'a>),
) -> Vec<FileReport> {
    // If several solvers give the same finding, the first one is kept. Sort the files so that the result is
    // deterministic.
    let mut order: Vec<FileId> = (0..set.files.len()).collect();
    order.sort_by_key(|&id| (set.files[id].solver().is_none(), set.files[id].identity()));
    let mut verdicts = Verdicts::default();
    for id in order {
        let file = &set.files[id];
        let is_asked = |other: FileId| set.files[other].is_asked;
        let is_partner_asked = file
            .training_net
            .is_some_and(|partner| set.is_involved(partner.file));
        let is_model_asked =
            file.is_asked || file.named_nets.iter().any(|named| is_asked(named.file));
        if is_model_asked && file.solvers.is_empty() || file.is_asked && chooses_a_state(file) {
            let model = Model::of(set, nets, id);
            verdicts.add(&model, |_| true);
            visit(model);
        } else if file.is_asked && nets.of(id).iter().any(|net| verdicts.has_other_states(net)) {
            verdicts.add(&Model::of(set, nets, id), |rule| {
                !involves_the_model(rule) || is_deploy_drift(rule)
            });
        } else if is_partner_asked || file.training_net.is_some() && set.is_involved(id) {
            verdicts.add_drift(&Model::of(set, nets, id));
        }
    }
    let mut reports = Vec::new();
    for (id, file) in set.files.iter().enumerate() {
        let Some(mut report) = verdicts.reports.remove(&file.document().id) else {
            continue;
        };
        if let Some(filter) = filter {
            filter.apply(set.project, file, &mut report);
        }
        if set.is_involved(id) || !report.diagnostics.is_empty() {
            reports.push(report);
        }
    }
    outside::withhold_text(set, &mut reports);
    reports
}

fn involves_the_model(rule: &Rule) -> bool {
    matches!(rule.check, Check::Model(_) | Check::SolverAndNets(_))
}

fn is_deploy_drift(rule: &Rule) -> bool {
    std::ptr::eq(rule, rules::DEPLOY_DRIFT)
}

/// Whether the user has chosen a phase or a stage. If so, the net is also checked with that phase or stage.
fn chooses_a_state(file: &ModelFile) -> bool {
    let options = &file.settings().model;
    options.phase.is_some() || !options.stage.is_empty()
}

impl Verdicts {
    fn add(&mut self, model: &Model, is_chosen: impl Fn(&Rule) -> bool) {
        if model.solver.is_some() {
            for analysis in &model.analyses {
                let states = self
                    .loaded_in
                    .entry(analysis.net.block.document.id)
                    .or_default();
                if !states.contains(&analysis.state) {
                    states.push(analysis.state.clone());
                }
            }
        }
        let reports = collect::run(model, rules::all().filter(|rule| is_chosen(rule)));
        for (file, mut report) in model.files.iter().zip(reports) {
            report.is_whole = file.is_asked;
            if !file.is_asked && !model.file().is_asked {
                report.keep_only(involves_the_model);
                report.not_checked.clear();
            }
            self.keep(file, report);
        }
    }

    fn add_drift(&mut self, deploy: &Model) {
        let drifts = rules::all().filter(|rule| is_deploy_drift(rule));
        for mut report in collect::run(deploy, drifts) {
            report.keep_only(is_deploy_drift);
            report.not_checked.clear();
            self.keep(deploy.file(), report);
        }
    }

    fn keep(&mut self, file: &ModelFile, report: FileReport) {
        match self.reports.get_mut(&file.document().id) {
            Some(earlier) => earlier.absorb(report),
            None => drop(self.reports.insert(file.document().id, report)),
        }
    }

    /// Whether the net must also be checked without a solver. That is so if no solver loads it, or if its data layers have
    /// include or exclude rules for a phase or stage that no solver uses.
    fn has_other_states<'a>(&self, net: &'a Net<'a>) -> bool {
        let loaded = self
            .loaded_in
            .get(&net.block.document.id)
            .map_or(&[][..], Vec::as_slice);
        let has_rules = net
            .layers
            .iter()
            .any(|layer| layer.bottoms.is_empty() && layer.has_rules());
        loaded.is_empty()
            || has_rules
                && intended_states(net, &Default::default())
                    .iter()
                    .any(|state| !loaded.contains(state))
    }
}

impl FileReport {
    /// Keeps only the findings of the rules that pass `is_kept`, and removes their fixes. Used for a file that the user did not
    /// ask to check, which caffelint never edits.
    fn keep_only(&mut self, is_kept: impl Fn(&Rule) -> bool) {
        self.is_whole = false;
        self.diagnostics.retain(|found| is_kept(found.rule));
        for found in &mut self.diagnostics {
            found.finding.fix = None;
        }
    }
}

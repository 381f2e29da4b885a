//! Runs every rule on a model, and creates one diagnostic for each mistake.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::coverage::{self, Skipped};
use super::suppress::suppress;
use super::template::FormatTemplate;
use super::{Diagnostic, FileReport};
use super::{targeted, template};
use crate::base::fault::{Fault, FaultKind};
use crate::base::finding::Finding;
use crate::base::source::{Source, Span};
use crate::base::wording::counted;
use crate::caffe::model::{Document, DocumentId, Kind, State};
use crate::lint::rules::{Check, Findings, Rule, RuleResult};
use crate::project::{Model, ModelFile, ModelSet};

/// The phases and stages in which a finding occurs, as a bit set of indices into `Model::analyses`. Empty if the finding does not
/// depend on the phase or stages.
#[derive(Clone, Copy, Default)]
struct States(u32);

impl States {
    fn only(analysis: usize) -> Self {
        Self(1 << analysis)
    }

    fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn is_disjoint(self, other: Self) -> bool {
        self.0 & other.0 == 0
    }
}

struct InStates {
    diagnostic: Diagnostic,
    states: States,
}

#[derive(Default)]
struct Collected {
    entries: Vec<InStates>,
    latest_at: FxHashMap<(&'static str, Span), usize>,
}

impl Collected {
    /// Adds a finding. If the same rule has already reported the same span in another phase or stage, the two are merged into one
    /// diagnostic, even if their messages differ.
    fn add(&mut self, rule: &'static Rule, finding: Finding, states: States) {
        let severity = finding.severity.unwrap_or(rule.severity);
        let diagnostic = Diagnostic {
            rule,
            severity,
            finding,
        };
        let key = (rule.name, diagnostic.finding.span);
        let is_same =
            |entry: &&mut InStates| !states.is_empty() && entry.states.is_disjoint(states);
        if let Some(entry) = self
            .latest_at
            .get(&key)
            .map(|&at| &mut self.entries[at])
            .filter(is_same)
        {
            entry.states.0 |= states.0;
            if entry.diagnostic.severity < severity {
                entry.diagnostic = diagnostic;
            }
        } else {
            self.latest_at.insert(key, self.entries.len());
            self.entries.push(InStates { diagnostic, states });
        }
    }
}

/// Gathers what the rules find in each document of a model.
struct Collector<'m, 'a> {
    model: &'m Model<'a>,
    collected: FxHashMap<DocumentId, Collected>,
    faults: Faults<'m>,
    skipped: Vec<Skipped>,
}

/// The errors found in the prototxt files, grouped by kind. Each has its document, and the phases and stages in which it occurs.
type Faults<'m> = FxHashMap<FaultKind, Vec<(DocumentId, &'m Fault, States)>>;

fn faults_by_kind<'m>(model: &'m Model) -> Faults<'m> {
    let mut by_kind = Faults::default();
    let mut add = |document: &Document, faults: &'m [Fault], states: States| {
        for fault in faults {
            by_kind
                .entry(fault.reported_as())
                .or_default()
                .push((document.id, fault, states));
        }
    };
    for document in model.documents() {
        add(document, &document.faults, States::default());
    }
    for net in &model.nets {
        add(net.block.document, &net.faults, States::default());
    }
    for (index, analysis) in model.analyses.iter().enumerate() {
        add(
            analysis.net.block.document,
            &analysis.faults,
            States::only(index),
        );
    }
    by_kind
}

impl Collector<'_, '_> {
    fn run(&mut self, rule: &'static Rule) {
        let model = self.model;
        let mut findings = Findings::new(model.document());
        match rule.check {
            Check::Faults(kind) => self.claim(rule, kind),
            Check::Net(check) => {
                for (index, analysis) in model.analyses.iter().enumerate() {
                    let mut in_state = Findings::new(analysis.net.block.document);
                    let result = check(model, analysis, &mut in_state);
                    self.keep_gap(rule, result, Some(analysis.net.block.document.id));
                    self.keep(rule, in_state, States::only(index));
                }
            }
            Check::Solver(check) | Check::SolverAndNets(check) => {
                if let Some(solver) = model.solver {
                    let result = check(model, solver, &mut findings);
                    self.keep_gap(rule, result, Some(model.document().id));
                }
            }
            Check::Model(check) => {
                let result = check(model, &mut findings);
                let has_span = result.as_ref().is_err_and(|gap| gap.span.is_some());
                self.keep_gap(rule, result, has_span.then_some(model.document().id));
            }
            Check::UnusedSuppression | Check::NotChecked => {}
        }
        self.keep(rule, findings, States::default());
    }

    fn keep_gap(&mut self, rule: &'static Rule, result: RuleResult, document: Option<DocumentId>) {
        if let Err(gap) = result {
            self.skipped.push(Skipped {
                rule,
                document,
                gap,
            });
        }
    }

    fn claim(&mut self, rule: &'static Rule, kind: FaultKind) {
        for &(id, fault, states) in self.faults.get(&kind).into_iter().flatten() {
            self.collected
                .entry(id)
                .or_default()
                .add(rule, fault.to_finding(), states);
        }
    }

    fn keep(&mut self, rule: &'static Rule, findings: Findings, states: States) {
        for (id, finding) in findings.into_found() {
            self.collected
                .entry(id)
                .or_default()
                .add(rule, finding, states);
        }
    }
}

/// Runs the `chosen` rules, and returns one report for each file of the model.
pub(super) fn run(model: &Model, chosen: impl Iterator<Item = &'static Rule>) -> Vec<FileReport> {
    let chosen: Vec<&Rule> = chosen.collect();
    let (found, skipped) = find(model, &chosen);
    let report_on = |(file, found): (&&ModelFile, Vec<Diagnostic>)| {
        let mut format = FormatTemplate::of(file.document());
        let undoubled = format.as_mut().and_then(|format| format.undoubled.take());
        let in_its_place = undoubled.and_then(|source| find_in_copy(model, source, &chosen));
        let mut found = in_its_place.unwrap_or(found);
        template::excuse_gaps(model, file, format.as_ref(), &mut found);
        FileReport {
            not_checked: coverage::of_file(model, file, &chosen, &skipped),
            ..report(model, file, found)
        }
    };
    model.files.iter().zip(found).map(report_on).collect()
}

/// Returns the diagnostics for each file of the model, and the checks that the rules had to skip.
fn find(model: &Model, chosen: &[&'static Rule]) -> (Vec<Vec<Diagnostic>>, Vec<Skipped>) {
    let mut collector = Collector {
        model,
        collected: FxHashMap::default(),
        faults: faults_by_kind(model),
        skipped: Vec::new(),
    };
    if model.document().kind != Kind::Other {
        for rule in chosen {
            if model
                .files
                .iter()
                .any(|file| file.settings().enables(rule.id()))
            {
                collector.run(rule);
            }
        }
    }
    let found_in = |document: &Document| {
        let collected = collector.collected.remove(&document.id).unwrap_or_default();
        name_states(model, document, collected.entries)
    };
    (model.documents().map(found_in).collect(), collector.skipped)
}

/// Runs the rules on a parsable copy of a template. Fixes are removed, because a fix for the copy could break the
/// template.
fn find_in_copy(model: &Model, copy: Source, chosen: &[&'static Rule]) -> Option<Vec<Diagnostic>> {
    let set = ModelSet::alone(model.project, Arc::new(copy)).ok()?;
    let nets = set.nets();
    let mut found = find(&Model::new(&set, &nets), chosen)
        .0
        .into_iter()
        .next()?;
    for diagnostic in &mut found {
        diagnostic.finding.fix = None;
        diagnostic.finding.guess = None;
    }
    Some(found)
}

fn report(model: &Model, file: &ModelFile, mut diagnostics: Vec<Diagnostic>) -> FileReport {
    let (document, settings) = (file.document(), file.settings());
    targeted::drop_fork_warnings(model, &mut diagnostics);
    suppress(document, settings, &mut diagnostics);
    super::fork_needs::gather(document.fork.title(), &mut diagnostics);
    diagnostics.retain(|diagnostic| settings.enables(diagnostic.rule.id()));
    for diagnostic in &mut diagnostics {
        if let Some(severity) = settings.severity(diagnostic.rule.id()) {
            diagnostic.severity = severity;
        }
    }
    name_layers(model, document, &mut diagnostics);
    targeted::drop_explained_refusals(&mut diagnostics);
    sort(&mut diagnostics);
    FileReport {
        source: document.source.clone(),
        identity: file.identity().to_owned(),
        diagnostics,
        is_model: document.kind != Kind::Other,
        not_checked: Vec::new(),
        targets: targeted::checked_for(model),
        is_whole: true,
    }
}

pub(super) fn sort(diagnostics: &mut [Diagnostic]) {
    diagnostics.sort_by_cached_key(|diagnostic| {
        (
            diagnostic.finding.span.start(),
            std::cmp::Reverse(diagnostic.severity),
            diagnostic.rule.name,
        )
    });
}

/// Appends the phase and stages to each message, as in "(in the TRAIN phase)", unless the finding occurs in all of them.
fn name_states(model: &Model, document: &Document, entries: Vec<InStates>) -> Vec<Diagnostic> {
    let named = entries.into_iter().map(
        |InStates {
             mut diagnostic,
             states,
         }| {
            let at = diagnostic.finding.span.start();
            let of_its_net = model.analyses.iter().enumerate().filter(|(_, analysis)| {
                analysis.net.block.document.id == document.id
                    && analysis.net.block.span().touches(at)
            });
            let holding = of_its_net
                .clone()
                .filter(|(index, _)| !states.is_disjoint(States::only(*index)))
                .map(|(_, analysis)| &analysis.state);
            if !states.is_empty()
                && of_its_net
                    .clone()
                    .any(|(_, analysis)| holding.clone().all(|state| *state != analysis.state))
            {
                let mut holding = Vec::from_iter(holding);
                holding.dedup();
                diagnostic.finding.message += &in_states(&holding);
                diagnostic.finding.states = holding.iter().map(ToString::to_string).collect();
            }
            diagnostic
        },
    );
    named.collect()
}

fn in_states(states: &[&State]) -> String {
    match states {
        [] => String::new(),
        [only] => format!(" (in {})", only.describe()),
        [first, others @ ..] => format!(
            " (in {}, and in {} of phase and stages)",
            first.describe(),
            counted(others.len(), "other combination")
        ),
    }
}

/// Sets the layer name of each finding that has none, such as a syntax error, from the layer that contains its span.
fn name_layers(model: &Model, document: &Document, diagnostics: &mut [Diagnostic]) {
    for net in model.nets_in(document) {
        let layers = &net.layers[net
            .layers
            .iter()
            .take_while(|layer| layer.format == crate::caffe::model::Format::NetInput)
            .count()..];
        for finding in diagnostics
            .iter_mut()
            .map(|diagnostic| &mut diagnostic.finding)
            .filter(|finding| finding.layer.is_none())
        {
            let at = finding.span.start();
            let layer = layers.get(layers.partition_point(|layer| layer.block.span().end() <= at));
            finding.layer = layer
                .filter(|layer| layer.block.span().start() <= at)
                .map(|layer| layer.name.value.to_string());
        }
    }
}

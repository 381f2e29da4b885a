//! Runs every rule over a model, and makes one diagnostic of each mistake.

use rustc_hash::FxHashMap;

use super::suppress::suppress;
use super::{Diagnostic, FileReport};
use super::{targeted, template};
use crate::fault::{Fault, FaultKind};
use crate::finding::Finding;
use crate::model::{Document, DocumentId, Kind};
use crate::project::{Findings, Model};
use crate::rules::{Check, Rule};
use crate::settings::Settings;
use crate::source::Span;
use crate::wording::listed;

/// The states of a finding that is not about a state.
const NO_STATE: u32 = 0;

struct Entry {
    diagnostic: Diagnostic,
    /// A bit for each analysis in which it holds, or none if it is not about a state.
    states: u32,
}

#[derive(Default)]
struct Collected {
    entries: Vec<Entry>,
    latest_at: FxHashMap<(&'static str, Span), usize>,
}

impl Collected {
    /// The same rule at the same place in another state is the same mistake, whatever its numbers.
    fn add(&mut self, rule: &'static Rule, finding: Finding, state: u32, yields_to_solver: bool) {
        let severity = finding.severity.unwrap_or(rule.severity);
        let diagnostic = Diagnostic {
            rule,
            severity,
            finding,
            yields_to_solver,
        };
        let key = (rule.name, diagnostic.finding.span);
        let is_same = |entry: &&mut Entry| {
            entry.states & state == 0 && state != 0
                || entry.diagnostic.finding.message == diagnostic.finding.message
        };
        if let Some(entry) = self
            .latest_at
            .get(&key)
            .map(|&at| &mut self.entries[at])
            .filter(is_same)
        {
            entry.states |= state;
            if entry.diagnostic.severity < severity {
                entry.diagnostic = diagnostic;
            }
        } else {
            self.latest_at.insert(key, self.entries.len());
            self.entries.push(Entry {
                diagnostic,
                states: state,
            });
        }
    }
}

/// Gathers what the rules find in each document of a model.
struct Collector<'m, 'a> {
    model: &'m Model<'a>,
    /// By document id.
    collected: Vec<Collected>,
    faults: Faults<'m>,
    /// No layer without bottoms has a rule that says how the net is run.
    are_states_guessed: bool,
}

/// Each with its document and its states.
type Faults<'m> = FxHashMap<FaultKind, Vec<(DocumentId, &'m Fault, u32)>>;

fn faults_by_kind<'m>(model: &'m Model) -> Faults<'m> {
    let mut by_kind = Faults::default();
    let mut add = |document: &Document, faults: &'m [Fault], states: u32| {
        for fault in faults {
            by_kind
                .entry(fault.kind)
                .or_default()
                .push((document.id, fault, states));
        }
    };
    for (document, _) in &model.documents {
        add(document, &document.faults, NO_STATE);
    }
    for net in model.nets {
        add(net.block.document, &net.faults, NO_STATE);
    }
    for (index, analysis) in model.analyses.iter().enumerate() {
        add(analysis.net.block.document, &analysis.faults, 1 << index);
    }
    by_kind
}

impl<'m, 'a> Collector<'m, 'a> {
    fn new(model: &'m Model<'a>) -> Self {
        let mut layers = model.nets.iter().flat_map(|net| &net.layers);
        Self {
            model,
            collected: model
                .documents
                .iter()
                .map(|_| Collected::default())
                .collect(),
            faults: faults_by_kind(model),
            are_states_guessed: !layers.any(|layer| layer.bottoms.is_empty() && layer.has_rules()),
        }
    }

    fn run(&mut self, rule: &'static Rule) {
        let model = self.model;
        let mut findings = Findings::new(model.document());
        match rule.check {
            Check::Faults(kind) => self.claim(rule, kind),
            Check::Net(check) => {
                for (index, analysis) in model.analyses.iter().enumerate() {
                    let mut in_state = Findings::new(analysis.net.block.document);
                    check(model, analysis, &mut in_state);
                    self.keep(rule, in_state, 1 << index, self.are_states_guessed);
                }
            }
            Check::Solver(check) => {
                if let Some(solver) = model.solver {
                    check(model, solver, &mut findings);
                }
            }
            Check::Model(check) => check(model, &mut findings),
            Check::UnusedSuppression => {}
        }
        self.keep(rule, findings, NO_STATE, true);
    }

    fn claim(&mut self, rule: &'static Rule, kind: FaultKind) {
        for &(id, fault, states) in self.faults.get(&kind).into_iter().flatten() {
            let yields_to_solver = states != NO_STATE && self.are_states_guessed;
            self.collected[id.0].add(rule, fault.to_finding(), states, yields_to_solver);
        }
    }

    fn keep(
        &mut self,
        rule: &'static Rule,
        findings: Findings,
        states: u32,
        yields_to_solver: bool,
    ) {
        for (id, finding) in findings.into_found() {
            self.collected[id.0].add(rule, finding, states, yields_to_solver);
        }
    }
}

/// A report for each of the model's documents.
pub(super) fn run(model: &Model, chosen: impl Iterator<Item = &'static Rule>) -> Vec<FileReport> {
    let mut collector = Collector::new(model);
    if model.document().kind != Kind::Other {
        for rule in chosen {
            if model
                .documents
                .iter()
                .any(|(_, settings)| settings.enables(rule.id()))
            {
                collector.run(rule);
            }
        }
    }
    let documents = model.documents.iter().zip(collector.collected);
    documents
        .map(|(&(document, settings), collected)| report(model, document, settings, collected))
        .collect()
}

fn report(
    model: &Model,
    document: &Document,
    settings: &Settings,
    collected: Collected,
) -> FileReport {
    let mut diagnostics = name_states(model, document, collected.entries);
    template::excuse_gaps(document, &mut diagnostics);
    targeted::drop_fork_warnings(model, &mut diagnostics);
    suppress(document, settings, &mut diagnostics);
    diagnostics.retain(|diagnostic| settings.enables(diagnostic.rule.id()));
    for diagnostic in &mut diagnostics {
        if let Some(severity) = settings.severity(diagnostic.rule.id()) {
            diagnostic.severity = severity;
        }
    }
    name_layers(model, document, &mut diagnostics);
    sort(&mut diagnostics);
    FileReport {
        source: document.source.clone(),
        identity: model.project.files.identity(&document.source.path),
        diagnostics,
        is_model: document.kind != Kind::Other,
        lacks_data: model
            .data
            .iter()
            .any(|data| data.layer.block.document.id == document.id && !data.absent.is_empty()),
        came_through_solver: model.loaded.is_named_by_solver(document.id),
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

/// Says in which states a finding holds, unless it holds in all that its net is loaded in.
fn name_states(model: &Model, document: &Document, entries: Vec<Entry>) -> Vec<Diagnostic> {
    let named = entries.into_iter().map(
        |Entry {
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
                .filter(|(index, _)| states >> index & 1 == 1)
                .map(|(_, analysis)| &analysis.state);
            if states != 0
                && of_its_net
                    .clone()
                    .any(|(_, analysis)| holding.clone().all(|state| *state != analysis.state))
            {
                let mut holding: Vec<_> = holding.collect();
                holding.dedup();
                diagnostic.finding.message += &format!(" (in {})", listed(holding, "and"));
            }
            diagnostic
        },
    );
    named.collect()
}

/// Faults of the text know nothing of layers, but lie in one.
fn name_layers(model: &Model, document: &Document, diagnostics: &mut [Diagnostic]) {
    for net in model.nets_in(document) {
        let layers = &net.layers[net
            .layers
            .iter()
            .take_while(|layer| layer.format == crate::model::Format::NetInput)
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

//! Runs every rule over a model, and makes one diagnostic of each mistake.

use rustc_hash::FxHashMap;

use super::suppress::suppress;
use super::{Diagnostic, FileReport, Model};
use crate::fault::{Fault, FaultKind};
use crate::finding::Finding;
use crate::model::{Document, Kind};
use crate::rules::{self, Check, Rule};
use crate::source::Span;
use crate::wording::{counted, listed};

/// Where a rule puts what it finds.
pub struct Findings<'a> {
    current: &'a Document,
    found: Vec<(&'a Document, Finding)>,
}

impl<'a> Findings<'a> {
    fn of(current: &'a Document, check: impl FnOnce(&mut Self)) -> Self {
        let mut findings = Self {
            current,
            found: Vec::new(),
        };
        check(&mut findings);
        findings
    }

    pub fn push(&mut self, finding: Finding) {
        self.push_in(self.current, finding);
    }

    pub fn push_in(&mut self, document: &'a Document, finding: Finding) {
        self.found.push((document, finding));
    }

    pub fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.push(finding));
    }
}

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

pub fn run_rules(model: &Model) -> Vec<FileReport> {
    let mut collected: Vec<Collected> = model
        .documents
        .iter()
        .map(|_| Collected::default())
        .collect();
    let states_are_stated = model
        .nets
        .iter()
        .flat_map(|net| &net.layers)
        .any(|layer| layer.bottoms.is_empty() && layer.has_rules());
    let place_of = |document: &Document| {
        model
            .documents
            .iter()
            .position(|(other, _)| std::ptr::eq(*other, document))
            .unwrap_or(0)
    };
    let mut claims: FxHashMap<FaultKind, Vec<(&Document, &Fault, u32)>> = FxHashMap::default();
    let of_documents = model
        .documents
        .iter()
        .map(|&(document, _)| (document, &document.faults, 0));
    let of_nets = model
        .nets
        .iter()
        .map(|net| (net.block.document, &net.faults, 0));
    let of_states = model
        .analyses
        .iter()
        .zip(0..)
        .map(|(state, index)| (state.net.block.document, &state.faults, 1 << index));
    for (document, faults, state) in of_documents.chain(of_nets).chain(of_states) {
        faults.iter().for_each(|fault| {
            claims
                .entry(fault.kind)
                .or_default()
                .push((document, fault, state))
        });
    }
    for rule in rules::all() {
        if model.document().kind == Kind::Other
            || !model
                .documents
                .iter()
                .any(|(_, settings)| settings.enables(rule))
        {
            continue;
        }
        let mut keep = |found: Findings, state: u32, yields_to_solver: bool| {
            for (document, finding) in found.found {
                collected[place_of(document)].add(rule, finding, state, yields_to_solver);
            }
        };

        match (rule.check.inner(), model.solver) {
            (Check::Faults(kind), _) => {
                for &(document, fault, state) in claims.get(kind).into_iter().flatten() {
                    collected[place_of(document)].add(
                        rule,
                        fault.finding.clone(),
                        state,
                        state != 0 && !states_are_stated,
                    );
                }
            }
            (Check::Net(check), _) => {
                for (index, analysis) in model.analyses.iter().enumerate() {
                    let found = Findings::of(analysis.net.block.document, |found| {
                        check(model, analysis, found)
                    });
                    keep(found, 1 << index, !states_are_stated);
                }
            }
            (Check::Solver(check), Some(solver)) => keep(
                Findings::of(model.document(), |found| check(model, solver, found)),
                0,
                true,
            ),
            (Check::Model(check), _) => keep(
                Findings::of(model.document(), |found| check(model, found)),
                0,
                true,
            ),
            (Check::Solver(_), None) | (Check::UnusedSuppression | Check::Given(..), _) => {}
        }
    }
    let reports = model.documents.iter().zip(collected).enumerate().map(
        |(index, (&(document, settings), collected))| {
            let mut diagnostics = name_states(model, document, collected.entries);
            suppress(document, settings, &mut diagnostics);
            diagnostics.retain(|diagnostic| settings.enables(diagnostic.rule));
            diagnostics.iter_mut().for_each(|diagnostic| {
                diagnostic.severity = settings
                    .severity(diagnostic.rule)
                    .unwrap_or(diagnostic.severity)
            });
            name_layers(model, document, &mut diagnostics);
            sort(&mut diagnostics);
            let diagnostics = once_for_each_subject(diagnostics);
            FileReport {
                source: document.source.clone(),
                identity: model.project.files.identity(&document.source.path),
                diagnostics,
                is_model: document.kind != Kind::Other,
                came_through_solver: index > 0,
            }
        },
    );
    reports.collect()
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
                std::ptr::eq(analysis.net.block.document, document)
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
    for net in model
        .nets
        .iter()
        .filter(|net| std::ptr::eq(net.block.document, document))
    {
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

/// The first finding on a subject stands for the rest, and takes over their edits.
fn once_for_each_subject(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    if diagnostics
        .iter()
        .all(|diagnostic| diagnostic.finding.subject.is_none())
    {
        return diagnostics;
    }
    let mut kept: Vec<Diagnostic> = Vec::with_capacity(diagnostics.len());
    let mut firsts: FxHashMap<(&str, String), (usize, usize)> = FxHashMap::default();
    for mut diagnostic in diagnostics {
        let Some(subject) = diagnostic.finding.subject.take() else {
            kept.push(diagnostic);
            continue;
        };
        let (first, more) = firsts
            .entry((diagnostic.rule.name, subject))
            .or_insert((kept.len(), 0));
        match kept.get_mut(*first) {
            None => kept.push(diagnostic),
            Some(first) => {
                *more += 1;
                if let Some((all, own)) = first.finding.fix.as_mut().zip(diagnostic.finding.fix) {
                    if own.safe == all.safe {
                        all.edits.extend(own.edits);
                    }
                }
            }
        }
    }
    for (first, more) in firsts.into_values().filter(|(_, more)| *more > 0) {
        kept[first].finding.message += &format!(" (and in {} below)", counted(more, "more place"));
    }
    kept
}

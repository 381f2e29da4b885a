//! Builds the text of a diagnosis: its message, with details from this run, and its next steps.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::causes::{self, Cause, Converter, Culprit};
use super::diagnose::{Context, Diagnosis};
use super::evidence::Start;
use super::failures::{Failure, SAME_REPORT_LINES};
use super::learning::vanished_rate;
use super::names;
use super::steps::{Step, StepKind, TableStep, Tool};
use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::base::wording::{bytes, grouped, listed, quoted};
use crate::lint::rules::Extra;
use crate::lint::rules::{GPU_MEMORY_BUDGET, VANISHING_RATE};
use crate::lint::{Diagnostic, located};
use crate::project::settings::{Bytes, Vram};

const MOST_PROCESSES: usize = 5;
const MOST_QUOTED_ERRORS: usize = 6;
const MOST_QUOTED_AFTER: usize = 3;
/// A learning rate below this cannot make a net diverge.
const TINY_RATE: f64 = 1e-12;
const MODEL_IS_CLEAN: &str = "Read the failed check in your Caffe's source. caffelint finds no fault in the model, so the cause is probably a size from the data, or a change in your fork.";

impl Context<'_> {
    pub fn diagnosis(&self, name: &str, failure: &Failure) -> Diagnosis {
        self.detailed(name, failure, self.detail(name, failure))
    }

    /// Builds a diagnosis, and appends `detail` to the cause's standard message.
    pub fn detailed(&self, name: &str, failure: &Failure, detail: Option<String>) -> Diagnosis {
        let cause = causes::named(name);
        let is_unknown = name == names::UNKNOWN;
        let diagnostics = if is_unknown {
            self.linted.worst_findings()
        } else {
            self.explanations(name, failure)
        };
        let converter = causes::converter_in(&failure.around());
        let mut found = Diagnosis {
            cause,
            fault: cause.fault,
            iteration: failure.iteration,
            message: cause.message_for(converter),
            line: failure.line,
            quote: failure.text.clone(),
            excerpt: self.excerpt(cause, failure),
            steps: self.steps(cause, converter, &diagnostics),
            diagnostics,
        };
        found.add(detail);
        if is_unknown {
            found.add(self.linted.describe());
            found.steps.extend(self.linted.step_to_name_the_model());
        } else if name == names::GPU_OUT_OF_MEMORY {
            self.adapt_to_the_budget(&mut found);
        } else if cause.is_symptom || cause.fault == Culprit::Unclear {
            self.lead_with_a_finding(&mut found);
        }
        if self.evidence.shows_a_gpu_fault() {
            found.add(Some("nvidia-smi also reports a fault.".to_owned()));
        }
        found
    }

    /// If a lint finding can explain the failure, adds it to the diagnosis, and makes its help text the first thing to
    /// try.
    fn lead_with_a_finding(&self, found: &mut Diagnosis) {
        let is_symptom = found.cause.is_symptom;
        let mut leads = found.diagnostics.iter().map(|(_, lead)| lead.clone());
        let lead = leads.find(|lead| is_symptom || lead.severity == Severity::Error);
        if found.cause.name == names::NEVER_LEARNS
            && lead.as_ref().is_none_or(|lead| lead.rule != VANISHING_RATE)
        {
            found.add(self.rate_detail());
        }
        let Some(lead) = lead else {
            return;
        };
        let odds = if self.is_sure(&lead) {
            "The likely"
        } else {
            "A possible"
        };
        found.add(Some(format!("{odds} cause: {}.", lead.finding.message)));
        found.fault = if matches!(lead.rule.needs, Some(Extra::Data)) {
            Culprit::Data
        } else {
            Culprit::Model
        };
        let findings = found.diagnostics.iter().map(|(_, one)| &one.finding);
        let mut cures: Vec<_> = findings.filter(|one| !one.help.is_empty()).collect();
        cures.dedup_by_key(|one| &one.help);
        // If a lint finding explains the error and has a help text, that help replaces all of the generic steps to try.
        let replaced = if is_symptom || cures.is_empty() {
            0
        } else {
            found.steps.len()
        };
        found
            .steps
            .splice(..replaced, cures.into_iter().map(Step::curing));
    }

    /// Returns the log lines to quote. For a vague cause, nearby errors are included so that the
    /// user can judge them.
    fn excerpt(&self, cause: &Cause, failure: &Failure) -> Vec<(usize, String)> {
        let mut lines = BTreeMap::new();
        if cause.is_generic || cause.name == names::CRASH {
            let near = self.evidence.failures.all();
            let near = near.filter(|other| other.line.abs_diff(failure.line) <= SAME_REPORT_LINES);
            lines.extend(
                near.take(MOST_QUOTED_ERRORS)
                    .map(|other| (other.line, other.text.clone())),
            );
            let after = failure.after.iter().filter(|(_, text)| !text.is_empty());
            lines.extend(after.take(MOST_QUOTED_AFTER).cloned());
        }
        lines.insert(failure.line, failure.text.clone());
        lines.into_iter().collect()
    }

    /// Returns the steps that the user should try for this cause, except those that the log or the model rules out.
    fn steps(
        &self,
        cause: &Cause,
        converter: Option<&Converter>,
        diagnostics: &[(Arc<Source>, Diagnostic)],
    ) -> Vec<Step> {
        let printed = &self.evidence.printed;
        let lacks_the_net =
            self.linted.reports.is_empty() || printed.has_solver() && !printed.has_net();
        // After a parse error, the net that the log prints is not the file that failed to parse, so that file was not
        // linted.
        let is_checked = !lacks_the_net && !cause.is_parse_error;
        let is_clean = is_checked
            && diagnostics.is_empty()
            && located(&self.linted.reports).all(|(_, found)| found.severity == Severity::Note);
        let (net, start) = (&self.linted.net, self.evidence.start());
        let is_settled = diagnostics.iter().any(|(_, found)| self.is_sure(found));
        let rates = &self.evidence.curves.rate.points;
        let is_rate_tiny = !rates.is_empty() && rates.iter().all(|rate| rate.value < TINY_RATE);
        let has_no_rate = is_rate_tiny
            || cause.name != names::DIVERGED && vanished_rate(&self.evidence.curves).is_some();
        let may_be_fillers = start != Start::Loaded && !is_settled && !has_no_rate;
        let target = converter.and_then(Converter::target);
        let applies = |entry: &&TableStep| {
            let is_for_another = entry
                .runtime
                .as_ref()
                .is_some_and(|title| converter.is_none_or(|own| own.title != *title));
            !is_for_another
                && match entry.kind {
                    StepKind::Advice => true,
                    StepKind::RunCheck => !is_clean,
                    StepKind::LowerBatch => !self.needs_little_memory(),
                    StepKind::ForConverter => converter.is_some(),
                    StepKind::AddFiller => may_be_fillers && !net.is_known(),
                    StepKind::ScaleFiller => {
                        may_be_fillers && (!net.is_known() || net.has_unscaled_filler)
                    }
                    StepKind::LowerRate => !is_settled && !has_no_rate,
                    StepKind::RaiseRate => !is_settled && has_no_rate,
                }
        };
        let worded = |entry: &TableStep| Step {
            plain_text: None,
            text: causes::with_title(&entry.step.text, converter),
            tool: entry
                .step
                .tool
                .filter(|tool| *tool != Tool::Target || target.is_some()),
            target,
        };
        let mut steps: Vec<Step> = cause.steps.iter().filter(applies).map(worded).collect();
        if is_clean && cause.fault == Culprit::Model && cause.steps[0].kind == StepKind::RunCheck {
            steps.push(Step::new(MODEL_IS_CLEAN));
        }
        steps
    }

    /// Adapts the steps of `gpu-out-of-memory` to what is known about the card. It relies on the
    /// first step being "lower the batch size".
    fn adapt_to_the_budget(&self, found: &mut Diagnosis) {
        let mut findings = found.diagnostics.iter().map(|(_, one)| one);
        if let Some(budget) = findings.find(|one| one.rule == GPU_MEMORY_BUDGET) {
            found.steps[0] = Step::curing(&budget.finding);
        } else if self.linted.reports.is_empty() {
            let step = Step::new(
                "For a Caffe model, name its solver or net to learn which batch size fits.",
            );
            found.steps.push(step.with(Tool::Model));
        } else if self.options.card_size().is_none() {
            found
                .steps
                .push(Step::new("Name the card to learn which batch size fits.").with(Tool::Card));
        } else if self.linted.memory.is_some() {
            // The model fits, so other processes are the likelier cause.
            found.steps.rotate_left(1);
        }
    }

    fn detail(&self, cause: &str, failure: &Failure) -> Option<String> {
        match cause {
            names::IN_PLACE_SHAPE_CHANGE => self.shape_change(),
            names::CARD_TAKEN
                if self.evidence.lacked_cublas_at_start
                    || !self.evidence.has_begun() && self.options.reserved.is_none() =>
            {
                Some(
                    "Memory ran out before the model was loaded, so a smaller model cannot help."
                        .to_owned(),
                )
            }
            names::CARD_TAKEN => self.other_processes(),
            names::GPU_NOT_READY if self.evidence.lacked_cublas_at_start => Some(
                "cuBLAS already failed before the net was read, so the model is not the cause."
                    .to_owned(),
            ),
            names::MODEL_SHOULD_FIT => self.memory_detail(),
            names::CONVERTER_LAYER_TYPE => refused_type(&failure.text),
            names::GPU_OUT_OF_MEMORY if failure.stack.contains("::Test") => {
                Some("It happened during a test, so lower the test net's batch size.".to_owned())
            }
            names::GPU_OUT_OF_MEMORY
                if failure.stack.contains("Backward") && failure.has_passed_test =>
            {
                Some(
                    "The test passed, and then a backward pass needed room for gradients: the \
                 training batch is too large."
                        .to_owned(),
                )
            }
            _ => progress(failure),
        }
    }

    fn memory_detail(&self) -> Option<String> {
        let need = bytes(self.linted.memory?);
        Some(match self.options.card_size().and_then(Vram::size) {
            Some(size) => format!("It needs about {need} of the card's {}.", bytes(size)),
            None => format!("It needs about {need}, which even a small card has."),
        })
    }

    fn rate_detail(&self) -> Option<String> {
        let rate = vanished_rate(&self.evidence.curves)?;
        let iteration = grouped(rate.iteration);
        Some(if rate.value == 0.0 {
            format!("The learning rate is 0 from iteration {iteration} on.")
        } else {
            format!(
                "The learning rate is down to {:e} by iteration {iteration}.",
                rate.value
            )
        })
    }

    fn shape_change(&self) -> Option<String> {
        let change = self.evidence.printed.reshaped.as_ref()?;
        Some(format!(
            "Layer {} turns {} into {}.",
            quoted(&change.layer),
            change.from,
            change.to
        ))
    }

    fn other_processes(&self) -> Option<String> {
        let Bytes(held) = self.options.reserved?;
        let evidence = self.evidence;
        let processes: Vec<String> = evidence
            .smi
            .processes
            .iter()
            .filter(|process| {
                Some(process.card) == evidence.card() && !evidence.is_own(process.pid)
            })
            .take(MOST_PROCESSES)
            .map(|process| format!("{} (pid {})", process.name, process.pid))
            .collect();
        if processes.is_empty() {
            Some(format!("They hold {}.", bytes(held)))
        } else {
            Some(format!(
                "They hold {}: {}.",
                bytes(held),
                listed(processes, "and")
            ))
        }
    }
}

impl Diagnosis {
    fn add(&mut self, sentence: Option<String>) {
        if let Some(sentence) = sentence {
            self.message.extend([" ", &sentence]);
        }
    }
}

/// Returns a sentence with the layer type from OpenCV's `Can't create layer "data" of type
/// "WindowData"`.
fn refused_type(text: &str) -> Option<String> {
    let kind = text.split_once(" of type \"")?.1.split('"').next()?;
    Some(format!("Its type is {}.", quoted(kind)))
}

/// Returns a sentence that says how far the run got: the layer being set up, or the iteration.
fn progress(failure: &Failure) -> Option<String> {
    if let Some(layer) = &failure.layer {
        return Some(format!("Caffe was setting up layer {}.", quoted(layer)));
    }
    let iteration = failure.iteration.filter(|iteration| *iteration > 0)?;
    Some(format!(
        "The run had reached iteration {}.",
        grouped(iteration)
    ))
}

//! Words a diagnosis: its message, with the run's own details, and its next steps.

use std::sync::Arc;

use super::causes::{self, Cause, Converter, Culprit, Step, StepKind};
use super::diagnose::{Context, Diagnosis};
use super::evidence::{Failure, Start};
use super::learning::vanished_rate;
use super::names;
use crate::base::finding::Severity;
use crate::base::keyword::Keyword;
use crate::base::source::Source;
use crate::base::wording::{bytes, grouped, listed, quoted};
use crate::lint::rules::Extra;
use crate::lint::{Diagnostic, located};
use crate::project::settings::Bytes;

const MOST_PROCESSES: usize = 5;
/// No net diverges or dies of a rate below this.
const TINY_RATE: f64 = 1e-12;
const MODEL_IS_CLEAN: &str = "caffelint finds no fault in the model, so the cause is a size that comes from the data, or a change in your Caffe. Read the check at the quoted line of its source.";
const NAME_THE_MODEL: &str =
    "For Caffe, add --model SOLVER and --vram SIZE to learn the batch that fits.";

impl Context<'_> {
    pub fn diagnosis(&self, name: &str, failure: &Failure) -> Diagnosis {
        self.detailed(name, failure, self.detail(name, failure))
    }

    /// `detail` follows the cause's message.
    pub fn detailed(&self, name: &str, failure: &Failure, detail: Option<String>) -> Diagnosis {
        let cause = causes::named(name);
        let diagnostics = self.explanations(name, failure);
        let converter = causes::converter_in(&failure.around());
        let mut steps = self.steps(cause, converter, &diagnostics);
        if name == names::GPU_OUT_OF_MEMORY {
            self.adapt_memory_steps(&mut steps, &diagnostics);
        }
        let mut message = vec![cause.message_for(converter)];
        message.extend(detail);
        let mut fault = cause.fault;
        if cause.is_symptom {
            let lead = diagnostics.first().map(|(_, found)| found);
            if name == names::NEVER_LEARNS
                && lead.is_none_or(|lead| lead.rule.name != "vanishing-rate")
            {
                message.extend(self.rate_detail());
            }
            if let Some(lead) = lead {
                let odds = if self.is_sure(lead) {
                    "The likely"
                } else {
                    "A possible"
                };
                message.push(format!("{odds} cause: {}.", lead.finding.message));
                fault = if matches!(lead.rule.needs, Some(Extra::Data)) {
                    Culprit::Data
                } else {
                    Culprit::Model
                };
            }
            let cures = diagnostics.iter().map(|(_, found)| &found.finding.help);
            let mut cures: Vec<_> = cures.filter(|help| !help.is_empty()).collect();
            cures.dedup();
            steps.splice(0..0, cures.into_iter().map(Step::advice));
        }
        if self.evidence.shows_a_gpu_fault() {
            message.push("nvidia-smi reports a fault too.".to_owned());
        }
        Diagnosis {
            cause,
            fault,
            iteration: failure.iteration,
            message: message.join(" "),
            line: failure.line,
            quote: failure.text.clone(),
            steps: steps.into_iter().map(|step| step.text).collect(),
            diagnostics,
        }
    }

    /// The cause's steps, without those that do not apply to this run.
    fn steps(
        &self,
        cause: &Cause,
        converter: Option<&Converter>,
        diagnostics: &[(Arc<Source>, Diagnostic)],
    ) -> Vec<Step> {
        let printed = &self.evidence.printed;
        let lacks_the_net =
            self.linted.reports.is_empty() || printed.has_solver() && !printed.has_net();
        // A file that Caffe could not parse is not the one that it printed.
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
        let adapted = |step: &Step| match step.kind {
            StepKind::RunCheck if is_clean => None,
            StepKind::ForConverter if converter.is_none() => None,
            StepKind::AddFiller if !may_be_fillers || net.is_known() => None,
            StepKind::ScaleFiller
                if !may_be_fillers || net.is_known() && !net.has_unscaled_filler =>
            {
                None
            }
            StepKind::LowerRate if is_settled || has_no_rate => None,
            StepKind::RaiseRate if is_settled || !has_no_rate => None,
            StepKind::CheckTarget => Some(Step {
                kind: step.kind,
                text: step.text.replace("{target}", converter?.target()?.word()),
            }),
            _ => Some(step.clone()),
        };
        let mut steps: Vec<Step> = cause.steps.iter().filter_map(adapted).collect();
        if steps.is_empty() {
            steps.push(Step::advice(MODEL_IS_CLEAN));
        }
        steps
    }

    fn adapt_memory_steps(&self, steps: &mut Vec<Step>, diagnostics: &[(Arc<Source>, Diagnostic)]) {
        let budget = diagnostics
            .iter()
            .find(|(_, found)| found.rule.name == "gpu-memory-budget");
        if let Some((_, budget)) = budget {
            for step in steps
                .iter_mut()
                .filter(|step| step.kind == StepKind::LowerBatch)
            {
                step.text.clone_from(&budget.finding.help);
            }
        } else if self.linted.reports.is_empty() || self.options.card_size().is_none() {
            steps.push(Step::advice(NAME_THE_MODEL));
        } else {
            // The model fits, so other processes are the likelier cause.
            steps.sort_by_key(|step| step.kind == StepKind::LowerBatch);
        }
    }

    fn detail(&self, cause: &str, failure: &Failure) -> Option<String> {
        match cause {
            names::IN_PLACE_SHAPE_CHANGE => self.shape_change(),
            names::CARD_TAKEN => self.other_processes(),
            names::CONVERTER_LAYER_TYPE => refused_type(&failure.text),
            names::GPU_OUT_OF_MEMORY if failure.stack.contains("::Test") => Some(
                "It happened in a test, so the test net's batch size is the one to lower."
                    .to_owned(),
            ),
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
            Some(format!("{} are held.", bytes(held)))
        } else {
            Some(format!(
                "{} are held, by {}.",
                bytes(held),
                listed(processes, "and")
            ))
        }
    }
}

/// From OpenCV's `Can't create layer "data" of type "WindowData"`.
fn refused_type(text: &str) -> Option<String> {
    let kind = text.split_once(" of type \"")?.1.split('"').next()?;
    Some(format!("Its type is {}.", quoted(kind)))
}

/// How far the run had come.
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

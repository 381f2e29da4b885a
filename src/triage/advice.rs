//! Words a diagnosis: its message, with the run's own details, and its next steps.

use std::sync::Arc;

use super::causes::{self, Cause, Converter, Step, StepKind};
use super::diagnose::{Context, Diagnosis};
use super::evidence::Failure;
use super::learning::Stall;
use super::names;
use crate::analysis::targets::Target;
use crate::base::finding::Severity;
use crate::base::keyword::Keyword;
use crate::base::source::Source;
use crate::base::wording::{bytes, grouped, listed, quoted};
use crate::lint::{Diagnostic, located};
use crate::project::settings::Bytes;

const MOST_PROCESSES: usize = 5;
const MODEL_IS_CLEAN: &str = "caffelint finds no fault in the model, so the cause is a size that comes from the data, or a change in your Caffe. Read the check at the quoted line of its source.";
const NAME_THE_MODEL: &str =
    "For Caffe, add --model SOLVER and --vram SIZE to learn the batch that fits.";

impl Context<'_> {
    pub fn diagnosis(&self, name: &str, failure: &Failure) -> Diagnosis {
        let cause = causes::named(name);
        let diagnostics = self.explanations(name, failure);
        let converter = causes::converter_in(&failure.around());
        let mut steps = self.steps(cause, converter.and_then(Converter::target), &diagnostics);
        if name == names::GPU_OUT_OF_MEMORY {
            self.adapt_memory_steps(&mut steps, &diagnostics);
        }
        let mut message = vec![cause.message_for(converter)];
        message.extend(self.detail(name, failure));
        if self.evidence.shows_a_gpu_fault() {
            message.push("nvidia-smi reports a fault too.".to_owned());
        }
        Diagnosis {
            cause,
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
        target: Option<Target>,
        diagnostics: &[(Arc<Source>, Diagnostic)],
    ) -> Vec<Step> {
        let printed = &self.evidence.printed;
        let lacks_the_net = self.reports.is_empty() || printed.has_solver() && !printed.has_net();
        // A file that Caffe could not parse is not the one that it printed.
        let is_checked = !lacks_the_net && !cause.is_parse_error;
        let is_clean = is_checked
            && diagnostics.is_empty()
            && located(self.reports).all(|(_, found)| found.severity == Severity::Note);
        let adapted = |step: &Step| match step.kind {
            StepKind::RunCheck if is_clean => None,
            StepKind::CheckTarget => Some(Step {
                kind: step.kind,
                text: step.text.replace("{target}", target?.word()),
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
        } else if self.reports.is_empty() || self.options.card_size().is_none() {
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
            names::NEVER_LEARNS | names::TESTS_AT_CHANCE => Some(describe(&self.evidence.stall()?)),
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

fn describe(stall: &Stall) -> String {
    match stall {
        Stall::Loss { level, classes } => format!(
            "The loss stays at {level:.3}, which is ln {classes}: that of equal odds for {classes} classes."
        ),
        Stall::Accuracy { level, classes, .. } => {
            format!("The accuracy stays at {level:.3}, which is chance for {classes} classes.")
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

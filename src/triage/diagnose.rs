//! Weighs each failure against its context: the log's shapes, the card's other users, and the lint of the model.

use std::sync::Arc;

use super::causes::{self, Cause};
use super::evidence::{Evidence, Failure};
use crate::finding::Severity;
use crate::lint::{Diagnostic, FileReport, located};
use crate::settings::{Bytes, ModelOptions, Vram};
use crate::source::Source;
use crate::wording::{bytes, grouped, listed, quoted};

const MOST_DIAGNOSTICS: usize = 5;

pub struct Diagnosis {
    pub cause: &'static Cause,
    pub message: String,
    pub line: usize,
    pub quote: String,
    pub steps: Vec<String>,
    /// The lint results that explain it.
    pub diagnostics: Vec<(Arc<Source>, Diagnostic)>,
}

impl Evidence {
    /// Fills in what the user left open and the log shows.
    pub fn complete(&self, options: &mut ModelOptions) {
        let size = self
            .smi
            .cards
            .get(self.card())
            .map(|card| card.size)
            .or(self.device_size);
        options.vram = options
            .vram
            .or(size.filter(|size| *size > 0).map(Vram::Size));
        options.reserved = options.reserved.or(Some(self.held_by_others())
            .filter(|held| *held > 0)
            .map(Bytes));
        // The last hint for a blob holds: the user's, or else the training net's.
        options.shape.splice(
            0..0,
            self.printed
                .source_shapes
                .iter()
                .rev()
                .filter_map(|hint| hint.parse().ok()),
        );
    }

    fn card(&self) -> usize {
        if self.device < self.smi.cards.len() {
            self.device
        } else {
            0
        }
    }

    /// The table may have been taken while the run itself was on the card.
    fn is_own(&self, pid: u64) -> bool {
        self.failures.iter().any(|failure| failure.thread == pid)
    }

    fn held_by_others(&self) -> u64 {
        let own = self
            .smi
            .processes
            .iter()
            .filter(|process| process.card == self.card() && self.is_own(process.pid));
        let used = self.smi.cards.get(self.card()).map_or(0, |card| card.used);
        used.saturating_sub(own.map(|process| process.used).sum())
    }
}

/// What killed the run comes first. `options` have been through [`Evidence::complete`].
pub fn diagnose(
    evidence: &Evidence,
    options: &ModelOptions,
    reports: &[FileReport],
) -> Vec<Diagnosis> {
    let context = Context {
        evidence,
        options,
        reports,
    };
    let mut found: Vec<Diagnosis> = Vec::new();
    for failure in &evidence.failures {
        let cause = context.cause_of(failure);
        let is_repeated =
            found.iter().any(|known| known.cause.name == cause.name) && cause.name != "unknown";
        // Once CUDA has failed, so does every later call, on every thread.
        let is_aftermath = !found.is_empty()
            && ["driver-shutting-down", "crash", "library-failure"].contains(&cause.name);
        if !is_repeated && !is_aftermath {
            found.push(context.diagnosis(cause, failure));
        }
    }
    if let Some(loss) = &evidence.bad_loss {
        let name = if loss.iteration == Some(0) {
            "bad-first-loss"
        } else {
            "diverged"
        };
        found.push(context.diagnosis(causes::named(name), loss));
    }
    if found
        .iter()
        .all(|known| known.cause.name != "detections-overrun")
    {
        found.extend(
            evidence
                .no_detections
                .iter()
                .map(|at| context.diagnosis(causes::named("no-detections"), at)),
        );
    }
    found
}

struct Context<'a> {
    evidence: &'a Evidence,
    options: &'a ModelOptions,
    reports: &'a [FileReport],
}

impl Context<'_> {
    fn cause_of(&self, failure: &Failure) -> &'static Cause {
        let cause = causes::recognise(&failure.text, &failure.stack);
        let explained = |name: &str| self.explanations(causes::named(name), failure);
        let is_reshaped = || {
            self.evidence.printed.reshaped.is_some()
                || !explained("in-place-shape-change").is_empty()
        };
        let is_in_layer_set_up = (failure.layer.is_some() || failure.stack.contains("::Init()"))
            && [
                "_layer.cpp",
                "layer.hpp",
                "blob.",
                "net.cpp",
                "filler.hpp",
                "layer_factory",
            ]
            .iter()
            .any(|file| failure.text.contains(file));
        let follows_no_detections = self
            .evidence
            .no_detections
            .as_ref()
            .is_some_and(|at| at.line <= failure.line);
        causes::named(match cause.name {
            // Failing to open the device comes before the model has taken anything.
            "gpu-out-of-memory" if failure.text.contains("common.cpp") => "card-taken",
            "gpu-out-of-memory" | "cudnn-setup" | "library-failure" if self.is_card_taken() => {
                "card-taken"
            }
            "illegal-access" | "mapping-error" | "crash" if is_reshaped() => {
                "in-place-shape-change"
            }
            "illegal-access" | "mapping-error" | "library-failure" | "unknown"
                if self.evidence.smi.is_broken =>
            {
                "driver-state"
            }
            "crash" if follows_no_detections => "detections-overrun",
            "fork-mismatch"
                if explained("misspelt-name").iter().any(|(_, found)| {
                    found.severity == Severity::Error && found.finding.fix.is_some()
                }) =>
            {
                "misspelt-name"
            }
            "unknown" if is_in_layer_set_up => "layer-setup",
            name => name,
        })
    }

    fn is_card_taken(&self) -> bool {
        matches!((self.options.vram, self.options.reserved), (Some(Vram::Size(size)), Some(Bytes(held))) if held > size / 2)
    }

    fn explanations(&self, cause: &Cause, failure: &Failure) -> Vec<(Arc<Source>, Diagnostic)> {
        let explains = |found: &Diagnostic| {
            cause.explained_by.contains(&found.rule.name) && found.severity > Severity::Note
                || cause.explained_by.contains(&found.rule.category.name())
                    && found.severity == Severity::Error
        };
        let mut found: Vec<_> = located(self.reports)
            .filter(|(_, found)| explains(found))
            .collect();
        let is_at_the_layer =
            |found: &Diagnostic| failure.layer.is_some() && found.finding.layer == failure.layer;
        if found.iter().any(|(_, found)| is_at_the_layer(found)) {
            found.retain(|(_, found)| is_at_the_layer(found));
        }
        found
            .into_iter()
            .take(MOST_DIAGNOSTICS)
            .map(|(source, found)| (source.clone(), found.clone()))
            .collect()
    }

    fn diagnosis(&self, cause: &'static Cause, failure: &Failure) -> Diagnosis {
        let diagnostics = self.explanations(cause, failure);
        let mut steps: Vec<String> = cause.steps.iter().map(|step| (*step).to_owned()).collect();
        if cause.name == "gpu-out-of-memory" {
            match diagnostics
                .iter()
                .find(|(_, found)| found.rule.name == "gpu-memory-budget")
            {
                Some((_, budget)) => steps[0].clone_from(&budget.finding.help),
                None if self.reports.is_empty() || self.options.vram.is_none() => {
                    steps
                        .push("For Caffe, add --model SOLVER and --vram SIZE to learn the batch that fits.".to_owned());
                }
                None => steps.reverse(),
            }
        }
        let mut message = vec![cause.message.to_owned()];
        message.extend(self.detail(cause, failure));
        message.extend(
            self.evidence
                .smi
                .is_broken
                .then(|| "nvidia-smi reports a fault too.".to_owned()),
        );
        Diagnosis {
            cause,
            message: message.join(" "),
            line: failure.line,
            quote: failure.text.clone(),
            steps,
            diagnostics,
        }
    }

    fn detail(&self, cause: &Cause, failure: &Failure) -> Option<String> {
        let evidence = self.evidence;
        match cause.name {
            "in-place-shape-change" => evidence
                .printed
                .reshaped
                .as_ref()
                .map(|change| format!("Layer {} turns {} into {}.", quoted(&change.layer), change.from, change.to)),
            "card-taken" => {
                let others = evidence
                    .smi
                    .processes
                    .iter()
                    .filter(|process| process.card == evidence.card() && !evidence.is_own(process.pid));
                let names: Vec<String> =
                    others.take(5).map(|process| format!("{} (pid {})", process.name, process.pid)).collect();
                let holders = if names.is_empty() { String::new() } else { format!(", by {}", listed(names, "and")) };
                self.options.reserved.map(|Bytes(held)| format!("{} are held{holders}.", bytes(held)))
            }
            "gpu-out-of-memory" if failure.stack.contains("::Test") => {
                Some("It happened in a test, so the test net's batch size is the one to lower.".to_owned())
            }
            "gpu-out-of-memory" if failure.stack.contains("Backward") && failure.has_passed_test => Some(
                "The test passed, and then a backward pass needed room for gradients: the training batch is too large."
                    .to_owned(),
            ),
            _ => match (&failure.layer, failure.iteration) {
                (Some(layer), _) => Some(format!("Caffe was setting up layer {}.", quoted(layer))),
                (None, Some(iteration @ 1..)) => Some(format!("The run had reached iteration {}.", grouped(iteration))),
                _ => None,
            },
        }
    }
}

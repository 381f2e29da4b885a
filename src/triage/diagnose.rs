//! Weighs each failure against its context: the log's shapes, the card's other users, and the lint of the model.

use std::sync::Arc;

use super::causes::{self, Cause, Check, Converter, Detector, Gpu, Process};
use super::evidence::{Evidence, Failure};
use super::learning::Stall;
use super::refine;
use crate::analysis::memory::{Card, fastest_first};
use crate::analysis::targets::Target;
use crate::base::finding::Severity;
use crate::base::keyword::Keyword;
use crate::base::source::Source;
use crate::base::wording::{bytes, grouped, listed, quoted};
use crate::lint::{Diagnostic, FileReport, located};
use crate::project::settings::{Bytes, ModelOptions, Vram};

const MOST_DIAGNOSTICS: usize = 5;
const MOST_HOLDERS: usize = 5;
/// A line that says nothing, this near to one that does, is part of the same failure.
const SAME_FAILURE_LINES: usize = 12;
/// Once CUDA has failed, so does every later call, on every thread.
const AFTERMATH: [Cause; 3] = [
    Cause::Gpu(Gpu::DriverShuttingDown),
    Cause::Gpu(Gpu::LibraryFailure),
    Cause::Process(Process::Crash),
];

pub struct Diagnosis {
    pub cause: Cause,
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
        let row = self.card().map(|place| &self.smi.cards[place]);
        let size = row.map(|card| card.size).or(self.device_size);
        let name = self.device_name.as_ref().or(row.map(|card| &card.name));
        options.gpu = options.gpu.or(name.and_then(|name| Card::named(name)));
        options.vram = options
            .vram
            .or(size.filter(|size| *size > 0).map(Vram::Size));
        if options.target.is_empty() {
            options.target.extend(self.targets().next());
        }
        let held = self.held_by_others();
        if options.reserved.is_none() && held > 0 {
            options.reserved = Some(Bytes(held));
        }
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

    /// The converters that failed, for which the model is then checked.
    fn targets(&self) -> impl Iterator<Item = Target> {
        self.failures
            .iter()
            .filter_map(|failure| causes::converter_in(&failure.around())?.target)
    }

    fn stall(&self) -> Option<Stall> {
        self.learning.stall(self.printed.classes())
    }

    /// The table's row for the card that the run used, if that is clear.
    fn card(&self) -> Option<usize> {
        let cards = &self.smi.cards;
        if let Some(own) = self
            .smi
            .processes
            .iter()
            .find(|process| self.is_own(process.pid) && process.card < cards.len())
        {
            return Some(own.card);
        }
        let may_be_it = |&place: &usize| {
            self.device_name
                .as_ref()
                .is_none_or(|name| cards[place].may_be(name))
        };
        let candidates: Vec<usize> = (0..cards.len()).filter(may_be_it).collect();
        if let [only] = candidates[..] {
            return Some(only);
        }
        let names: Vec<&str> = cards.iter().map(|card| card.name.as_str()).collect();
        fastest_first(&names, self.device).filter(may_be_it)
    }

    /// A fan that cannot be read on another card says nothing of this run.
    fn shows_a_sick_card(&self) -> bool {
        self.smi.is_broken
            || self
                .card()
                .is_some_and(|place| self.smi.cards[place].has_fan_error)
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
            .filter(|process| Some(process.card) == self.card() && self.is_own(process.pid));
        let used = self.card().map_or(0, |place| self.smi.cards[place].used);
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
    let causes: Vec<(Cause, &Failure)> = evidence
        .failures
        .iter()
        .map(|failure| (context.cause_of(failure), failure))
        .collect();
    for &(cause, failure) in &causes {
        let is_told_nearby = |&(other, near): &(Cause, &Failure)| {
            !is_vague(other)
                && !AFTERMATH.contains(&other)
                && near.line.abs_diff(failure.line) <= SAME_FAILURE_LINES
        };
        if is_vague(cause) && causes.iter().any(is_told_nearby) {
            continue;
        }
        let is_repeated = cause != Cause::Process(Process::Unknown) && has_cause(&found, cause);
        let is_aftermath = !found.is_empty() && AFTERMATH.contains(&cause);
        if !is_repeated && !is_aftermath {
            found.push(context.diagnosis(cause, failure));
        }
    }
    if let (Some(_), Some(warning)) = (&evidence.bad_loss, &evidence.bad_box) {
        found.push(context.diagnosis(Cause::Detector(Detector::BadBox), warning));
    } else if let Some(loss) = &evidence.bad_loss {
        let cause = if loss.iteration == Some(0) {
            Process::BadFirstLoss
        } else {
            Process::Diverged
        };
        found.push(context.diagnosis(Cause::Process(cause), loss));
    } else if let (Some(stall), Some(loss)) = (evidence.stall(), &evidence.last_loss) {
        let cause = match stall {
            Stall::Accuracy {
                has_loss_fallen: true,
                ..
            } => Process::TestsAtChance,
            _ => Process::NeverLearns,
        };
        found.push(context.diagnosis(Cause::Process(cause), loss));
    }
    if let Some(warning) = &evidence.no_detections
        && !has_cause(&found, Cause::Process(Process::DetectionsOverrun))
    {
        found.push(context.diagnosis(Cause::Process(Process::NoDetections), warning));
    }
    found
}

fn is_vague(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::Process(Process::Unknown) | Cause::Converter(Converter::Failed)
    )
}

fn has_cause(found: &[Diagnosis], cause: Cause) -> bool {
    found.iter().any(|known| known.cause == cause)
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

struct Context<'a> {
    evidence: &'a Evidence,
    options: &'a ModelOptions,
    reports: &'a [FileReport],
}

impl Context<'_> {
    fn cause_of(&self, failure: &Failure) -> Cause {
        match refine::cause_of(failure) {
            // Failing to open the device comes before the model has taken anything.
            Cause::Gpu(Gpu::OutOfMemory) if failure.text.contains("common.cpp") => {
                Cause::Gpu(Gpu::CardTaken)
            }
            Cause::Gpu(Gpu::OutOfMemory | Gpu::CudnnSetup | Gpu::LibraryFailure)
                if self.is_card_taken() =>
            {
                Cause::Gpu(Gpu::CardTaken)
            }
            Cause::Gpu(Gpu::IllegalAccess | Gpu::MappingError) | Cause::Process(Process::Crash)
                if self.is_reshaped(failure) =>
            {
                Cause::Gpu(Gpu::InPlaceShapeChange)
            }
            Cause::Gpu(Gpu::IllegalAccess | Gpu::MappingError | Gpu::LibraryFailure)
            | Cause::Process(Process::Unknown)
                if self.evidence.shows_a_sick_card() =>
            {
                Cause::Gpu(Gpu::DriverState)
            }
            Cause::Process(Process::Crash) if self.follows_no_detections(failure) => {
                Cause::Process(Process::DetectionsOverrun)
            }
            Cause::Check(Check::ForkMismatch) if self.is_misspelt(failure) => {
                Cause::Check(Check::MisspeltName)
            }

            cause => cause,
        }
    }

    fn is_reshaped(&self, failure: &Failure) -> bool {
        self.evidence.printed.reshaped.is_some()
            || !self
                .explanations(Cause::Gpu(Gpu::InPlaceShapeChange), failure)
                .is_empty()
    }

    fn is_misspelt(&self, failure: &Failure) -> bool {
        self.explanations(Cause::Check(Check::MisspeltName), failure)
            .iter()
            .any(|(_, found)| found.severity == Severity::Error && found.finding.fix.is_some())
    }

    fn follows_no_detections(&self, failure: &Failure) -> bool {
        let warning = self.evidence.no_detections.as_ref();
        warning.is_some_and(|warning| warning.line <= failure.line)
    }

    fn is_card_taken(&self) -> bool {
        match (
            self.options.card_size().and_then(Vram::size),
            self.options.reserved,
        ) {
            (Some(size), Some(Bytes(held))) => held > size / 2,
            _ => false,
        }
    }

    fn explanations(&self, cause: Cause, failure: &Failure) -> Vec<(Arc<Source>, Diagnostic)> {
        let names = cause.entry().explained_by;
        let explains = |found: &Diagnostic| {
            // Weights that start at 0 are only a note, since others may be loaded. The log shows whether they were.
            let is_confirmed =
                found.rule.name == "zero-weights" && !self.evidence.has_loaded_weights;
            names.contains(&found.rule.name) && (found.severity > Severity::Note || is_confirmed)
                || names.contains(&found.rule.category.name()) && found.severity == Severity::Error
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

    fn diagnosis(&self, cause: Cause, failure: &Failure) -> Diagnosis {
        let diagnostics = self.explanations(cause, failure);
        let converter = causes::converter_in(&failure.around());
        let mut steps = self.steps(
            cause,
            converter.and_then(|converter| converter.target),
            &diagnostics,
        );
        if cause == Cause::Gpu(Gpu::OutOfMemory) {
            self.tailor_memory_steps(&mut steps, &diagnostics);
        }
        let mut message = vec![cause.entry().message.replace(
            "{converter}",
            converter.map_or("The converter", |converter| converter.title),
        )];
        message.extend(self.detail(cause, failure));
        if self.evidence.shows_a_sick_card() {
            message.push("nvidia-smi reports a fault too.".to_owned());
        }
        Diagnosis {
            cause,
            message: message.join(" "),
            line: failure.line,
            quote: failure.text.clone(),
            steps,
            diagnostics,
        }
    }

    /// Without those that would lead nowhere.
    fn steps(
        &self,
        cause: Cause,
        target: Option<Target>,
        diagnostics: &[(Arc<Source>, Diagnostic)],
    ) -> Vec<String> {
        // A file that Caffe could not parse is not the one that it printed.
        let is_about_parsing = matches!(
            cause,
            Cause::Check(Check::Syntax | Check::PastedCharacter | Check::ForkMismatch)
        );
        let printed = &self.evidence.printed;
        let lacks_the_net = self.reports.is_empty() || printed.has_solver() && !printed.has_net();
        let is_checked = !lacks_the_net && !is_about_parsing;
        let is_clean =
            is_checked && located(self.reports).all(|(_, found)| found.severity == Severity::Note);
        let mut steps = Vec::new();
        for step in cause.entry().steps {
            if step.starts_with("Run `caffelint check") && is_clean && diagnostics.is_empty() {
                continue;
            }
            match target {
                Some(target) => steps.push(step.replace("{target}", target.word())),
                None if step.contains("{target}") => {}
                None => steps.push((*step).to_owned()),
            }
        }
        if steps.is_empty() {
            steps.push("caffelint finds no fault in the model, so the cause is a size that comes from the data, or a change in your Caffe. Read the check at the quoted line of its source.".to_owned());
        }
        steps
    }

    fn tailor_memory_steps(
        &self,
        steps: &mut Vec<String>,
        diagnostics: &[(Arc<Source>, Diagnostic)],
    ) {
        let budget = diagnostics
            .iter()
            .find(|(_, found)| found.rule.name == "gpu-memory-budget");
        if let Some((_, budget)) = budget {
            steps[0].clone_from(&budget.finding.help);
        } else if self.reports.is_empty() || self.options.card_size().is_none() {
            let step =
                "For Caffe, add --model SOLVER and --vram SIZE to learn the batch that fits.";
            steps.push(step.to_owned());
        } else {
            // The model fits, so other processes are the first suspects.
            steps.reverse();
        }
    }

    fn detail(&self, cause: Cause, failure: &Failure) -> Option<String> {
        match cause {
            Cause::Gpu(Gpu::InPlaceShapeChange) => self.shape_change(),
            Cause::Gpu(Gpu::CardTaken) => self.holders(),
            Cause::Process(Process::NeverLearns | Process::TestsAtChance) => {
                Some(describe(&self.evidence.stall()?))
            }
            Cause::Converter(Converter::LayerType) => refused_type(&failure.text),
            Cause::Gpu(Gpu::OutOfMemory) if failure.stack.contains("::Test") => Some(
                "It happened in a test, so the test net's batch size is the one to lower."
                    .to_owned(),
            ),
            Cause::Gpu(Gpu::OutOfMemory)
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

    fn holders(&self) -> Option<String> {
        let Bytes(held) = self.options.reserved?;
        let evidence = self.evidence;
        let names: Vec<String> = evidence
            .smi
            .processes
            .iter()
            .filter(|process| {
                Some(process.card) == evidence.card() && !evidence.is_own(process.pid)
            })
            .take(MOST_HOLDERS)
            .map(|process| format!("{} (pid {})", process.name, process.pid))
            .collect();
        if names.is_empty() {
            Some(format!("{} are held.", bytes(held)))
        } else {
            Some(format!(
                "{} are held, by {}.",
                bytes(held),
                listed(names, "and")
            ))
        }
    }
}

//! Weighs each failure against its context: the log's shapes, the card's other users, and the lint of the model.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::causes::{self, Cause};
use super::evidence::{Evidence, Failure};
use super::learning::Stall;
use super::{names, refine};
use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::lint::{Diagnostic, FileReport, located};
use crate::project::settings::{Bytes, ModelOptions, Vram};

const MOST_DIAGNOSTICS: usize = 5;
/// A generic error this near to a specific one is part of the same failure.
const SAME_FAILURE_LINES: usize = 12;

pub struct Diagnosis {
    pub cause: &'static Cause,
    pub message: String,
    pub line: usize,
    pub quote: String,
    pub steps: Vec<String>,
    /// The lint results that explain it.
    pub diagnostics: Vec<(Arc<Source>, Diagnostic)>,
}

/// The failure that ended the run comes first. `options` have been through [`Evidence::complete`].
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
    let failures: Vec<(&Cause, &Failure)> = evidence
        .failures
        .iter()
        .map(|failure| (causes::named(context.cause_of(failure)), failure))
        .collect();
    for &(cause, failure) in &failures {
        let is_specific_and_near = |&(other, near): &(&Cause, &Failure)| {
            !other.is_generic
                && !other.is_follow_on
                && near.line.abs_diff(failure.line) <= SAME_FAILURE_LINES
        };
        if cause.is_generic && failures.iter().any(is_specific_and_near) {
            continue;
        }
        let is_repeated = cause.name != names::UNKNOWN && has_cause(&found, &cause.name);
        let is_follow_on = !found.is_empty() && cause.is_follow_on;
        if !is_repeated && !is_follow_on {
            found.push(context.diagnosis(&cause.name, failure));
        }
    }
    if let (Some(_), Some(warning)) = (&evidence.bad_loss, &evidence.bad_box) {
        found.push(context.diagnosis(names::BAD_BOX, warning));
    } else if let Some(loss) = &evidence.bad_loss {
        let cause = if loss.iteration == Some(0) {
            names::BAD_FIRST_LOSS
        } else {
            names::DIVERGED
        };
        found.push(context.diagnosis(cause, loss));
    } else if let (Some(stall), Some(loss)) = (evidence.stall(), &evidence.last_loss) {
        let cause = match stall {
            Stall::Accuracy {
                has_loss_fallen: true,
                ..
            } => names::TESTS_AT_CHANCE,
            _ => names::NEVER_LEARNS,
        };
        found.push(context.diagnosis(cause, loss));
    }
    if let Some(warning) = &evidence.no_detections
        && !has_cause(&found, names::DETECTIONS_OVERRUN)
    {
        found.push(context.diagnosis(names::NO_DETECTIONS, warning));
    }
    found
}

fn has_cause(found: &[Diagnosis], name: &str) -> bool {
    found.iter().any(|known| known.cause.name == name)
}

pub(super) struct Context<'a> {
    pub evidence: &'a Evidence,
    pub options: &'a ModelOptions,
    pub reports: &'a [FileReport],
}

impl Context<'_> {
    fn cause_of(&self, failure: &Failure) -> &'static str {
        match refine::cause_of(failure) {
            // Failing to open the device comes before the model has taken anything.
            names::GPU_OUT_OF_MEMORY if failure.text.contains("common.cpp") => names::CARD_TAKEN,
            names::GPU_OUT_OF_MEMORY | names::CUDNN_SETUP | names::LIBRARY_FAILURE
                if self.is_card_taken() =>
            {
                names::CARD_TAKEN
            }
            names::ILLEGAL_ACCESS | names::MAPPING_ERROR | names::CRASH
                if self.is_reshaped(failure) =>
            {
                names::IN_PLACE_SHAPE_CHANGE
            }
            names::ILLEGAL_ACCESS
            | names::MAPPING_ERROR
            | names::LIBRARY_FAILURE
            | names::UNKNOWN
                if self.evidence.shows_a_gpu_fault() =>
            {
                names::DRIVER_STATE
            }
            names::CRASH if self.follows_no_detections(failure) => names::DETECTIONS_OVERRUN,
            names::FORK_MISMATCH if self.is_misspelt(failure) => names::MISSPELT_NAME,
            cause => cause,
        }
    }

    fn is_reshaped(&self, failure: &Failure) -> bool {
        self.evidence.printed.reshaped.is_some()
            || !self
                .explanations(names::IN_PLACE_SHAPE_CHANGE, failure)
                .is_empty()
    }

    fn is_misspelt(&self, failure: &Failure) -> bool {
        self.explanations(names::MISSPELT_NAME, failure)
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

    /// The lint findings that explain a failure, one for each subject.
    pub fn explanations(&self, cause: &str, failure: &Failure) -> Vec<(Arc<Source>, Diagnostic)> {
        let selectors = &causes::named(cause).explained_by;
        let is_listed = |name: &str| selectors.iter().any(|selector| selector == name);
        let explains = |found: &Diagnostic| {
            // Weights that start at 0 are only a note, since others may be loaded. The log shows whether they were.
            let is_confirmed =
                found.rule.name == "zero-weights" && !self.evidence.has_loaded_weights;
            is_listed(found.rule.name)
                && (found.severity > Severity::Note || found.finding.need.is_some() || is_confirmed)
                || is_listed(found.rule.category.name()) && found.severity == Severity::Error
        };
        let mut found: Vec<_> = located(self.reports)
            .filter(|(_, found)| explains(found))
            .collect();
        let is_at_the_layer =
            |found: &Diagnostic| failure.layer.is_some() && found.finding.layer == failure.layer;
        if found.iter().any(|(_, found)| is_at_the_layer(found)) {
            found.retain(|(_, found)| is_at_the_layer(found));
        }
        let mut subjects = FxHashSet::default();
        found.retain(|&(source, found)| {
            let Some(subject) = &found.finding.subject else {
                return true;
            };
            let file = (!found.finding.is_once_a_run).then_some(Arc::as_ptr(source));
            subjects.insert((file, found.rule.name, found.severity as u8, subject))
        });
        found
            .into_iter()
            .take(MOST_DIAGNOSTICS)
            .map(|(source, found)| (source.clone(), found.clone()))
            .collect()
    }
}

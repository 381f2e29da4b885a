//! Weighs each failure against its context: the log's shapes, the card's other users, and the lint of the model.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::causes::{self, Cause, Culprit};
use super::evidence::{Evidence, Failure, Start};
use super::learning::vanished_rate;
use super::linted::Linted;
use super::{names, refine};
use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::lint::rules::Category;
use crate::lint::{Diagnostic, located};
use crate::project::settings::{Bytes, ModelOptions, Vram};

const MOST_DIAGNOSTICS: usize = 5;
/// A generic error this near to a specific one is part of the same failure.
const SAME_FAILURE_LINES: usize = 12;

pub struct Diagnosis {
    pub cause: &'static Cause,
    /// The cause's own, unless a finding settles an unclear one.
    pub fault: Culprit,
    pub message: String,
    /// Where training failed, or began to stall.
    pub iteration: Option<u64>,
    pub line: usize,
    pub quote: String,
    pub steps: Vec<String>,
    /// The lint results that explain it.
    pub diagnostics: Vec<(Arc<Source>, Diagnostic)>,
}

/// The failure that ended the run comes first. `options` have been through [`Evidence::complete`].
pub fn diagnose(evidence: &Evidence, options: &ModelOptions, linted: &Linted) -> Vec<Diagnosis> {
    let context = Context {
        evidence,
        options,
        linted,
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
    found.extend(context.training_symptom());
    if let Some(warning) = &evidence.no_detections
        && !has_cause(&found, names::DETECTIONS_OVERRUN)
    {
        found.push(context.diagnosis(names::NO_DETECTIONS, warning));
    }
    if found.is_empty() {
        found.extend(context.quiet_symptom());
    }
    found
}

fn has_cause(found: &[Diagnosis], name: &str) -> bool {
    found.iter().any(|known| known.cause.name == name)
}

pub(super) struct Context<'a> {
    pub evidence: &'a Evidence,
    pub options: &'a ModelOptions,
    pub linted: &'a Linted,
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
            // A whole iteration has run, with the same settings.
            names::DIVISION_BY_ZERO if !self.evidence.curves.rate.points.is_empty() => {
                names::EMPTY_BATCH
            }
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

    /// Whether a finding of `explanations` rests on no guess. Rules of `learning` warn by themselves when they are sure.
    pub fn is_sure(&self, found: &Diagnostic) -> bool {
        found.severity > Severity::Note
            || found.rule.category != Category::Learning && self.evidence.start() == Start::Scratch
    }

    /// Whether the log leaves room for a finding to be the cause of a bad loss or accuracy.
    fn may_cause(&self, symptom: &str, found: &Diagnostic) -> bool {
        let curves = &self.evidence.curves;
        let is_of_training = symptom != names::TESTS_AT_CHANCE;
        let has_learned = is_of_training && self.learning().has_learned();
        let fits_the_log = match found.rule.name {
            "lr-schedule" | "vanishing-rate" => {
                curves.rate.points.is_empty() || vanished_rate(curves).is_some()
            }
            // Its warning is about the test net, and its note about the training net.
            "batch-norm-mode" if is_of_training => found.severity == Severity::Note && !has_learned,
            // What is wrong from the first iteration on does not end a run that was going well.
            _ if found.rule.category == Category::Learning => {
                symptom != names::DIVERGED || !has_learned
            }
            _ => true,
        };
        // These are only notes since weights may be loaded, and the log shows whether they were.
        let is_about_fresh_weights = found.rule.category == Category::Learning
            || ["zero-weights", "batch-norm-mode"].contains(&found.rule.name);
        let is_confirmed = is_about_fresh_weights && self.evidence.start() != Start::Loaded;
        fits_the_log && (found.severity > Severity::Note || is_confirmed)
    }

    /// The lint findings that explain a failure, one for each subject.
    pub fn explanations(&self, cause: &str, failure: &Failure) -> Vec<(Arc<Source>, Diagnostic)> {
        let entry = causes::named(cause);
        let selectors = &entry.explained_by;
        let is_listed = |name: &str| selectors.iter().any(|selector| selector == name);
        let explains = |found: &Diagnostic| {
            if entry.is_symptom {
                return (is_listed(found.rule.name) || is_listed(found.rule.category.name()))
                    && !entry
                        .not_explained_by
                        .iter()
                        .any(|name| name == found.rule.name)
                    && self.may_cause(cause, found);
            }
            is_listed(found.rule.name)
                && (found.severity > Severity::Note || found.finding.need.is_some())
                || is_listed(found.rule.category.name()) && found.severity == Severity::Error
        };
        let mut found: Vec<_> = located(&self.linted.reports)
            .filter(|(_, found)| explains(found))
            .collect();
        let is_at_the_layer =
            |found: &Diagnostic| failure.layer.is_some() && found.finding.layer == failure.layer;
        if found.iter().any(|(_, found)| is_at_the_layer(found)) {
            found.retain(|(_, found)| is_at_the_layer(found));
        }
        if entry.is_symptom {
            // The table lists the surest explanation first.
            found.sort_by_key(|(_, found)| {
                let place = |name: &str| selectors.iter().position(|selector| selector == name);
                (
                    !self.is_sure(found),
                    place(found.rule.name).or(place(found.rule.category.name())),
                )
            });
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

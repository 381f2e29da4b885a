//! Decides the cause of each failure. It uses the shapes in the log, the other processes on the
//! GPU, and the model's lint findings.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::causes::{self, Cause, Culprit};
use super::evidence::{Evidence, Start};
use super::failures::{Failure, SAME_REPORT_LINES};
use super::learning::vanished_rate;
use super::linted::Linted;
use super::named_file::NamedFiles;
use super::refine::{self, Reading};
use super::steps::Step;
use super::{has_any, names};
use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::lint::rules::{self, Category};
use crate::lint::{Diagnostic, located};
use crate::project::settings::{Bytes, ModelOptions, Vram};

pub(super) const MOST_DIAGNOSTICS: usize = 5;
/// A generic error within this many lines of a specific error is part of the same failure.
const SAME_FAILURE_LINES: usize = 12;
/// The memory of the smallest cards that people run Caffe on.
const SMALLEST_CARD: u64 = 2 << 30;

pub struct Diagnosis {
    pub cause: &'static Cause,
    /// The part of the user's setup that caused the failure. It comes from the table of causes, or from a lint finding
    /// if the table leaves it open.
    pub fault: Culprit,
    pub message: String,
    /// The iteration at which training failed or began to stall.
    pub iteration: Option<u64>,
    pub line: usize,
    pub quote: String,
    /// The log lines to show, with their numbers. If the cause is unknown, nearby error lines are included too.
    pub excerpt: Vec<(usize, String)>,
    pub steps: Vec<Step>,
    /// The lint findings that explain the failure. If the cause is unknown, these are the model's
    /// most severe findings.
    pub diagnostics: Vec<(Arc<Source>, Diagnostic)>,
}

impl Diagnosis {
    /// Returns the heading for the list of advice. If it is unclear what caused the failure, the list has possible
    /// causes instead of fixes.
    pub fn heading_of_steps(&self) -> &'static str {
        if self.fault == Culprit::Unclear && !self.is_unknown() {
            "Possible causes, the most common first:"
        } else {
            "What to try:"
        }
    }

    pub fn is_unknown(&self) -> bool {
        self.cause.name == names::UNKNOWN
    }
}

fn has_cause(found: &[Diagnosis], name: &str) -> bool {
    found.iter().any(|known| known.cause.name == name)
}

fn is_specific(reading: &Reading) -> bool {
    let cause = causes::named(reading.cause);
    !cause.is_generic && !cause.is_follow_on
}

pub(super) struct Context<'a> {
    pub evidence: &'a Evidence,
    pub options: &'a ModelOptions,
    pub linted: &'a Linted,
    pub here: &'a NamedFiles<'a>,
}

impl Context<'_> {
    /// Returns the diagnoses. The failure that ended the run comes first.
    pub fn diagnose(&self) -> Vec<Diagnosis> {
        let mut found: Vec<Diagnosis> = Vec::new();
        let failures = self.failures();
        for (reading, failure) in &failures {
            let cause = causes::named(reading.cause);
            let is_near = |line: usize| line.abs_diff(failure.line) <= SAME_FAILURE_LINES;
            let says_more = |(other, near): &(Reading, &Failure)| {
                is_near(near.line)
                    && (is_specific(other)
                        || cause.name == names::UNKNOWN
                            && other.cause != names::UNKNOWN
                            && other.cause != names::CRASH)
            };
            if cause.is_generic && failures.iter().any(says_more) {
                continue;
            }
            let is_repeated = found.iter().any(|known| {
                known.cause.name == cause.name && (!known.is_unknown() || is_near(known.line))
            });
            let is_follow_on = !found.is_empty() && cause.is_follow_on;
            if !is_repeated && !is_follow_on {
                found.push(match &reading.detail {
                    Some(_) => self.detailed(reading.cause, failure, reading.detail.clone()),
                    None => self.diagnosis(reading.cause, failure),
                });
            }
        }
        found.extend(self.training_symptom());
        if let Some(warning) = &self.evidence.no_detections
            && !has_cause(&found, names::DETECTIONS_OVERRUN)
        {
            found.push(self.diagnosis(names::NO_DETECTIONS, warning));
        }
        if found.is_empty() {
            found.extend(self.quiet_symptom());
        }
        found
    }

    /// Returns the log lines that are definitely failures. If none of them has a specific cause, the most informative
    /// line that only looks like an error can be added.
    fn failures(&self) -> Vec<(Reading, &Failure)> {
        let all = &self.evidence.failures;
        let read = |failure| (self.reading_of(failure), failure);
        let mut failures: Vec<(Reading, &Failure)> = all.certain.iter().map(read).collect();
        if failures.iter().any(|(reading, _)| is_specific(reading)) {
            return failures;
        }
        let is_near = |suspect: &&Failure| {
            all.certain.is_empty()
                || all
                    .certain
                    .iter()
                    .any(|failure| failure.line.abs_diff(suspect.line) <= SAME_REPORT_LINES)
        };
        let best = all
            .suspected
            .iter()
            .filter(is_near)
            .map(read)
            .min_by_key(|(reading, _)| (!is_specific(reading), reading.cause == names::UNKNOWN));
        match best {
            Some(best) if failures.is_empty() => failures.push(best),
            Some(best) if is_specific(&best.0) => {
                failures.retain(|(reading, _)| !causes::named(reading.cause).is_generic);
                failures.insert(0, best);
            }
            // An error message just before a crash is more informative than the crash itself.
            Some(best)
                if failures[0].0.cause == names::CRASH
                    && (1..=2).contains(&failures[0].1.line.saturating_sub(best.1.line)) =>
            {
                failures.insert(0, best)
            }
            _ => {}
        }
        failures
    }

    fn reading_of(&self, failure: &Failure) -> Reading {
        let reading = refine::read(failure, self.here);
        match self.in_context(reading.cause, failure) {
            cause if cause == reading.cause => reading,
            cause => Reading::of(cause),
        }
    }

    /// Replaces the cause that was guessed from the error line alone, if the rest of the log or the model points to a
    /// better one.
    fn in_context(&self, cause: &'static str, failure: &Failure) -> &'static str {
        let evidence = self.evidence;
        let may_be_overrun = causes::named(cause)
            .explained_by
            .iter()
            .any(|rule| rule == "in-place-shape-change");
        match cause {
            names::GPU_OUT_OF_MEMORY if self.is_before_any_net(failure) => names::CARD_TAKEN,
            names::GPU_OUT_OF_MEMORY
            | names::CUDNN_SETUP
            | names::LIBRARY_FAILURE
            | names::GPU_NOT_READY
                if self.is_card_taken() =>
            {
                names::CARD_TAKEN
            }
            names::CUDNN_SETUP | names::LIBRARY_FAILURE if evidence.lacked_cublas_at_start => {
                names::GPU_NOT_READY
            }
            names::GPU_OUT_OF_MEMORY if self.needs_little_memory() => names::MODEL_SHOULD_FIT,
            names::CUDNN_SETUP if self.is_depthwise(failure) => names::DEPTHWISE_HANDLES,
            _ if may_be_overrun && self.is_reshaped(failure) => names::IN_PLACE_SHAPE_CHANGE,
            names::ILLEGAL_ACCESS
            | names::MAPPING_ERROR
            | names::LIBRARY_FAILURE
            | names::LAUNCH_FAILURE
            | names::UNKNOWN
                if evidence.shows_a_gpu_fault() =>
            {
                names::DRIVER_STATE
            }
            names::CRASH if self.follows_no_detections(failure) => names::DETECTIONS_OVERRUN,
            // A whole iteration has already run, so the division by zero comes from the data and not from a setting.
            names::DIVISION_BY_ZERO if !evidence.curves.rate.points.is_empty() => {
                names::EMPTY_BATCH
            }
            names::FORK_MISMATCH if self.is_misspelt(failure) => names::MISSPELT_NAME,
            // If most of the log has Unix line endings, a carriage return at the end of this line
            // belongs to the path.
            names::MISSING_FILE if failure.ends_in_return && evidence.surplus_of_feeds >= 0 => {
                names::CARRIAGE_RETURN
            }
            cause => cause,
        }
    }

    /// Returns true if the failure came before the model allocated any memory, while Caffe opened
    /// the device or created the solver's timer.
    fn is_before_any_net(&self, failure: &Failure) -> bool {
        let evidence = self.evidence;
        let shows_the_start =
            evidence.device_name.is_some() && failure.text.contains("benchmark.cpp");
        evidence.lacked_cublas_at_start
            || !evidence.has_begun() && (shows_the_start || failure.stack.contains("Timer::Init"))
            || failure.text.contains("common.cpp")
    }

    /// Returns true if the model needs at most half of the card's memory.
    pub fn needs_little_memory(&self) -> bool {
        let printed = &self.evidence.printed;
        if self.linted.is_printed && (printed.may_be_partial || printed.is_cut_short) {
            return false;
        }
        let size = self.options.card_size().and_then(Vram::size);
        self.linted
            .memory
            .is_some_and(|need| need <= size.unwrap_or(SMALLEST_CARD) / 2)
    }

    /// Returns true if a depthwise convolution explains the failure. If the net is unknown, this is
    /// guessed from the layer's name.
    fn is_depthwise(&self, failure: &Failure) -> bool {
        if self.linted.net.is_known() {
            return !self
                .explanations(names::DEPTHWISE_HANDLES, failure)
                .is_empty();
        }
        let name = failure.layer.as_deref().unwrap_or("").to_ascii_lowercase();
        has_any(&name, &["/dw", "_dw", "depthwise"])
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

    /// Returns true if a lint finding is reliable enough to be named as the cause. Errors and warnings always are. A
    /// note is reliable only if training started from scratch and its rule is not in the `learning` category.
    pub fn is_sure(&self, found: &Diagnostic) -> bool {
        found.severity > Severity::Note
            || found.rule.category != Category::Learning && self.evidence.start() == Start::Scratch
    }

    /// Returns true if this finding could explain the bad loss or accuracy that the log shows.
    fn may_cause(&self, symptom: &str, found: &Diagnostic) -> bool {
        let curves = &self.evidence.curves;
        let is_of_training = symptom != names::TESTS_AT_CHANCE;
        let has_learned = is_of_training && self.learning().has_learned();
        let fits_the_log = match found.rule {
            rule if rule == rules::LR_SCHEDULE || rule == rules::VANISHING_RATE => {
                curves.rate.points.is_empty() || vanished_rate(curves).is_some()
            }
            // For a problem in training, accept only this rule's notes. Its warnings are about the test net.
            rule if rule == rules::BATCH_NORM_MODE && is_of_training => {
                found.severity == Severity::Note && !has_learned
            }
            // These rules find mistakes that stop learning from the first iteration. They cannot explain a loss that
            // first fell and later diverged.
            _ if found.rule.category == Category::Learning => {
                symptom != names::DIVERGED || !has_learned
            }
            _ => true,
        };
        // The findings of these rules have the low severity "note" because pretrained weights would make them harmless.
        // Accept them unless the log shows that weights were loaded.
        let is_about_fresh_weights = found.rule.category == Category::Learning
            || [rules::ZERO_WEIGHTS, rules::BATCH_NORM_MODE].contains(&found.rule);
        let is_confirmed = is_about_fresh_weights && self.evidence.start() != Start::Loaded;
        fits_the_log && (found.severity > Severity::Note || is_confirmed)
    }

    /// Returns the lint findings that explain a failure, without repeats of the same problem.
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
            // Put the reliable findings first. Then keep the order of the rules in `causes.toml`, which lists the most
            // likely first.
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

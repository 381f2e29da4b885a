//! Finds problems in a run that printed no error message.

use super::diagnose::{Context, Diagnosis};
use super::evidence::Start;
use super::learning::{Learning, Stall, vanished_rate};
use super::losses::is_usable;
use super::{names, number_after};
use crate::base::wording::{grouped, quoted};

/// The number of batches that `caffe test` runs without `--iterations`.
const DEFAULT_TEST_BATCHES: i64 = 50;
/// Caffe logs the first wait for data, and then every thousandth.
const WAITS_PER_LINE: u64 = 1000;
const FEWEST_WAIT_LINES: u64 = 5;

impl Context<'_> {
    pub fn learning(&self) -> Learning<'_> {
        Learning::new(&self.evidence.curves, &self.linted.net)
    }

    /// Finds a loss that is not a usable number, or that does not fall.
    pub fn training_symptom(&self) -> Option<Diagnosis> {
        let evidence = self.evidence;
        if let Some(loss) = evidence.losses.bad() {
            return Some(match &evidence.bad_box {
                Some(warning) => self.diagnosis(names::BAD_BOX, warning),
                None if loss.iteration == Some(0)
                    || evidence.test_batches.is_some() && loss.iteration.is_none() =>
                {
                    self.diagnosis(names::BAD_FIRST_LOSS, loss)
                }
                None => self.diagnosis(names::DIVERGED, loss),
            });
        }
        let (_, loss) = evidence.losses.last.as_ref()?;
        let Some(stall) = self.learning().stall() else {
            let detail = "The test loss is not a usable number.".to_owned();
            return self
                .has_bad_test_loss()
                .then(|| self.detailed(names::TESTS_AT_CHANCE, loss, Some(detail)));
        };
        let is_explained = vanished_rate(&evidence.curves).is_some()
            || self
                .explanations(names::NEVER_LEARNS, loss)
                .iter()
                .any(|(_, found)| self.is_sure(found));
        let cause = match stall {
            Stall::Accuracy {
                has_loss_fallen: true,
                ..
            } => names::TESTS_AT_CHANCE,
            Stall::Flat { level, first } if !is_explained => self.flat_cause(level, first)?,
            _ => names::NEVER_LEARNS,
        };
        let mut found = self.detailed(cause, loss, Some(describe(stall)));
        if cause != names::TESTS_AT_CHANCE {
            let level = self.learning().level();
            let mut losses = evidence.curves.loss.finite();
            let arrival = losses.find(|loss| loss.value <= 1.05 * level);
            found.iteration = arrival.map(|loss| loss.iteration).or(found.iteration);
        }
        Some(found)
    }

    /// Returns true if there are at least three tests, and the loss of the last two is NaN, infinite or at Caffe's
    /// upper limit. The first test is ignored, because BatchNorm has no statistics yet.
    fn has_bad_test_loss(&self) -> bool {
        let tests = self.evidence.curves.test.iter();
        tests.filter(|output| output.name.contains("loss")).any(|output| {
            matches!(output.curve.points[..], [_, .., a, b] if !is_usable(a.value) && !is_usable(b.value))
        })
    }

    /// Chooses the cause for a flat loss that no lint finding explains. Returns `None` if the run
    /// may be healthy.
    fn flat_cause(&self, level: f64, first: f64) -> Option<&'static str> {
        let net = &self.linted.net;
        // Loaded weights might already be fully trained, so a flat loss is not a problem.
        if self.evidence.start() == Start::Loaded || !net.is_known() {
            None
        } else if level > 0.95 * first && self.evidence.start() == Start::Scratch {
            Some(names::NEVER_LEARNS)
        } else {
            // Exclude two healthy cases: a linear model converges at once, and noisy targets give a
            // high but noisy loss.
            let is_suspect = net.is_regression
                && net.weighted.len() > 1
                && level > 0.2 * first
                && self.learning().is_steady();
            is_suspect.then_some(names::FLAT_LOSS)
        }
    }

    /// Finds problems that are only worth reporting if the run has no other failure.
    pub fn quiet_symptom(&self) -> Option<Diagnosis> {
        self.nothing_to_resume()
            .or_else(|| self.hung_reader())
            .or_else(|| self.renamed_layer())
            .or_else(|| self.partial_test())
            .or_else(|| self.slow_data())
    }

    fn nothing_to_resume(&self) -> Option<Diagnosis> {
        let evidence = self.evidence;
        let line = evidence.resumed.as_ref().filter(|_| evidence.is_done)?;
        // A snapshot's name contains its iteration. Caffe logs the learning rate only while it
        // trains, so no logged rate means no training.
        let name = &line.text[line.text.rfind("_iter_")?..];
        let start = number_after(name, "_iter_")?;
        let end = evidence.iteration.or(evidence.printed.max_iter())?;
        if end > start || !evidence.curves.rate.points.is_empty() {
            return None;
        }
        let mut detail = format!("The snapshot is from iteration {}.", grouped(start));
        if let Some((layer, _)) = evidence
            .ignored_layers
            .iter()
            .find(|(_, ignored)| ignored.iteration.is_none() && ignored.line > line.line)
        {
            detail += &format!(
                " Caffe also ignored the stored layer {}, so the layer that replaces it is untrained.",
                quoted(layer)
            );
        }
        Some(self.detailed(names::NOTHING_TO_RESUME, line, Some(detail)))
    }

    fn hung_reader(&self) -> Option<Diagnosis> {
        let printed = &self.evidence.printed;
        let layer = printed.layer_in_set_up(0)?;
        let databases = self.linted.databases.iter();
        let sources: Vec<_> = databases.filter(|(name, _)| *name == layer).collect();
        let (last, earlier) = sources.split_last()?;
        if printed.net_count() < 2 || !earlier.contains(last) {
            return None;
        }
        let detail = format!(
            "The log ends while layer {} opens {} again, which is where such a Caffe hangs. If the log was only cut there, nothing is wrong.",
            quoted(&layer),
            quoted(&last.1)
        );
        let line = self.evidence.last_set_up.as_ref()?;
        Some(self.detailed(names::SHARED_DATA_READER, line, Some(detail)))
    }

    /// Finds a layer that did not load its weights because it was renamed. "Ignoring source layer" is normal for data
    /// and loss layers, so this reports only an ignored name that resembles the net's last layer with weights.
    fn renamed_layer(&self) -> Option<Diagnosis> {
        let (evidence, net) = (self.evidence, &self.linted.net);
        if evidence.printed.has_solver() || !evidence.curves.is_empty() {
            return None;
        }
        let (head, head_top) = net.weighted.last()?;
        let extends = |long: &str, short: &str| {
            long.strip_prefix(short)
                .is_some_and(|rest| rest.starts_with(['_', '-', '/']))
        };
        let ignored = &evidence.ignored_layers;
        let (stored, line) = ignored.iter().enumerate().find_map(|(place, one)| {
            let stored = &one.0;
            // In the weights file, a loss layer follows the classifier, so the last ignored layer cannot be the
            // classifier. Also skip Caffe's Split layers, whose names start with a blob's name and would match by
            // accident.
            let may_be_classifier =
                net.has_softmax && place + 1 < ignored.len() && !stored.ends_with("_split");
            let is_renamed = stored == head_top
                || extends(head, stored)
                || extends(stored, head) && may_be_classifier;
            is_renamed.then_some(one)
        })?;
        let detail = format!(
            "The stored layer is {}, and the net's last layer with weights is {}.",
            quoted(stored),
            quoted(head)
        );
        Some(self.detailed(names::IGNORED_WEIGHTS, line, Some(detail)))
    }

    fn partial_test(&self) -> Option<Diagnosis> {
        let (batches, line) = self.evidence.test_batches.as_ref()?;
        let (batch, samples) = self.linted.test_set.filter(|(batch, _)| *batch > 0)?;
        let seen = batches.saturating_mul(batch);
        // Only report the default number of batches. Any other number was chosen by the user.
        if *batches != DEFAULT_TEST_BATCHES || seen >= samples {
            return None;
        }
        let detail = format!(
            "{batches} batches of {batch} are {} of the {} samples; --iterations {} covers them all.",
            grouped(seen),
            grouped(samples),
            (samples - 1) / batch + 1
        );
        Some(self.detailed(names::PARTIAL_TEST, line, Some(detail)))
    }

    fn slow_data(&self) -> Option<Diagnosis> {
        let (lines, line) = self.evidence.data_waits.as_ref()?;
        let loss = &self.evidence.curves.loss;
        let iterations = loss
            .last_iteration()?
            .saturating_sub(loss.points.first()?.iteration);
        let is_mostly_waiting = (lines - 1) * WAITS_PER_LINE >= iterations / 2;
        (*lines >= FEWEST_WAIT_LINES && is_mostly_waiting)
            .then(|| self.detailed(names::SLOW_DATA, line, None))
    }
}

fn describe(stall: Stall) -> String {
    match stall {
        Stall::Loss { level, classes } => format!(
            "The loss stays at {level:.3}, which is the loss of guessing among {classes} classes (ln {classes})."
        ),
        Stall::Accuracy { level, classes, .. } => {
            format!("The accuracy stays at {level:.3}, which is chance for {classes} classes.")
        }
        Stall::LargestClass { level } => format!(
            "The accuracy is {level:.3} in every test, as when the net always answers the largest class."
        ),
        Stall::Flat { level, first } => {
            format!("The loss starts at {first:.4}, and stays near {level:.4}.")
        }
    }
}

//! Decides whether a run's loss and accuracy ever get better than random guessing.

use super::curves::{Curves, Point};
use super::has_any;
use super::linted::NetFacts;

const FEWEST_LOSSES: usize = 3;
/// If the loss of random guessing is unknown, at least this many loss values are needed to tell a
/// trend from noise.
const FEWEST_FLAT_LOSSES: usize = 8;
const FEWEST_TESTS: usize = 3;
/// How many iterations a healthy run can spend no better than random guessing. With many classes, the limit is
/// `PATIENCE_PER_CLASS` for each class instead.
const PATIENCE: u64 = 500;
const PATIENCE_PER_CLASS: u64 = 5;
/// After this many iterations, even a healthy net with small weights has a loss that differs from
/// ln(classes) in the fifth decimal.
const PATIENCE_WHEN_EQUAL: u64 = 50;
/// The relative tolerance for treating a noisy loss as ln(classes).
const NEAR: f64 = 0.02;
/// If every loss is this close to ln(classes), the match is not a coincidence.
const EXACT: f64 = 0.002;
/// The rounding error of a float that Caffe prints with six digits.
const EQUAL: f64 = 1.1e-5;
/// Random guessing gives a loss of ln(classes), so the class count can be inferred from the loss, up to this limit.
/// Above it, the logarithms are so close together that any loss would match one.
const MOST_INFERRED_CLASSES: u64 = 50;
/// Class counts above `MOST_INFERRED_CLASSES` that are so common that they are still inferred from a loss.
const COMMON_CLASSES: [u64; 2] = [100, 1000];
/// A loss that falls by less than this fraction counts as flat.
const FLAT: f64 = 0.03;
/// A learning rate below this fraction of its highest value no longer changes the weights.
const VANISHED: f64 = 1e-5;

#[derive(Clone, Copy)]
pub enum Stall {
    Loss {
        level: f64,
        classes: u64,
    },
    Accuracy {
        level: f64,
        classes: u64,
        has_loss_fallen: bool,
    },
    /// Every test gives the same accuracy, and the loss matches a net that has learned only the
    /// class frequencies.
    LargestClass {
        level: f64,
    },
    /// The loss stops falling at the very start. A run that has converged may look the same.
    Flat {
        level: f64,
        first: f64,
    },
}

pub struct Learning<'a> {
    net: &'a NetFacts,
    losses: Vec<f64>,
    accuracies: Vec<f64>,
    starts_at_zero: bool,
    last_iteration: u64,
}

impl<'a> Learning<'a> {
    pub fn new(curves: &Curves, net: &'a NetFacts) -> Self {
        // The log does not give an output's layer type, so find the accuracy by name. Skip top-5
        // accuracy, which has a different chance level.
        let accuracy = curves.test.iter().find(|output| {
            has_any(&output.name.to_ascii_lowercase(), &["acc", "top-1", "top1"])
                && !output.name.contains('5')
        });
        let first = curves.loss.points.first();
        Self {
            net,
            losses: curves.loss.values(),
            accuracies: accuracy.map_or(Vec::new(), |output| output.curve.values()),
            starts_at_zero: first.is_some_and(|first| first.iteration == 0),
            last_iteration: curves.loss.last_iteration().unwrap_or(0),
        }
    }

    pub fn stall(&self) -> Option<Stall> {
        if self.losses.len() < FEWEST_LOSSES {
            return None;
        }
        self.equal_odds()
            .or_else(|| self.chance_loss())
            .or_else(|| self.chance_accuracy())
            .or_else(|| self.largest_class())
            .or_else(|| self.flat_loss())
    }

    /// Returns true if the loss ever fell below half of both its first value and the chance level.
    pub fn has_learned(&self) -> bool {
        let chance = self
            .net
            .classes
            .map(|classes| self.loss_of_guessing(classes));
        let start = self.losses.first().copied().unwrap_or(0.0);
        let bar = 0.5 * chance.map_or(start, |chance| chance.min(start));
        self.losses.iter().any(|loss| *loss < bar)
    }

    /// Returns the mean loss over the second half of the run.
    pub fn level(&self) -> f64 {
        mean(self.late_losses())
    }

    /// Returns true if the loss hardly varies between batches in the second half of the run.
    pub fn is_steady(&self) -> bool {
        let level = self.level();
        self.late_losses()
            .iter()
            .all(|loss| (loss - level).abs() <= 2.0 * FLAT * level)
    }

    fn late_losses(&self) -> &[f64] {
        let is_an_excerpt = self.losses.len() <= FEWEST_LOSSES;
        &self.losses[if is_an_excerpt {
            0
        } else {
            self.losses.len() / 2
        }..]
    }

    fn loss_weight(&self) -> f64 {
        self.net.loss_weight.unwrap_or(1.0)
    }

    fn loss_of_guessing(&self, classes: u64) -> f64 {
        self.loss_weight() * (classes as f64).ln()
    }

    /// Returns the number of classes for which random guessing gives this loss.
    fn classes_for(&self, loss: f64) -> u64 {
        (loss / self.loss_weight()).exp().round() as u64
    }

    fn stays_within(&self, margin: f64, classes: u64) -> bool {
        let chance = self.loss_of_guessing(classes);
        let mut late = self.late_losses().iter();
        late.all(|loss| (loss - chance).abs() < margin)
    }

    fn equal_odds(&self) -> Option<Stall> {
        let level = self.level();
        let classes = self.net.classes.unwrap_or(self.classes_for(level));
        let is_stalled = classes >= 2
            && !self.net.is_regression
            && self.last_iteration >= PATIENCE_WHEN_EQUAL
            && (self.net.classes.is_some() || classes <= 1000)
            && self.stays_within(EQUAL, classes);
        is_stalled.then_some(Stall::Loss { level, classes })
    }

    fn chance_loss(&self) -> Option<Stall> {
        let (stated, late) = (self.net.classes, self.late_losses());
        let level = mean(late);
        let common = COMMON_CLASSES
            .into_iter()
            .find(|classes| self.stays_within(EXACT, *classes));
        let inferred = common.unwrap_or(self.classes_for(level));
        let is_exact = common.is_some()
            || inferred <= MOST_INFERRED_CLASSES && self.stays_within(EXACT, inferred);
        let classes = stated.filter(|_| !is_exact).unwrap_or(inferred);
        let chance = self.loss_of_guessing(classes);
        let is_near = |loss: f64| (loss - chance).abs() <= NEAR * chance;
        let (earlier, later) = late.split_at(late.len() / 2);
        if self.net.is_regression
            || !self.has_had_time(classes)
            || !is_near(mean(earlier))
            || !is_near(mean(later))
        {
            return None;
        }
        // A loss that fell to this level could be a healthy plateau that equals ln(n) for a smaller n by coincidence.
        // So check whether the loss was at this level from the start.
        let never_fell = self.starts_at_zero && is_near(self.losses[0]);
        let last_accuracy = self.accuracies.last();
        let is_at_chance = last_accuracy.is_some_and(|accuracy| is_chance(*accuracy, classes));
        let is_better = last_accuracy.is_some_and(|accuracy| *accuracy > 1.25 / classes as f64);
        let is_stalled = is_exact || !is_better && (stated.is_some() || never_fell || is_at_chance);
        is_stalled.then_some(Stall::Loss { level, classes })
    }

    fn chance_accuracy(&self) -> Option<Stall> {
        if self.accuracies.len() < FEWEST_TESTS {
            return None;
        }
        let level = mean(&self.accuracies);
        let classes = match self.net.classes {
            Some(classes) => classes,
            None if is_constant(&self.accuracies) && level > 0.0 => level.recip().round() as u64,
            None => return None,
        };
        // If the class count is only inferred, require a close match, because any accuracy is near
        // 1/n for some n.
        if self.net.classes.is_none() && (level * classes as f64 - 1.0).abs() > NEAR {
            return None;
        }
        let mut accuracies = self.accuracies.iter();
        if !self.has_had_time(classes) || !accuracies.all(|one| is_chance(*one, classes)) {
            return None;
        }
        Some(Stall::Accuracy {
            level,
            classes,
            has_loss_fallen: self.level() < 0.8 * self.loss_of_guessing(classes),
        })
    }

    fn largest_class(&self) -> Option<Stall> {
        // Skip the first test, which may run before any training.
        let tests = self.accuracies.get(1..)?;
        if tests.len() < FEWEST_TESTS
            || !self.starts_at_zero
            || tests.iter().any(|test| (test - tests[0]).abs() > EQUAL)
            || !self.has_had_time(self.net.classes.unwrap_or(2))
        {
            return None;
        }
        let level = mean(tests);
        // A net that ignores its input can at best learn the class frequencies, so its loss is at least their entropy.
        let entropy = -level * level.ln() - (1.0 - level) * (1.0 - level).ln();
        let is_stalled = level < 0.995 && self.level() >= 0.8 * entropy * self.loss_weight();
        is_stalled.then_some(Stall::LargestClass { level })
    }

    fn flat_loss(&self) -> Option<Stall> {
        if self.losses.len() < FEWEST_FLAT_LOSSES || !self.starts_at_zero {
            return None;
        }
        let (first, level) = (self.losses[0], self.level());
        // A net with many classes starts slowly, so its flat loss can be normal. If the net is unknown, infer the class
        // count from the loss, and wait for more iterations before reporting it.
        let inferred = self.classes_for(level);
        let may_be_classes = !self.net.is_regression && inferred <= 100_000;
        let classes = self.net.classes.or(may_be_classes.then_some(inferred));
        let tests = &self.accuracies;
        let is_improving = tests.len() >= 2 && tests[tests.len() - 1] > tests[0] + 0.1;
        let is_stalled = self.has_had_time(classes.unwrap_or(2).max(2))
            && level > 0.05 * first
            && first > 0.0
            && self.late_fall() < FLAT
            && !is_improving;
        is_stalled.then_some(Stall::Flat { level, first })
    }

    /// Returns the fraction by which the loss fell from the first fifth of the run to the second
    /// half. The first value is skipped, because learning the biases alone lowers it.
    fn late_fall(&self) -> f64 {
        let early = &self.losses[1..=(self.losses.len() / 5).max(1)];
        1.0 - self.level() / mean(early)
    }

    fn has_had_time(&self, classes: u64) -> bool {
        classes >= 2
            && self.last_iteration >= PATIENCE.max(classes.saturating_mul(PATIENCE_PER_CLASS))
    }
}

/// Returns the point from which the learning rate stays near zero, if that is in the first half of
/// the run.
pub fn vanished_rate(curves: &Curves) -> Option<Point> {
    let rates = &curves.rate.points;
    let highest = rates.iter().map(|rate| rate.value).fold(0.0, f64::max);
    let is_nothing = |rate: &&Point| rate.value <= 1.01 * VANISHED * highest;
    let first = rates.iter().rev().take_while(is_nothing).last()?;
    (first.iteration <= rates.last()?.iteration / 2).then_some(*first)
}

fn mean(points: &[f64]) -> f64 {
    points.iter().sum::<f64>() / points.len() as f64
}

fn is_constant(points: &[f64]) -> bool {
    let level = mean(points);
    points.iter().all(|point| (point - level).abs() < EXACT)
}

fn is_chance(accuracy: f64, classes: u64) -> bool {
    (0.8..=1.2).contains(&(accuracy * classes as f64))
}

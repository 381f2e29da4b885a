//! Whether a run's loss and accuracy ever get better than chance.

const MOST_POINTS: usize = 4096;
const FEWEST_LOSSES: usize = 4;
const FEWEST_TESTS: usize = 3;
/// A healthy run may stay at chance for a while, and for longer the more classes it has.
const PATIENCE: u64 = 500;
const PATIENCE_PER_CLASS: u64 = 5;
/// How far from ln(classes) a noisy loss may be, as a share of it.
const NEAR: f64 = 0.02;
/// A loss this close to ln(classes) at every step is no coincidence.
const EXACT: f64 = 0.002;
/// With more classes, every number is that close to some logarithm.
const MOST_INFERRED_CLASSES: u64 = 50;

#[derive(Default)]
pub struct Learning {
    losses: Vec<f64>,
    accuracies: Vec<f64>,
    first_iteration: Option<u64>,
    last_iteration: u64,
}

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
}

impl Learning {
    pub fn add_loss(&mut self, iteration: u64, loss: f64) {
        self.first_iteration.get_or_insert(iteration);
        self.last_iteration = iteration;
        add(&mut self.losses, loss);
    }

    pub fn add_accuracy(&mut self, accuracy: f64) {
        add(&mut self.accuracies, accuracy);
    }

    /// `stated` is the number of classes, if the log shows the net.
    pub fn stall(&self, stated: Option<u64>) -> Option<Stall> {
        if self.losses.len() < FEWEST_LOSSES {
            return None;
        }
        self.flat_loss(stated)
            .or_else(|| self.chance_accuracy(stated))
    }

    fn flat_loss(&self, stated: Option<u64>) -> Option<Stall> {
        let late = &self.losses[self.losses.len() / 2..];
        let level = mean(late);
        let inferred = level.exp().round() as u64;
        let is_exact = inferred <= MOST_INFERRED_CLASSES
            && late
                .iter()
                .all(|loss| (loss - (inferred as f64).ln()).abs() < EXACT);
        let classes = if is_exact {
            inferred
        } else {
            stated.unwrap_or(inferred)
        };
        let chance_loss = (classes as f64).ln();
        let is_near = |loss: f64| (loss - chance_loss).abs() <= NEAR * chance_loss;
        let (earlier, later) = late.split_at(late.len() / 2);
        if !self.has_had_time(classes) || !is_near(mean(earlier)) || !is_near(mean(later)) {
            return None;
        }
        // A loss that fell to this level from the start may be a healthy plateau, at the logarithm of fewer classes.
        let never_fell = self.first_iteration == Some(0) && is_near(self.losses[0]);
        let last_accuracy = self.accuracies.last();
        let is_at_chance = last_accuracy.is_some_and(|accuracy| is_chance(*accuracy, classes));
        let is_better = last_accuracy.is_some_and(|accuracy| *accuracy > 1.25 / classes as f64);
        let is_stalled = is_exact || !is_better && (stated.is_some() || never_fell || is_at_chance);
        is_stalled.then_some(Stall::Loss { level, classes })
    }

    fn chance_accuracy(&self, stated: Option<u64>) -> Option<Stall> {
        if self.accuracies.len() < FEWEST_TESTS {
            return None;
        }
        let level = mean(&self.accuracies);
        let is_constant = self
            .accuracies
            .iter()
            .all(|accuracy| (accuracy - level).abs() < EXACT);
        let classes = match stated {
            Some(classes) => classes,
            None if is_constant && level > 0.0 => level.recip().round() as u64,
            None => return None,
        };
        if !self.has_had_time(classes)
            || !self
                .accuracies
                .iter()
                .all(|accuracy| is_chance(*accuracy, classes))
        {
            return None;
        }
        let has_loss_fallen =
            mean(&self.losses[self.losses.len() / 2..]) < 0.8 * (classes as f64).ln();
        Some(Stall::Accuracy {
            level,
            classes,
            has_loss_fallen,
        })
    }

    fn has_had_time(&self, classes: u64) -> bool {
        classes >= 2
            && self.last_iteration >= PATIENCE.max(classes.saturating_mul(PATIENCE_PER_CLASS))
    }
}

/// Downsamples a long run, and keeps its first point.
fn add(points: &mut Vec<f64>, point: f64) {
    if points.len() == MOST_POINTS {
        *points = points.iter().copied().step_by(2).collect();
    }
    points.push(point);
}

fn mean(points: &[f64]) -> f64 {
    points.iter().sum::<f64>() / points.len() as f64
}

fn is_chance(accuracy: f64, classes: u64) -> bool {
    (0.8..=1.2).contains(&(accuracy * classes as f64))
}

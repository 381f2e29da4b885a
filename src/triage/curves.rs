//! Collects the values that a solver logs during training: the loss, the learning rate and the
//! nets' outputs.

use super::number_after;
use crate::base::wording::clipped;

/// The most points in a curve. A longer curve keeps every second point, then every fourth, and so
/// on.
const MOST_POINTS: usize = 1 << 16;
const MOST_OUTPUTS: usize = 32;
const LONGEST_NAME: usize = 200;
const DAY: f64 = 86_400.0;

#[derive(Clone, Copy)]
pub struct Point {
    pub iteration: u64,
    /// The value, which may be NaN or infinite.
    pub value: f64,
    /// The time since the first iteration, if the log lines have timestamps.
    pub seconds: Option<f64>,
}

#[derive(Default)]
pub struct Curve {
    pub points: Vec<Point>,
    /// How many times the curve has been thinned out by dropping every second point.
    halvings: u32,
    seen: u64,
}

impl Curve {
    fn add(&mut self, point: Point) {
        // Skip duplicates, because each rank of an MPI run logs the same iteration.
        if self.last_iteration() == Some(point.iteration) {
            return;
        }
        // A long curve keeps only every nth point, plus the newest one. Remove the previous newest point unless it is
        // an nth point.
        if self.seen > 0 && (self.seen - 1).trailing_zeros() < self.halvings {
            self.points.pop();
        }
        if self.points.len() == MOST_POINTS {
            self.points = self.points.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
        self.points.push(point);
        self.seen += 1;
    }

    pub fn is_thinned(&self) -> bool {
        self.halvings > 0
    }

    pub fn last_iteration(&self) -> Option<u64> {
        Some(self.points.last()?.iteration)
    }

    pub fn finite(&self) -> impl Iterator<Item = &Point> + Clone {
        self.points.iter().filter(|point| point.value.is_finite())
    }

    pub(super) fn values(&self) -> Vec<f64> {
        self.finite().map(|point| point.value).collect()
    }
}

/// The curve of one value in a net's output blob.
pub struct Output {
    pub name: String,
    /// The number of the test net, or 0 for the training net.
    pub net: u64,
    /// The output's number within the net. It is needed because all values of one blob have the
    /// same name.
    pub index: u64,
    pub curve: Curve,
}

#[derive(Default)]
pub struct Curves {
    pub loss: Curve,
    pub rate: Curve,
    pub train: Vec<Output>,
    pub test: Vec<Output>,
    /// True if some outputs were dropped because of `MOST_OUTPUTS`.
    pub has_more_outputs: bool,
    iteration: u64,
    test_net: u64,
    /// The time of day of the last line, and the elapsed time at that line, both in seconds.
    clock: Option<(f64, f64)>,
}

impl Curves {
    /// Reads one solver message. `time` is its timestamp in seconds since midnight.
    pub(super) fn read(&mut self, message: &str, time: Option<f64>) {
        let seconds = time.map(|time| self.elapsed(time));
        if let Some(iteration) = iteration_of(message) {
            self.iteration = iteration;
            self.test_net = number_after(message, "Testing net (#").unwrap_or(self.test_net);
        }
        let iteration = self.iteration;
        let point = |marker: &str| {
            Some(Point {
                iteration,
                value: value_after(message, marker)?,
                seconds,
            })
        };
        if iteration_of(message).is_some() {
            if let Some(loss) = point("loss = ") {
                self.loss.add(loss);
            }
            if let Some(rate) = point("lr = ") {
                self.rate.add(rate);
            }
        } else if let Some(point) = point(" = ") {
            self.add_output(message, point);
        }
    }

    /// Reads a line such as `Test net output #0: accuracy = 0.1`, or NVCaffe's `Test net output mAP
    /// #0: …`.
    fn add_output(&mut self, message: &str, point: Point) -> Option<()> {
        let index = number_after(message, " #")?;
        let name = message.split_once(": ")?.1.split_once(" = ")?.0;
        let name = clipped(name, LONGEST_NAME);
        let (outputs, net) = if message.starts_with("Test") {
            (&mut self.test, self.test_net)
        } else {
            (&mut self.train, 0)
        };
        let is_it = |known: &Output| known.net == net && known.index == index && known.name == name;
        let place = outputs.iter().position(is_it).unwrap_or(outputs.len());
        if place == MOST_OUTPUTS {
            self.has_more_outputs = true;
            return None;
        }
        if place == outputs.len() {
            outputs.push(Output {
                name,
                net,
                index,
                curve: Curve::default(),
            });
        }
        outputs[place].curve.add(point);
        Some(())
    }

    fn elapsed(&mut self, time: f64) -> f64 {
        let (before, elapsed) = self.clock.unwrap_or((time, 0.0));
        // A large backward step in time means that midnight has passed. A small one comes from
        // another MPI rank or a clock change.
        let step = time - before;
        let is_next_day = step < -2.0 * 3600.0;
        let elapsed = elapsed + if is_next_day { step + DAY } else { step };
        self.clock = Some((time, elapsed));
        (elapsed * 1e6).round() / 1e6
    }

    pub fn all(&self) -> impl Iterator<Item = &Curve> {
        let outputs = self.train.iter().chain(&self.test);
        [&self.loss, &self.rate]
            .into_iter()
            .chain(outputs.map(|output| &output.curve))
    }

    pub fn is_empty(&self) -> bool {
        self.all().all(|curve| curve.points.is_empty())
    }
}

pub(super) fn iteration_of(message: &str) -> Option<u64> {
    message
        .starts_with("Iteration ")
        .then(|| number_after(message, " "))?
}

pub(super) fn is_progress(message: &str) -> bool {
    ["Iteration ", "Test net output", "Train net output"]
        .iter()
        .any(|start| message.starts_with(start))
}

pub(super) fn value_after(text: &str, marker: &str) -> Option<f64> {
    leading_number(text.split_once(marker)?.1)
}

pub(super) fn leading_number(text: &str) -> Option<f64> {
    let word = text.split([' ', ',', '\t', ';', ']']).next()?;
    // Windows writes 1.#QNAN, 1.#INF and -nan(ind).
    let is_windows_nan = word.contains("1.#") || word.contains("nan(");
    word.parse().ok().or(is_windows_nan.then_some(f64::NAN))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_curve_is_thinned_evenly_and_keeps_its_ends() {
        let mut curve = Curve::default();
        let last = 5 * MOST_POINTS as u64 + 3;
        for iteration in 0..=last {
            curve.add(Point {
                iteration,
                value: 1.0,
                seconds: None,
            });
        }
        assert_eq!(curve.last_iteration(), Some(last));
        let even = &curve.points[..curve.points.len() - 1];
        assert!(
            (0..)
                .zip(even)
                .all(|(place, point)| point.iteration == 8 * place)
        );
    }
}

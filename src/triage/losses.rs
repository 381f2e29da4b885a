//! Tracks the losses in a log, and finds the first that is NaN, infinite or at Caffe's upper limit.

use super::curves::leading_number;
use super::failures::Failure;

/// SoftmaxWithLoss limits its loss to -ln(FLT_MIN). NaN scores give this value too.
const CLAMP: f64 = 87.336_55;
/// The relative tolerance for comparing losses. Caffe prints six digits, and the last may be wrong
/// in a sum of floats.
const ROUNDING: f64 = 2e-5;
/// A loss that has grown by this factor is treated as diverging.
const EXPLOSION: f64 = 1e6;

#[derive(Default)]
pub struct Losses {
    /// The last total loss, and its line.
    pub last: Option<(f64, Failure)>,
    first: Option<f64>,
    not_finite: Option<Failure>,
    /// The first log line whose loss is at the upper limit of SoftmaxWithLoss (87.3365).
    clamped: Option<Failure>,
    /// True if the loss was at the upper limit of SoftmaxWithLoss in more than one iteration.
    is_clamped_again: bool,
}

impl Losses {
    pub fn add_total(&mut self, loss: f64, line: Failure) {
        // The total loss can be the limit `CLAMP` times a loss weight. Loss weights are nearly always multiples of 0.1,
        // so test for multiples of `CLAMP` / 10.
        let tenths = 10.0 * loss / CLAMP;
        let is_weighted_clamp =
            (1.0..=100.0).contains(&tenths.round()) && is_near(tenths, tenths.round());
        if let Some((_, earlier)) = self
            .last
            .take()
            .filter(|(last, _)| is_weighted_clamp && *last == loss)
        {
            self.add_clamped(earlier);
            self.add_clamped(line.clone());
        }
        if !is_usable(loss) {
            self.add_part(loss, line.clone());
        }
        self.first.get_or_insert(loss);
        self.last = Some((loss, line));
    }

    /// Records that one loss layer gave a value that is NaN, infinite or at Caffe's upper limit.
    pub fn add_part(&mut self, loss: f64, line: Failure) {
        if loss.is_finite() {
            self.add_clamped(line);
        } else {
            self.not_finite.get_or_insert(line);
        }
    }

    fn add_clamped(&mut self, line: Failure) {
        match &self.clamped {
            Some(first) => self.is_clamped_again |= first.iteration != line.iteration,
            None => self.clamped = Some(line),
        }
    }

    /// Returns the line where the loss became unusable, if it did.
    pub fn bad(&self) -> Option<&Failure> {
        let (last, last_line) = match &self.last {
            Some((last, line)) => (*last, Some(line)),
            None => (CLAMP, None),
        };
        // One loss at the upper limit (87.3365) does not prove divergence. A falling loss can pass through that value,
        // and a run can recover from one bad batch.
        let clamped = self.clamped.as_ref().filter(|first| {
            self.is_clamped_again
                || last > CLAMP / 2.0
                || last_line.is_some_and(|line| line.iteration == first.iteration)
        });
        let has_exploded = self
            .first
            .is_some_and(|first| last > EXPLOSION * first.abs().max(1.0));
        let bad = clamped.into_iter().chain(&self.not_finite);
        bad.min_by_key(|bad| bad.line)
            .or(last_line.filter(|_| has_exploded))
    }
}

pub fn is_usable(loss: f64) -> bool {
    loss.is_finite() && !is_near(loss, CLAMP)
}

fn is_near(value: f64, other: f64) -> bool {
    (value - other).abs() <= ROUNDING * other
}

/// Returns the unweighted loss from a line such as `Train net output #0: aux = 2.3 (* 0.3 = 0.69
/// loss)`.
pub fn part_in(message: &str) -> Option<f64> {
    let (output, _) = message.split_once(" (* ")?;
    leading_number(output.rsplit_once(" = ")?.1).filter(|_| message.starts_with("Train"))
}

/// The loss in a progress line of a script, such as `epoch 3, loss: 0.25` or MXNet's `Epoch[3] cross-entropy=0.25`.
pub fn in_script_line(line: &str) -> Option<f64> {
    let text = line.to_ascii_lowercase();
    if !super::has_any(&text, &["iter", "epoch", "step", "batch"]) {
        return None;
    }
    let after =
        |name: &str| leading_number(text.split_once(name)?.1.trim_start_matches([' ', ':', '=']));
    let metric = || text.contains("epoch[").then(|| after("="))?;
    after("loss").or_else(metric)
}

//! The largest batch that fits and leaves the net as it is.

use rustc_hash::FxHashMap;

use super::{Budget, Estimate, Job};
use crate::analysis::shapes::Analysis;
use crate::caffe::layers::Operation;

/// A blob holds at most this many values, so no batch is larger.
const MOST: i64 = i32::MAX as i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fit {
    /// `None` if not even the smallest valid batch fits.
    pub largest: Option<i64>,
    /// The net's shapes allow only multiples of this.
    pub step: i64,
    /// They allow no batch but the file's own.
    pub is_fixed: bool,
    /// What rules out the other sizes is a Reshape's fixed dimensions.
    pub is_reshapes_doing: bool,
}

impl Fit {
    /// What limits the batch, as it reads after "tied to".
    pub fn tie(&self) -> &'static str {
        if self.is_reshapes_doing {
            "fixed Reshape dimensions"
        } else {
            "another size that the net fixes"
        }
    }
    /// A batch that fits and an `iter_size`, whose product is the given one.
    pub fn keeping(&self, effective: i64) -> Option<(i64, i64)> {
        let largest = self.largest?;
        let batch = divisors(effective)
            .into_iter()
            .rfind(|batch| *batch <= largest && batch % self.step == 0)?;
        Some((batch, effective / batch))
    }
}

/// For one net of the job, with the others as they are. `None` if its batch size is not in the file.
pub fn largest_batch(job: &Job, estimate: &Estimate, net: usize, budget: &Budget) -> Option<Fit> {
    let batch = job.nets[net]
        .batch
        .filter(|batch| batch.written.value > 0)?;
    let written = batch.written.value;
    let at = |size: i64| {
        if size == batch.size {
            job.clone()
        } else {
            job.with_batch(net, size)
        }
    };
    // The file's own batch is what its Reshape layers were written for, unless that overflows a blob.
    let mut reference = at(written);
    let faults = reference.nets[net].abort_count();
    if faults > 0 {
        let one = at(1);
        if one.nets[net].abort_count() < faults {
            reference = one;
        }
    }
    let mut totals = FxHashMap::default();
    let mut total = |size: i64| {
        *totals.entry(size).or_insert_with(|| {
            let other = Some(at(size))
                .filter(|other| is_same_net(&other.nets[net], &reference.nets[net]))?;
            Some(if size == batch.size {
                estimate.total()
            } else {
                other.estimate().total()
            })
        })
    };
    let step = divisors(written)
        .into_iter()
        .find(|&size| total(size).is_some())
        .unwrap_or(written);
    let largest = largest_within(budget.free(), (batch.size / step).max(2), |multiple| {
        Some(multiple.saturating_mul(step))
            .filter(|&size| size <= MOST)
            .and_then(&mut total)
    });
    if largest.is_none() && step == 1 {
        return Some(Fit {
            largest,
            step,
            is_fixed: false,
            is_reshapes_doing: false,
        });
    }
    let can_double = total(step.saturating_mul(2)).is_some();
    let is_limited = step > 1 || !can_double;
    let refused_size = if step > 1 { 1 } else { 2 };
    let is_reshapes_doing =
        is_limited && has_stubborn_reshape(&at(refused_size).nets[net], &reference.nets[net]);
    // A batch of 1 that cannot be doubled may merely be as large as a blob can be.
    let is_fixed = step == written && !can_double && (step > 1 || is_reshapes_doing);
    Some(Fit {
        largest: largest.map(|multiple| multiple * step),
        step,
        is_fixed,
        is_reshapes_doing,
    })
}

/// A batch for each net, with which all fit together. Training gets the room first, as a test's batch changes no result.
pub fn fitting_batches(job: &Job, budget: &Budget) -> Option<Vec<i64>> {
    let fit = |job: &Job, net| largest_batch(job, &job.estimate(), net, budget);
    let mut smaller = job.clone();
    for test in 1..job.nets.len() {
        smaller = smaller.with_batch(test, fit(job, test)?.step);
    }
    let mut sizes = Vec::new();
    for net in 0..job.nets.len() {
        let own = job.nets[net].batch?.size;
        let room = fit(&smaller, net)?;
        // A divisor keeps the effective batch, or the number of samples that are tested.
        let (size, _) = room.keeping(own)?;
        smaller = smaller.with_batch(net, size);
        sizes.push(size);
    }
    Some(sizes)
}

/// Whether a Reshape fails under the other batch, or passes it on along another axis.
fn has_stubborn_reshape(other: &Analysis, reference: &Analysis) -> bool {
    reference.layers_of(Operation::Reshape).any(|(id, _)| {
        let sample = |net: &Analysis| net.top_shape(id, 0).count_from(1).get();
        reference.plans[id].is_sound
            && (!other.plans[id].is_sound || sample(other) != sample(reference))
    })
}

/// The largest positive number whose rising `cost` is known and at most `limit`. Each try analyses the whole net.
fn largest_within(
    limit: u64,
    first_try: i64,
    mut cost: impl FnMut(i64) -> Option<u64>,
) -> Option<i64> {
    let mut low = (1, cost(1).filter(|&cost| cost <= limit)?);
    let mut high = (first_try, cost(first_try));
    while let Some(fitting) = high.1.filter(|&cost| cost <= limit) {
        // Just past where the line through the last two tries meets the limit.
        let slope = fitting.saturating_sub(low.1) as f64 / (high.0 - low.0) as f64;
        let room = ((limit - fitting) as f64 / slope).min(MOST as f64) as i64;
        low = (high.0, fitting);
        let next = low.0 + room.max(low.0) + 1;
        high = (next, cost(next));
    }
    for tries in 0.. {
        // Memory is nearly linear in the batch, so the first guesses follow the line. Halving bounds the rest.
        let guess = match high.1 {
            _ if high.0 - low.0 == 1 => break,
            Some(over) if tries < 4 => {
                low.0
                    + ((limit - low.1) as f64 / (over - low.1) as f64 * (high.0 - low.0) as f64)
                        as i64
            }
            _ => low.0.midpoint(high.0),
        };
        let guess = guess.clamp(low.0 + 1, high.0 - 1);
        match cost(guess) {
            Some(fitting) if fitting <= limit => low = (guess, fitting),
            over => high = (guess, over),
        }
    }
    Some(low.0)
}

/// A Reshape with a fixed batch and a -1 elsewhere takes any batch, but hands the next layer another input.
pub(super) fn is_same_net(net: &Analysis, reference: &Analysis) -> bool {
    if std::ptr::eq(net, reference) {
        return true;
    }
    let mut weights = net
        .plans
        .iter()
        .zip(&reference.plans)
        .flat_map(|(own, theirs)| own.weights.iter().zip(&theirs.weights));
    net.abort_count() <= reference.abort_count()
        && !weights.any(|(own, theirs)| own.shape.differs(&theirs.shape))
}

/// In rising order.
fn divisors(number: i64) -> Vec<i64> {
    let small: Vec<i64> = (1..=number.clamp(0, MOST).isqrt())
        .filter(|divisor| number % divisor == 0)
        .collect();
    let large = small
        .iter()
        .rev()
        .map(|divisor| number / divisor)
        .filter(|large| small.last() != Some(large));
    small.iter().copied().chain(large).collect()
}

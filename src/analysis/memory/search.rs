//! Finds the largest batch size that fits in memory without changing what the net computes.

use rustc_hash::FxHashMap;

use super::{Budget, Estimate, Job, index_overflow};
use crate::analysis::shapes::Analysis;
use crate::caffe::layers::Operation;

/// A blob holds at most this many values, so no batch is larger.
const MOST: i64 = i32::MAX as i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fit {
    /// The largest batch size that fits, or `None` if even the smallest valid batch does not fit.
    pub largest: Option<i64>,
    /// The net's shapes allow only batch sizes that are multiples of this number.
    pub step: i64,
    /// True if the net's shapes allow only the batch size in the file.
    pub is_fixed: bool,
    /// True if a Reshape with fixed dimensions is what prevents other batch sizes.
    pub is_reshapes_doing: bool,
}

impl Fit {
    /// Returns what prevents other batch sizes. The text completes a message of the form "... must match TEXT".
    pub fn tie(&self) -> &'static str {
        if self.is_reshapes_doing {
            "fixed Reshape dimensions"
        } else {
            "another fixed size in the net"
        }
    }
}

/// Finds the largest batch size of one net that fits with the safety margin, while the other nets stay unchanged. Every
/// size between the net's current batch and the result fits too. Returns `None` if the file states no batch size.
pub fn largest_batch(job: &Job, estimate: &Estimate, net: usize, budget: &Budget) -> Option<Fit> {
    let batch = job.nets[net]
        .batch
        .filter(|batch| batch.written.value > 0)?;
    let written = batch.written.value;
    let at = |size: i64| at_size(job, net, size);
    let reference = reference(job, net, written);
    let mut totals = FxHashMap::default();
    let mut total = |size: i64| {
        *totals.entry(size).or_insert_with(|| {
            let other = Some(at(size))
                .filter(|other| is_same_net(&other.nets[net], &reference.nets[net]))?;
            Some(if size == batch.size {
                cost(job, estimate)
            } else {
                cost(&other, &other.estimate())
            })
        })
    };
    let step = divisors(written)
        .into_iter()
        .find(|&size| total(size).is_some())
        .unwrap_or(written);
    let limit = budget.free();
    let mut cost_of_multiple = |multiple: i64| {
        Some(multiple.saturating_mul(step))
            .filter(|&size| size <= MOST)
            .and_then(&mut total)
    };
    let mut largest = largest_within(limit, (batch.size / step).max(2), &mut cost_of_multiple);
    // A smaller batch can need larger workspaces. If such a batch does not fit, search again below it.
    if let Some(found) = largest {
        let known_to_fit = if is_safe(job, estimate, budget) {
            batch.size
        } else {
            step
        };
        let ceiling = job.workspace_ceiling();
        let peaks = at(found * step).workspace_peaks(net).into_iter();
        let lowest_failure = peaks
            .take_while(|&size| size > known_to_fit)
            .filter_map(|size| Some((size / step, cost_of_multiple(size / step)?)))
            .take_while(|(_, cost)| cost.saturating_add(ceiling) > limit)
            .filter(|(_, cost)| *cost > limit)
            .last();
        if let Some((multiple, _)) = lowest_failure {
            largest = largest_within(limit, multiple, &mut cost_of_multiple);
        }
    }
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
    // Doubling a batch of 1 can fail just because a blob gets too large. So call a batch of 1 fixed only if a Reshape
    // requires it.
    let is_fixed = step == written && !can_double && (step > 1 || is_reshapes_doing);
    Some(Fit {
        largest: largest.map(|multiple| multiple * step),
        step,
        is_fixed,
        is_reshapes_doing,
    })
}

/// Returns the run with the smallest batch size that the shapes of one net allow, or `None` if the file states no batch size.
pub(super) fn with_smallest_batch<'a>(job: &Job<'a>, net: usize) -> Option<Job<'a>> {
    let written = Some(job.nets[net].batch?.written.value).filter(|size| *size > 0)?;
    let reference = reference(job, net, written);
    let mut smaller = divisors(written)
        .into_iter()
        .map(|size| at_size(job, net, size));
    let smallest = smaller.find(|other| is_same_net(&other.nets[net], &reference.nets[net]));
    Some(smallest.unwrap_or_else(|| at_size(job, net, written)))
}

/// Returns the run with another batch size in one net. The net is analysed again only if the size is new.
fn at_size<'a>(job: &Job<'a>, net: usize, size: i64) -> Job<'a> {
    if job.nets[net].batch.is_some_and(|batch| batch.size == size) {
        job.clone()
    } else {
        job.with_batch(net, size)
    }
}

/// Returns the run that other batch sizes are compared with. It has the file's batch size, for which the net's Reshape
/// layers were written. If that size overflows a blob, it has a batch size of 1.
fn reference<'a>(job: &Job<'a>, net: usize, written: i64) -> Job<'a> {
    let as_written = at_size(job, net, written);
    let faults = as_written.nets[net].abort_count();
    let one = (faults > 0).then(|| at_size(job, net, 1));
    one.filter(|one| one.nets[net].abort_count() < faults)
        .unwrap_or(as_written)
}

/// Whether the run fits with its margin, and no blob is too large for a kernel.
pub(super) fn is_safe(job: &Job, estimate: &Estimate, budget: &Budget) -> bool {
    cost(job, estimate) <= budget.free()
}

/// Returns the bytes that the run needs, including the safety margin. Returns `u64::MAX` if a blob is too large for a
/// kernel to index.
pub(super) fn cost(job: &Job, estimate: &Estimate) -> u64 {
    if job.nets.iter().any(|net| index_overflow(net).is_some()) {
        u64::MAX
    } else {
        estimate.safe_total()
    }
}

/// Returns true if, at the other batch size, a Reshape fails or changes the size of each sample.
fn has_stubborn_reshape(other: &Analysis, reference: &Analysis) -> bool {
    reference.layers_of(Operation::Reshape).any(|(id, _)| {
        let sample = |net: &Analysis| net.top_shape(id, 0).count_from(1).get();
        reference.plans[id].is_valid
            && (!other.plans[id].is_valid || sample(other) != sample(reference))
    })
}

/// Returns the largest positive number whose `cost` is known and at most `limit`. The cost must be roughly increasing.
/// The search uses few tries, because each one analyses the whole net.
fn largest_within(
    limit: u64,
    first_try: i64,
    mut cost: impl FnMut(i64) -> Option<u64>,
) -> Option<i64> {
    let mut low = (1, cost(1).filter(|&cost| cost <= limit)?);
    let mut high = (first_try, cost(first_try));
    while let Some(fitting) = high.1.filter(|&cost| cost <= limit) {
        // Extrapolate from the last two attempts, and try a size just above the one at which the cost should reach the limit.
        let slope = fitting.saturating_sub(low.1) as f64 / (high.0 - low.0) as f64;
        let room = ((limit - fitting) as f64 / slope).min(MOST as f64) as i64;
        low = (high.0, fitting);
        let next = low.0 + room.max(low.0) + 1;
        high = (next, cost(next));
    }
    for tries in 0.. {
        // Memory is nearly linear in the batch size, so interpolate for the first few tries. Then bisect, to bound the
        // search.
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

/// Returns true if `net` has the same weight shapes as `reference`, and no more errors. A Reshape with a fixed batch
/// size and a -1 accepts any batch, but changes the next layer's input.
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

/// Returns the divisors of `number` in increasing order.
pub(super) fn divisors(number: i64) -> Vec<i64> {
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

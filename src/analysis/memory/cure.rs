//! Finds the changes that make a run fit in memory. `check`, `memory` and the web page all show the same changes.

use super::search::{Fit, divisors, is_safe, largest_batch, with_smallest_batch};
use super::{Budget, Estimate, Job, Kind, Mode, Platform};
use crate::analysis::shapes::Analysis;
use crate::base::source::Spanned;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Operation;
use crate::caffe::model::{Layer, Phase, Solver};

/// A solver field that counts batches: `iter_size`, or one `test_iter` value.
#[derive(Clone, Copy)]
pub struct Repeat<'a> {
    pub solver: Solver<'a>,
    pub phase: Phase,
    /// The field's value, or `None` if the solver omits the field.
    pub given: Option<Spanned<i64>>,
}

impl Repeat<'_> {
    pub fn field(&self) -> &'static str {
        match self.phase {
            Phase::Train => "iter_size",
            Phase::Test => "test_iter",
        }
    }

    fn count(&self) -> i64 {
        self.given.map_or(1, |given| given.value.max(1))
    }
}

pub struct Cure<'a> {
    pub steps: Vec<Step<'a>>,
    pub outcome: Outcome,
}

pub enum Step<'a> {
    /// Set `engine: CAFFE` in the depthwise convolutions.
    OwnEngine {
        layers: usize,
        saved: u64,
    },
    Batch(BatchChange<'a>),
}

pub struct BatchChange<'a> {
    /// The index of the net in `Job::nets`.
    pub net: usize,
    /// The phases that use this batch size. It is empty for inference.
    pub phases: Vec<Phase>,
    pub from: i64,
    pub to: i64,
    /// The `iter_size` and `test_iter` fields to update, in every solver that uses this batch size.
    pub repeats: Vec<Repeat<'a>>,
    /// True if a BatchNorm layer computes its statistics from this batch.
    pub feeds_batch_norm: bool,
}

impl<'a> BatchChange<'a> {
    /// Returns the change from the batch size in the prototxt to the batch size that the user requested.
    pub fn to_given(job: &Job<'a>, repeats: &[Repeat<'a>]) -> Option<Self> {
        Some(Self {
            from: job.nets[0].batch?.written.value,
            ..unchanged_batch(job, 0, repeats)?
        })
    }

    /// Returns the new `iter_size` or `test_iter` with which the solver sees at least as many samples as before.
    pub fn new_count(&self, repeat: Option<&Repeat>) -> i64 {
        let samples = self.from.saturating_mul(repeat.map_or(1, Repeat::count));
        (samples - 1) / self.to + 1
    }
}

/// Whether the run fits in GPU memory after the suggested changes.
pub enum Outcome {
    /// The run fits with its safety margin. The number is the new total, in bytes.
    Fits(u64),
    /// The buffers of known size fit, but others are unknown. The number is a lower bound on the new total, in bytes.
    MayFit(u64),
    /// The user named no GPU, and no batch size fits with a current CUDA version. The suggested changes assume an older version.
    FitsOlderToolkit {
        older: Platform,
        newer: Platform,
    },
    UnknownSizes,
    /// The net's shapes allow no other batch size.
    FixedBatch(Fit),
    /// Even the smallest valid batch does not fit. `without_cudnn` is the largest batch that fits without cuDNN.
    NoBatchFits {
        fit: Fit,
        without_cudnn: Option<i64>,
    },
    /// The file states no batch size to change.
    NoBatch,
}

impl<'a> Cure<'a> {
    /// Finds the changes that make a run fit in GPU memory. `repeats` holds the solver's `iter_size` or `test_iter`
    /// fields for each net.
    pub fn find(
        job: &Job<'a>,
        estimate: &Estimate,
        budget: &Budget,
        repeats: &[Vec<Repeat<'a>>],
    ) -> Self {
        let cure = Self::for_platform(job, estimate, budget, repeats);
        let Some(newer) = job
            .platform
            .current_alternative()
            .filter(|_| cure.is_blocked())
        else {
            return cure;
        };
        let older = job.clone().on(job.platform.without_alternative());
        let mut cure = Self::for_platform(&older, &older.estimate(), budget, repeats);
        if matches!(cure.outcome, Outcome::Fits(_)) {
            cure.outcome = Outcome::FitsOlderToolkit {
                older: older.platform,
                newer,
            };
        }
        cure
    }

    fn is_blocked(&self) -> bool {
        matches!(
            self.outcome,
            Outcome::NoBatchFits { .. } | Outcome::FixedBatch(_)
        )
    }

    /// Returns true if, after the suggested changes, all buffers of known size fit in GPU memory.
    pub fn is_complete(&self) -> bool {
        matches!(self.outcome, Outcome::Fits(_) | Outcome::MayFit(_))
    }

    pub fn batch_changes(&self) -> impl Iterator<Item = &BatchChange<'a>> {
        self.steps.iter().filter_map(|step| match step {
            Step::Batch(change) => Some(change),
            Step::OwnEngine { .. } => None,
        })
    }

    fn for_platform(
        job: &Job<'a>,
        estimate: &Estimate,
        budget: &Budget,
        repeats: &[Vec<Repeat<'a>>],
    ) -> Self {
        let mut steps = Vec::new();
        let lighter = change_engine(job, estimate, budget);
        let (job, estimate) = match &lighter {
            Some((lighter, then)) => {
                let layers = job.nets.iter().map(|net| depthwise_layers(net).count());
                steps.push(Step::OwnEngine {
                    layers: layers.max().unwrap_or(0),
                    saved: estimate.total().saturating_sub(then.total()),
                });
                (lighter, then)
            }
            None => (job, estimate),
        };
        let outcome = match (budget.holds(estimate), estimate.is_lower_bound()) {
            (true, false) => Outcome::Fits(estimate.total()),
            (true, true) => Outcome::MayFit(estimate.total()),
            (false, true) => Outcome::UnknownSizes,
            (false, false) => match lower_batches(job, estimate, budget, repeats) {
                Some((changes, smaller)) => {
                    steps.extend(changes.into_iter().map(Step::Batch));
                    Outcome::Fits(smaller.estimate().total())
                }
                None => obstacle(job, estimate, budget),
            },
        };
        Self { steps, outcome }
    }
}

/// Returns the convolutions that use cuDNN and have 32 or more groups.
pub fn depthwise_layers<'a>(net: &Analysis<'a>) -> impl Iterator<Item = (NodeId, &'a Layer<'a>)> {
    net.layers()
        .filter(|&(id, _)| net.plans[id].traffic.cudnn.is_depthwise())
}

/// Tries `engine: CAFFE` in the depthwise convolutions. Returns the changed run if it then fits, or saves at least 5%
/// of the GPU's memory.
fn change_engine<'a>(
    job: &Job<'a>,
    estimate: &Estimate,
    budget: &Budget,
) -> Option<(Job<'a>, Estimate)> {
    let lighter = job.without_depthwise_cudnn()?;
    let then = lighter.estimate();
    let saved = estimate.safe_total().checked_sub(then.safe_total())?;
    (budget.holds(&then) || saved >= budget.size / 20).then_some((lighter, then))
}

/// Returns the batch size reductions, and the run with them applied. The training batch is kept as large as possible,
/// because the test batch size does not affect the results.
fn lower_batches<'a>(
    job: &Job<'a>,
    estimate: &Estimate,
    budget: &Budget,
    repeats: &[Vec<Repeat<'a>>],
) -> Option<(Vec<BatchChange<'a>>, Job<'a>)> {
    let fits = |job: &Job| is_safe(job, &job.estimate(), budget);
    let has_own_batch = |&net: &usize| job.nets_sharing_batch(net).next() == Some(net);
    let mut trial = job.clone();
    for test in (1..job.nets.len()).filter(has_own_batch) {
        trial = with_smallest_batch(&trial, test).unwrap_or(trial);
    }
    let mut changes = Vec::new();
    for net in (0..job.nets.len()).filter(has_own_batch) {
        for sharing in job.nets_sharing_batch(net) {
            trial.nets[sharing] = job.nets[sharing].clone();
        }
        let anew;
        let current = if job.nets.len() == 1 {
            estimate
        } else {
            anew = trial.estimate();
            &anew
        };
        if is_safe(&trial, current, budget) {
            continue;
        }
        let mut change = unchanged_batch(job, net, &repeats[net])?;
        let room = largest_batch(&trial, current, net, budget)?;
        let largest = room.largest?;
        let sizes = divisors(common_samples(&change)).into_iter().rev();
        // A smaller batch does not always need less memory, so check each candidate size.
        (change.to, trial) = sizes
            .filter(|size| *size <= largest && size % room.step == 0 && !change.phases.is_empty())
            .chain([largest])
            .map(|size| (size, trial.with_batch(net, size)))
            .find(|(_, smaller)| fits(smaller))?;
        changes.push(change);
    }
    Some((changes, trial))
}

fn unchanged_batch<'a>(
    job: &Job<'a>,
    net: usize,
    repeats: &[Repeat<'a>],
) -> Option<BatchChange<'a>> {
    let size = job.nets[net].batch?.size;
    let phase_of = |net| if net == 0 { Phase::Train } else { Phase::Test };
    let mut phases = match job.mode {
        Mode::Train => Vec::from_iter(job.nets_sharing_batch(net).map(phase_of)),
        Mode::Inference => Vec::from_iter(repeats.first().map(|_| Phase::Test)),
    };
    phases.dedup();
    Some(BatchChange {
        net,
        feeds_batch_norm: phases.contains(&Phase::Train) && normalises_by_batch(&job.nets[0]),
        phases,
        from: size,
        to: size,
        repeats: repeats.to_vec(),
    })
}

/// Returns the greatest common divisor of batch × `iter_size` and batch × `test_iter` over all solvers. With a new
/// batch size that divides it, each update and test can still use the same number of samples.
fn common_samples(change: &BatchChange) -> i64 {
    let counts = Vec::from_iter(change.repeats.iter().map(Repeat::count));
    let divides_all = |divisor: &i64| counts.iter().all(|count| count % divisor == 0);
    let shared = divisors(counts.first().copied().unwrap_or(1))
        .into_iter()
        .rfind(divides_all);
    change.from.saturating_mul(shared.unwrap_or(1))
}

fn normalises_by_batch(net: &Analysis) -> bool {
    net.layers_of(Operation::BatchNorm)
        .chain(net.layers_of(Operation::FusedBatchNorm))
        .any(|(_, layer)| {
            let stored = layer.settings("batch_norm_param").flag("use_global_stats");
            stored.is_none_or(|stored| !stored.value)
        })
}

/// Returns the reason why no batch size makes the run fit.
fn obstacle(job: &Job, estimate: &Estimate, budget: &Budget) -> Outcome {
    let Some(fit) = largest_batch(job, estimate, 0, budget) else {
        return Outcome::NoBatch;
    };
    if fit.is_fixed {
        return Outcome::FixedBatch(fit);
    }
    // Building without cuDNN cannot help if the weights alone do not fit. Also skip it if the CUDA version is unknown,
    // because the caller then searches again with an older version.
    let may_help = estimate.ledger.of_kind(Kind::Weights) <= budget.free()
        && job.platform.current_alternative().is_none();
    let plain = may_help.then(|| job.without_cudnn());
    Outcome::NoBatchFits {
        fit,
        without_cudnn: plain
            .and_then(|plain| largest_batch(&plain, &plain.estimate(), 0, budget)?.largest),
    }
}

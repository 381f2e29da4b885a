//! Which batches to change when a run does not fit, and the edits that do it.

use super::advice::Edits;
use crate::analysis::memory::{
    Budget, Estimate, Fit, Job, Kind, Mode, fitting_batches, largest_batch,
};
use crate::base::finding::Edit;
use crate::base::source::Spanned;
use crate::lint::rules::prelude::*;

pub struct BatchAdvice {
    /// The net whose batch the finding points at.
    pub net: usize,
    pub text: String,
    /// The new size for each net that is to change.
    batches: Vec<(usize, i64)>,
}

impl BatchAdvice {
    pub fn new(job: &Job, estimate: &Estimate, budget: &Budget) -> Self {
        let (net, fit) = batch_to_change(job, estimate, budget);
        let Some(fit) = fit.filter(|_| !estimate.is_lower_bound()) else {
            return Self::saying(
                net,
                "Some sizes are unknown, so no batch size can be recommended: `caffelint memory` \
                 says what is missing.",
            );
        };
        if let Some(largest) = fit.largest {
            let size = samples(job, net).and_then(|samples| fit.keeping(samples));
            let mut advice = Self::lowering(job, &[(net, size.map_or(largest, |(size, _)| size))]);
            advice.text += &multiples(fit);
            return advice;
        }
        if job.nets.len() > 1
            && let Some(sizes) = fitting_batches(job, budget)
        {
            let mut advice = Self::lowering(job, &Vec::from_iter(sizes.into_iter().enumerate()));
            advice
                .text
                .insert_str(0, "No one batch is small enough alone. ");
            return advice;
        }
        if fit.is_fixed {
            let remedy = if fit.is_reshapes_doing {
                "change those with it, or write them with 0 and -1"
            } else {
                "--batch-size shows which"
            };
            return Self::saying(
                net,
                format!("The batch size is tied to {}: {remedy}.", fit.tie()),
            );
        }
        let remedy = match largest_without_cudnn(job, estimate, budget) {
            Some(largest) => {
                format!("in a Caffe built without cuDNN, which is slower, {largest} does")
            }
            None => "use smaller inputs, a smaller net or a larger card".to_owned(),
        };
        Self::saying(
            net,
            format!(
                "Even batch size {} does not fit: {remedy}.{}",
                fit.step,
                multiples(fit)
            ),
        )
    }

    fn saying(net: usize, text: impl Into<String>) -> Self {
        Self {
            net,
            text: text.into(),
            batches: Vec::new(),
        }
    }

    fn lowering(job: &Job, wanted: &[(usize, i64)]) -> Self {
        // Nets that share a data layer have one number between them.
        let place = |net: usize| {
            let net = &job.nets[net];
            Some((net.net.block.document.id, net.batch?.written.span))
        };
        let new_size = |net: usize| {
            let shared = wanted
                .iter()
                .filter(|&&(other, _)| place(other) == place(net));
            let size = shared.map(|&(_, size)| size).min()?;
            (size < job.nets[net].batch?.size).then_some((net, size))
        };
        let batches: Vec<_> = (0..job.nets.len()).filter_map(new_size).collect();
        let sentences: Vec<_> = batches
            .iter()
            .map(|&(net, size)| sentence(job, net, size))
            .collect();
        Self {
            net: batches.first().map_or(0, |&(net, _)| net),
            text: sentences.join(" "),
            batches,
        }
    }

    /// The new size of the batch that the finding points at.
    pub fn size(&self) -> Option<i64> {
        self.batches.first().map(|&(_, size)| size)
    }

    /// Each batch, and the solver's setting that makes up for it.
    pub fn edits<'a>(&self, job: &Job<'a>) -> Option<Edits<'a>> {
        let mut edits = Edits::new();
        for &(net, size) in &self.batches {
            edits.push((
                job.nets[net].net.block.document,
                new_batch(&job.nets[net], size)?,
            ));
            let Some((solver, steps)) = job.solver.zip(steps(job, net, size)) else {
                continue;
            };
            let steps = steps.to_string();
            let edit = match (net, solver.block.int("iter_size")) {
                (0, Some(given)) => Edit::new(given.span, steps),
                (0, None) => solver
                    .block
                    .insertion("iter_size", &steps)?
                    .into_edits()
                    .pop()?,
                _ => Edit::new(test_iter(job, net)?.span, steps),
            };
            edits.push((solver.block.document, edit));
        }
        Some(edits)
    }
}

fn largest_without_cudnn(job: &Job, estimate: &Estimate, budget: &Budget) -> Option<i64> {
    // No build and no batch makes the weights smaller.
    if estimate.ledger.of_kind(Kind::Weights) > budget.free() {
        return None;
    }
    let plain = job.without_cudnn();
    largest_batch(&plain, &plain.estimate(), 0, budget)?.largest
}

fn sentence(job: &Job, net: usize, size: i64) -> String {
    let Some(steps) = steps(job, net, size) else {
        return format!("The largest batch that fits is {size}.");
    };
    if net > 0 {
        let setting = match test_iter(job, net) {
            Some(_) => format!("test_iter: {steps}"),
            None => format!("a test_iter {steps} times as large"),
        };
        return format!(
            "A run with a test batch size {size} fits, and {setting} in the solver tests as many samples."
        );
    }
    let effective = effective_batch(job);
    let keeps = if effective % size == 0 {
        "keeps"
    } else {
        "comes near to"
    };
    let mut text = format!(
        "Batch size {size} with iter_size: {steps} in the solver fits, and {keeps} the effective batch of {effective}."
    );
    if normalises_by_batch(&job.nets[0]) {
        text += " BatchNorm will take its statistics from the smaller batch, and iter_size does not make up for that.";
    }
    text
}

fn normalises_by_batch(net: &Analysis) -> bool {
    net.layers_of(Operation::BatchNorm)
        .chain(net.layers_of(Operation::FusedBatchNorm))
        .any(|(_, layer)| {
            let stored = layer.settings("batch_norm_param").flag("use_global_stats");
            stored.is_none_or(|stored| !stored.value)
        })
}

/// What a smaller batch should keep: the samples of one update, or of one test. Inference has none.
fn samples(job: &Job, net: usize) -> Option<i64> {
    if net == 0 {
        return (job.mode == Mode::Train).then(|| effective_batch(job));
    }
    let batches = test_iter(job, net).map_or(1, |given| given.value.max(1));
    Some(job.nets[net].batch?.size.saturating_mul(batches))
}

/// The `iter_size` or `test_iter` with which a batch of `size` sees as many samples.
fn steps(job: &Job, net: usize, size: i64) -> Option<i64> {
    Some((samples(job, net)? - 1) / size + 1)
}

/// `None` if a test net could not be read, since it is then unclear whose each one is.
fn test_iter(job: &Job, net: usize) -> Option<Spanned<i64>> {
    let solver = job
        .solver
        .filter(|solver| solver.nets().len() == job.nets.len())?;
    solver.block.ints("test_iter").nth(net.checked_sub(1)?)
}

fn effective_batch(job: &Job) -> i64 {
    let iter_size = job
        .solver
        .map_or(1, |solver| solver.block.int_or_default("iter_size").max(1));
    job.nets[0]
        .batch
        .map_or(1, |batch| batch.size)
        .saturating_mul(iter_size)
}

fn multiples(fit: Fit) -> String {
    if fit.step == 1 {
        return String::new();
    }
    format!(
        " It is tied to {}, and must be a multiple of {}.",
        fit.tie(),
        fit.step
    )
}

/// A test batch costs nothing to shrink, so it is the one if that is enough and it is no small part of the total.
fn batch_to_change(job: &Job, estimate: &Estimate, budget: &Budget) -> (usize, Option<Fit>) {
    let fits = |fit: Option<Fit>| fit.is_some_and(|fit| fit.largest.is_some());
    let share = |net: usize| {
        estimate.ledger.by_node[net]
            .iter()
            .copied()
            .fold(0, u64::saturating_add)
    };
    let training = largest_batch(job, estimate, 0, budget);
    if let Some(test) = (1..job.nets.len()).max_by_key(|&net| share(net))
        && (share(test) > share(0) || !fits(training))
    {
        let testing = largest_batch(job, estimate, test, budget);
        if fits(testing) {
            return (test, testing);
        }
    }
    (0, training)
}

/// Only where the file's one number is the whole change.
fn new_batch(net: &Analysis, size: i64) -> Option<Edit> {
    let batch = net.batch?;
    let sources = net.layers().filter(|(_, layer)| layer.bottoms.is_empty());
    let is_declared = net.plans[batch.node].is_declared;
    let numbers: usize = sources
        .map(|(_, layer)| if is_declared { layer.tops.len() } else { 1 })
        .sum();
    let is_written =
        net.net.block.document.source.text(batch.written.span) == batch.size.to_string();
    (numbers == 1 && is_written).then(|| Edit::new(batch.written.span, size.to_string()))
}

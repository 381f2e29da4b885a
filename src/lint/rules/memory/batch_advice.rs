//! Which batches to change when a run does not fit, and the edits that do it.

use crate::analysis::memory::{Budget, Estimate, Fit, Job, Mode, fitting_batches, largest_batch};
use crate::base::finding::Edit;
use crate::caffe::model::Document;
use crate::lint::rules::prelude::*;

#[derive(Default)]
pub struct Advice {
    /// The net whose batch the finding points at.
    pub net: usize,
    pub text: String,
    /// The new size for each net that is to change, that net first.
    batches: Vec<(usize, i64)>,
    /// What then keeps the effective batch.
    iter_size: Option<i64>,
}

impl Advice {
    pub fn new(job: &Job, estimate: &Estimate, budget: &Budget) -> Self {
        let (net, fit) = batch_to_change(job, estimate, budget);
        let fit = match fit {
            Some(fit) if !estimate.is_lower_bound() => fit,
            _ => {
                return Self::saying(
                    net,
                    "Some sizes are unknown, so no batch size can be recommended: `caffelint memory` \
                 says what is missing.",
                );
            }
        };
        if let Some(largest) = fit.largest {
            return Self::one_batch(job, net, fit, largest);
        }
        if job.nets.len() > 1
            && let Some(sizes) = fitting_batches(job, budget)
        {
            return Self::every_batch(job, &sizes);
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
        Self::saying(
            net,
            format!(
                "Even batch size {} does not fit: use smaller inputs, a smaller net or a larger card.{}",
                fit.step,
                multiples(fit)
            ),
        )
    }

    fn saying(net: usize, text: impl Into<String>) -> Self {
        Self {
            net,
            text: text.into(),
            ..Self::default()
        }
    }

    fn one_batch(job: &Job, net: usize, fit: Fit, largest: i64) -> Self {
        let mut advice = Self::saying(net, format!("The largest batch that fits is {largest}."));
        advice.batches = vec![(net, largest)];
        let effective = effective_batch(job);
        if net > 0 {
            advice.text += " Raise test_iter to test as many samples.";
        } else if job.mode == Mode::Train
            && let Some((size, steps)) = fit.keeping(effective)
        {
            advice.text += &format!(
                " Batch size {size} with iter_size: {steps} in the solver keeps the effective \
                 batch of {effective}."
            );
            advice.batches = vec![(net, size)];
            advice.iter_size = Some(steps);
        }
        advice.text += &multiples(fit);
        advice
    }

    fn every_batch(job: &Job, sizes: &[i64]) -> Self {
        let effective = effective_batch(job);
        let steps = effective / sizes[0];
        Self {
            net: 0,
            text: format!(
                "No one batch is small enough alone. Batch size {} fits with a test batch size {}. \
                 In the solver, iter_size: {steps} keeps the effective batch of {effective}; raise \
                 test_iter to test as many samples.",
                sizes[0],
                listed(&sizes[1..], "and")
            ),
            batches: sizes.iter().copied().enumerate().collect(),
            iter_size: Some(steps),
        }
    }

    pub fn attach_fix(&self, job: &Job, finding: Finding) -> Finding {
        let Some(&(_, size)) = self.batches.first() else {
            return finding;
        };
        let mut finding = finding.label(format!("{size} fits"));
        let Some(edits) = self.edits(job) else {
            return finding;
        };
        let own = job.nets[self.net].net.block.document.id;
        let mut fix = Fix {
            title: format!("Use batch size {size}"),
            safe: false,
            edits: Vec::new(),
        };
        for (document, edit) in edits {
            if document.id == own {
                fix.edits.push(edit);
            } else {
                finding
                    .edits_elsewhere
                    .push((document.source.clone(), edit));
            }
        }
        finding.fix(fix)
    }

    fn edits<'a>(&self, job: &Job<'a>) -> Option<Vec<(&'a Document, Edit)>> {
        let mut edits: Vec<(&Document, Edit)> = Vec::new();
        for &(net, size) in &self.batches {
            let document = job.nets[net].net.block.document;
            let edit = new_batch(&job.nets[net], size)?;
            // Nets that share a data layer have one number between them.
            if edits
                .iter()
                .any(|(other, earlier)| other.id == document.id && earlier.span == edit.span)
            {
                return None;
            }
            edits.push((document, edit));
        }
        if let Some((solver, steps)) = job.solver.zip(self.iter_size) {
            let edit = match solver.block.int("iter_size") {
                Some(given) => Edit::new(given.span, steps.to_string()),
                None => solver
                    .block
                    .insertion("iter_size", &steps.to_string())?
                    .edits
                    .pop()?,
            };
            edits.push((solver.block.document, edit));
        }
        Some(edits)
    }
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

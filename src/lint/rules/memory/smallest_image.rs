//! Reports a run whose image size is unknown, but which does not fit in GPU memory even at the smallest size.

use crate::analysis::memory::{Budget, ImageSizes, Job, Mode, Verdict};
use crate::base::wording::bytes;
use crate::lint::rules::prelude::*;

/// The finding is only a warning, because the estimate assumes square images and guesses their number of channels.
pub fn finding(job: &Job, budget: &Budget) -> Option<Finding> {
    let smallest = ImageSizes::of(job)?.smallest()?;
    let (side, estimate) = (smallest.side, &smallest.estimate);
    if budget.verdict(estimate) != Verdict::Exceeds {
        return None;
    }
    let net = &job.nets[0];
    let activity = if job.mode == Mode::Train {
        "training"
    } else {
        "inference"
    };
    let batch = net
        .batch
        .map(|batch| format!(" at batch size {}", batch.size));
    let message = format!(
        "{activity}{} needs {} {} {} even for the smallest image that the net \
             accepts ({side}×{side}), and only {} are free",
        batch.unwrap_or_default(),
        estimate.nearness(),
        bytes(estimate.total()),
        job.platform.caption(),
        bytes(budget.free())
    );
    let help = "Lower the batch size. caffelint cannot say by how much, because the image size is unknown.";
    let assumed = Some(job.trial_assumptions()).filter(|assumed| !assumed.is_empty());
    let span = net
        .batch
        .map_or(net.net.block.head(), |batch| batch.written.span);
    let mut finding = Finding::new(span, message)
        .help(help)
        .notes(
            assumed.map(|assumed| format!("The estimate assumes that {}.", listed(assumed, "and"))),
        )
        .severity(Severity::Warning);
    finding.excess_bytes = Some(estimate.total() - budget.free());
    Some(finding)
}

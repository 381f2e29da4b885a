//! Reports a run whose image size is unknown, but which does not fit in GPU memory even at the smallest size.

use crate::analysis::memory::{Budget, ImageSizes, Job, SizedRun, Verdict};
use crate::base::wording::{bytes, that_clauses};
use crate::lint::rules::prelude::*;

/// The finding is only a warning, because the estimate guesses the images' number of channels.
pub fn finding(job: &Job, budget: &Budget) -> Option<Finding> {
    let exceeds = |run: &SizedRun| budget.verdict(&run.estimate) == Verdict::Exceeds;
    let mut sizes = ImageSizes::of(job)?;
    let square = sizes.smallest_square();
    if square.as_ref().is_some_and(|square| !exceeds(square)) {
        return None;
    }
    let SizedRun {
        height,
        width,
        estimate,
        ..
    } = sizes.smallest_oblong().or(square).filter(exceeds)?;
    let net = &job.nets[0];
    let message = format!(
        "{} needs {} {} {} even for the smallest image that the net \
             accepts ({height}×{width}), and only {} are free",
        job.describe(),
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
        .notes(assumed.map(|assumed| format!("The estimate assumes {}.", that_clauses(assumed))))
        .severity(Severity::Warning);
    finding.excess_bytes = Some(estimate.total() - budget.free());
    Some(finding)
}

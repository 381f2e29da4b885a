//! The part of the memory report for a run whose image size is unknown.

use std::io::{self, Write};

use super::Page;
use crate::analysis::memory::{Budget, Estimate, ImageSizes, Job, Verdict};
use crate::base::gap::Cause;
use crate::base::wording::{bytes, listed};
use crate::report::{inert, table};

#[derive(Default)]
pub struct BySize {
    /// For some common image sizes: the side length, the total memory, and whether it fits (if the GPU's memory is
    /// known).
    pub usual: Vec<(i64, u64, Option<Verdict>)>,
    /// The side of the largest square image that fits in GPU memory, or 0 if none fits. `None` if the GPU's memory is
    /// unknown or the size cannot be computed.
    pub largest: Option<i64>,
    /// The smallest image side that the nets accept.
    pub smallest: Option<i64>,
    /// The batch size that these figures are for.
    pub batch: Option<i64>,
    /// What these figures assume about the inputs.
    pub assumptions: Vec<String>,
    /// Set if the total memory cannot be estimated even with a known image size. It gives the reason.
    pub blocker: Option<Cause>,
}

impl BySize {
    /// Estimates the memory at several image sizes. The result is empty if the total is already
    /// known.
    pub(super) fn of(job: &Job, estimate: &Estimate, budget: Option<&Budget>) -> Self {
        let blocked = |job: &Job, estimate| Self {
            blocker: job.blocker(estimate),
            ..Self::default()
        };
        let Some(mut sizes) = ImageSizes::of(job).filter(|_| estimate.is_lower_bound()) else {
            return blocked(job, estimate);
        };
        let Some(smallest) = sizes.smallest() else {
            return match sizes.too_large_at {
                Some(side) => Self {
                    largest: budget.map(|_| 0),
                    smallest: Some(side),
                    batch: job.nets[0].batch.map(|batch| batch.size),
                    ..Self::default()
                },
                None => blocked(job, estimate),
            };
        };
        if smallest.estimate.is_lower_bound() {
            return blocked(&smallest.job, &smallest.estimate);
        }
        let usual = sizes.usual(smallest.side).into_iter().map(|run| {
            let verdict = budget.map(|budget| budget.verdict(&run.estimate));
            (run.side, run.estimate.total(), verdict)
        });
        Self {
            usual: usual.collect(),
            largest: budget.map(|budget| sizes.largest_side(&smallest, budget)),
            smallest: Some(smallest.side),
            batch: smallest.job.nets[0].batch.map(|batch| batch.size),
            assumptions: job
                .trial_assumptions()
                .into_iter()
                .chain(smallest.job.approximated_types())
                .collect(),
            blocker: None,
        }
    }
}

impl Page<'_> {
    /// Returns sentences that give the largest image that fits, and the assumptions behind the
    /// figures.
    pub fn image_size_answer(&self) -> Vec<String> {
        let BySize {
            largest,
            smallest,
            batch,
            assumptions,
            ..
        } = &self.by_size;
        let batch = batch
            .map(|size| format!(" at batch size {size}"))
            .unwrap_or_default();
        let answer = largest.zip(*smallest).map(|sides| match sides {
            (0, side) => format!(
                "Even the smallest image that the net accepts ({side}×{side}) does not fit{batch}."
            ),
            (side, _) => format!("The largest square image that fits{batch} is {side}×{side}."),
        });
        let assumed = (!assumptions.is_empty())
            .then(|| format!("These figures assume that {}.", listed(assumptions, "and")));
        answer.into_iter().chain(assumed).collect()
    }

    pub(super) fn write_image_sizes(&self, out: &mut dyn Write) -> io::Result<()> {
        let BySize { usual, blocker, .. } = &self.by_size;
        if !usual.is_empty() {
            writeln!(
                out,
                "\nThe image size is unknown. At some usual sizes, the run needs:"
            )?;
            let row = |&(side, total, verdict): &(i64, u64, Option<Verdict>)| {
                let verdict = match verdict {
                    None | Some(Verdict::Unknown) => "",
                    Some(Verdict::Fits) => "fits",
                    Some(Verdict::MayFit | Verdict::DependsOnToolkit) => "may fit",
                    Some(Verdict::Exceeds) => "does not fit",
                };
                [format!("{side}×{side}"), bytes(total), verdict.to_owned()]
            };
            table::write(out, "  ", &Vec::from_iter(usual.iter().map(row)), 1)?;
        }
        let blocked = blocker
            .iter()
            .map(|cause| format!("The total cannot be computed. {}", cause.reason()));
        for sentence in blocked.chain(self.image_size_answer()) {
            writeln!(out, "{}", inert(&sentence))?;
        }
        Ok(())
    }
}

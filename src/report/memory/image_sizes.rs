//! The part of the memory report for a run whose image size is unknown.

use std::io::{self, Write};

use super::Page;
use crate::analysis::memory::{Budget, Estimate, ImageSizes, Job, SizedRun, Verdict};
use crate::base::gap::Cause;
use crate::base::wording::{bytes, that_clauses};
use crate::report::{inert, table};

#[derive(Default)]
pub struct BySize {
    /// For some common image sizes: the side length, the total memory, and whether it fits (if the GPU's memory is
    /// known).
    pub usual: Vec<(i64, u64, Option<Verdict>)>,
    /// The side of the largest square image that fits in GPU memory, or 0 if none fits. `None` if the GPU's memory is
    /// unknown or the size cannot be computed.
    pub largest: Option<i64>,
    /// The side of the smallest square image that the nets accept.
    pub smallest: Option<i64>,
    /// The smallest image that the nets accept, if it is not square. Set only if no square image fits.
    oblong: Option<Oblong>,
    /// The batch size that these figures are for.
    pub batch: Option<i64>,
    /// What these figures assume about the inputs.
    pub assumptions: Vec<String>,
    /// Set if the total memory cannot be estimated even with a known image size. It gives the reason.
    pub blocker: Option<Cause>,
}

struct Oblong {
    height: i64,
    width: i64,
    total: u64,
    verdict: Option<Verdict>,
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
        let Some(smallest) = sizes.smallest_square() else {
            if let Some(run) = sizes.smallest_oblong() {
                if run.estimate.is_lower_bound() {
                    return blocked(&run.job, &run.estimate);
                }
                return Self {
                    oblong: Some(Oblong::of(&run, budget)),
                    ..Self::assuming(job, &run)
                };
            }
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
        let usual = sizes.usual(smallest.height).into_iter().map(|run| {
            let verdict = budget.map(|budget| budget.verdict(&run.estimate));
            (run.height, run.estimate.total(), verdict)
        });
        let largest = budget.map(|budget| sizes.largest_side(&smallest, budget));
        let oblong = (largest == Some(0))
            .then(|| sizes.smallest_oblong())
            .flatten();
        Self {
            usual: usual.collect(),
            largest,
            smallest: Some(smallest.height),
            oblong: oblong.map(|run| Oblong::of(&run, budget)),
            ..Self::assuming(job, &smallest)
        }
    }

    /// Returns an answer that holds only the batch size and the assumptions of `run`.
    fn assuming(job: &Job, run: &SizedRun) -> Self {
        let assumptions = job.trial_assumptions().into_iter();
        Self {
            batch: run.job.nets[0].batch.map(|batch| batch.size),
            assumptions: assumptions.chain(run.job.approximated_types()).collect(),
            ..Self::default()
        }
    }

    /// Whether the run is too large for the card at every image size.
    pub(super) fn never_fits(&self) -> bool {
        match &self.oblong {
            Some(oblong) => oblong
                .verdict
                .is_some_and(|verdict| verdict != Verdict::Fits),
            None => self.largest == Some(0),
        }
    }
}

impl Oblong {
    fn of(run: &SizedRun, budget: Option<&Budget>) -> Self {
        Self {
            height: run.height,
            width: run.width,
            total: run.estimate.total(),
            verdict: budget.map(|budget| budget.verdict(&run.estimate)),
        }
    }

    fn sentence(&self, batch: &str) -> String {
        let Self {
            height,
            width,
            total,
            verdict,
        } = *self;
        let verdict = verdict_words(verdict).map(|words| format!(", which {words}"));
        format!(
            "The smallest image that the net accepts has height {height} and width {width}. With such images{batch}, \
             the run needs about {}{}.",
            bytes(total),
            verdict.unwrap_or_default()
        )
    }
}

fn verdict_words(verdict: Option<Verdict>) -> Option<&'static str> {
    match verdict? {
        Verdict::Unknown => None,
        Verdict::Fits => Some("fits"),
        Verdict::MayFit | Verdict::DependsOnToolkit => Some("may fit"),
        Verdict::Exceeds => Some("does not fit"),
    }
}

impl Page<'_> {
    /// Returns sentences that give the largest image that fits, and the assumptions behind the
    /// figures.
    pub fn image_size_answer(&self) -> Vec<String> {
        let BySize {
            largest,
            smallest,
            oblong,
            batch,
            assumptions,
            ..
        } = &self.by_size;
        let batch = batch
            .map(|size| format!(" at batch size {size}"))
            .unwrap_or_default();
        let answer = largest.zip(*smallest).map(|sides| match sides {
            (0, side) => format!(
                "Even the smallest square image that the net accepts ({side}×{side}) does not fit{batch}."
            ),
            (side, _) => format!("The largest square image that fits{batch} is {side}×{side}."),
        });
        let assumed = (!assumptions.is_empty())
            .then(|| format!("These figures assume {}.", that_clauses(assumptions)));
        let oblong = oblong.as_ref().map(|oblong| oblong.sentence(&batch));
        [answer, oblong, assumed].into_iter().flatten().collect()
    }

    pub(super) fn write_image_sizes(&self, out: &mut dyn Write) -> io::Result<()> {
        let BySize { usual, blocker, .. } = &self.by_size;
        if !usual.is_empty() {
            writeln!(
                out,
                "\nThe image size is unknown. At some usual sizes, the run needs:"
            )?;
            let row = |&(side, total, verdict): &(i64, u64, Option<Verdict>)| {
                let verdict = verdict_words(verdict).unwrap_or_default();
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

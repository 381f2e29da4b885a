//! Estimates memory at several image sizes, for a run whose files do not state the size.

use std::rc::Rc;

use super::search::is_safe;
use super::{Budget, Estimate, Job};
use crate::analysis::shapes::{Analysis, Sweep, Trial, first_that_works};
use crate::base::gap::{Cause, Gap};
use crate::base::shape::Dim;

/// The largest image side to try.
const LONGEST_SIDE: i64 = 16_384;
const USUAL_SIDES: [i64; 6] = [32, 64, 128, 224, 512, 1024];
/// If the net rejects an image size, try sizes up to this many pixels larger. That covers a net that halves its image
/// eight times.
const REACH: i64 = 256;

/// A training or inference run, analysed with images of one size.
pub struct SizedRun<'a> {
    pub height: i64,
    pub width: i64,
    pub job: Job<'a>,
    pub estimate: Estimate,
}

pub struct ImageSizes<'j, 'a> {
    job: &'j Job<'a>,
    /// One image size search for each net whose image size is unknown.
    sweeps: Vec<Sweep<'j, 'a>>,
    /// A side at which a blob has more than INT_MAX values, while the nets reject every smaller side as too small.
    pub too_large_at: Option<i64>,
}

impl<'j, 'a> ImageSizes<'j, 'a> {
    /// Prepares the search over image sizes. Returns `None` if no net has an image of unknown size.
    pub fn of(job: &'j Job<'a>) -> Option<Self> {
        let sweep = |net: &'j Rc<Analysis<'a>>| {
            let images = net.open_images();
            (!images.is_empty()).then(|| Sweep::new(net, images))
        };
        let sweeps = Vec::from_iter(job.nets.iter().filter_map(sweep));
        (!sweeps.is_empty()).then_some(Self {
            job,
            sweeps,
            too_large_at: None,
        })
    }

    /// Estimates memory at the smallest square image that all nets accept. The total is a lower bound if other sizes
    /// are unknown.
    pub fn smallest_square(&mut self) -> Option<SizedRun<'a>> {
        self.first(1..=LONGEST_SIDE)
    }

    /// Estimates memory at the smallest height and the smallest width that all nets accept. Returns `None` if these
    /// two are equal, or do not work together.
    pub fn smallest_oblong(&self) -> Option<SizedRun<'a>> {
        let smallest = |size: fn(Dim) -> [Dim; 2]| {
            // A new search has its own limit on the work.
            let mut sizes = Self::of(self.job)?;
            first_that_works(1..=LONGEST_SIDE, |side| sizes.trial(size(side.into())))?
        };
        let height = smallest(|side| [side, Dim::UNKNOWN])?;
        let width = smallest(|side| [Dim::UNKNOWN, side])?;
        (height != width).then(|| self.at(height, width))?
    }

    /// Estimates memory at a few common image sizes. If a net rejects a size, the next larger valid size is used.
    pub fn usual(&mut self, smallest: i64) -> Vec<SizedRun<'a>> {
        let sides = USUAL_SIDES.into_iter().map(|side| side.max(smallest));
        let mut runs = Vec::from_iter(sides.filter_map(|side| self.first(side..side + REACH)));
        if runs.is_empty() {
            runs.extend(self.first(smallest..=smallest));
        }
        runs.dedup_by_key(|run| run.height);
        runs
    }

    /// Returns the largest image side that fits with the safety margin, or 0 if even the smallest side does not fit.
    pub fn largest_side(&mut self, smallest: &SizedRun, budget: &Budget) -> i64 {
        let fits = |run: &SizedRun| {
            !run.estimate.is_lower_bound() && is_safe(&run.job, &run.estimate, budget)
        };
        if !fits(smallest) {
            return 0;
        }
        let (mut best, mut highest) = (smallest.height, LONGEST_SIDE);
        while best < highest {
            // At most double the side in each step, to avoid trying very large sizes.
            let middle = (best + 1).midpoint(highest).min(2 * best);
            match self.first(middle..=highest.min(middle + REACH)) {
                Some(run) if fits(&run) => best = run.height,
                _ => highest = middle - 1,
            }
        }
        best
    }

    /// Estimates memory at the first image size in `sides` that every net accepts. `sides` must be in increasing order.
    fn first(&mut self, sides: impl Iterator<Item = i64>) -> Option<SizedRun<'a>> {
        let mut has_clashed = false;
        for side in sides {
            match self.trial([side.into(); 2]) {
                Trial::Works => return self.at(side, side),
                Trial::TooLarge => {
                    // After a clash, the size limit may only hide the same clash.
                    self.too_large_at = (!has_clashed).then_some(side);
                    return None;
                }
                Trial::NotTried => return None,
                Trial::Clash(_) => has_clashed = true,
                Trial::TooSmall => {}
            }
        }
        None
    }

    /// Tries one image size on every net, and returns the first failure.
    fn trial(&mut self, [height, width]: [Dim; 2]) -> Trial {
        let mut trials = self.sweeps.iter_mut().map(|sweep| sweep.at(height, width));
        trials
            .find(|trial| *trial != Trial::Works)
            .unwrap_or(Trial::Works)
    }

    /// Estimates memory for images of one size. Returns `None` if a net has an error at that size, possibly because
    /// the guessed channel count is wrong.
    fn at(&self, height: i64, width: i64) -> Option<SizedRun<'a>> {
        let mut job = self.job.clone();
        for net in &mut job.nets {
            let sized = net.at_image_size(height, width);
            if sized.abort_count() > net.abort_count() {
                return None;
            }
            *net = Rc::new(sized);
        }
        Some(SizedRun {
            height,
            width,
            estimate: job.estimate(),
            job,
        })
    }
}

impl Job<'_> {
    /// Returns the reason why some buffer sizes are unknown: the first unknown layer with a known input, or else an
    /// input of unknown size.
    pub fn blocker(&self, estimate: &Estimate) -> Option<Cause> {
        let &(net, _) = estimate.ledger.unknown.first()?;
        let net = &self.nets[net];
        let origin = net.layers().find_map(|(id, layer)| {
            let is_passed = net.plans[id].is_valid || net.plans[id].is_approximate;
            let input = net.graph.node(id).bottoms.first()?;
            (!is_passed && net.is_sized(*input)).then(|| layer.block.span())
        });
        let gaps = net.gaps();
        let is_at_origin = |gap: &&Gap| {
            origin
                .zip(gap.span)
                .is_some_and(|(layer, gap)| layer.touches(gap.start()))
        };
        let gap = gaps.iter().find(is_at_origin).or(gaps.first());
        Some(gap.map_or(Cause::Faulty, |gap| gap.cause.clone()))
    }
}

//! Finds shape errors that occur at every image size, in a net that does not state its image size.

use std::ops::RangeInclusive;

use super::sweep::{Sweep, Trial, first_that_works};
use super::{Analysis, AssumedSize, SizeSource};
use crate::base::fault::{Certainty, Fault, FaultKind};
use crate::base::shape::{Dim, shape};
use crate::base::wording::quoted;
use crate::caffe::graph::VersionId;

/// The first size to try, because most nets work at it. The example size in a finding is also searched from here.
const USUAL_SIDE: i64 = 256;
const LONGEST_SIDE: i64 = 1024;
/// The most image inputs to check in one net.
const MOST_IMAGES: usize = 4;

/// Up to this size, two branches with different strides may both shrink to one pixel, and so match by accident.
const TINY_SIDE: i64 = 16;

/// An image size to use as the example in the finding.
struct Example {
    height: i64,
    width: i64,
    extent: Extent,
}

/// The image sizes at which the net fails, besides the size shown in the message.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Every height fails, or every width, or even the smallest image is too large.
    All,
    /// The error depends on both height and width, and only some pairs of them were tried.
    AllTried,
    AllButTiny,
}

impl Analysis<'_> {
    /// Reports an error if the net fails at every size of one image input. The sizes of any other image inputs stay unknown.
    pub(super) fn add_fault_of_every_size(&mut self) {
        if self.abort_count() > 0 {
            return;
        }
        let mut images = self.open_images().into_iter().take(MOST_IMAGES);
        let fault =
            images.find_map(|image| self.fault_at(image, &self.failure_of_every_size(image)?));
        self.faults.extend(fault);
    }

    /// Returns the range of sides to try. It is wider if the net has a large fixed size, for example in a Reshape,
    /// because only a much larger image can match that size.
    pub(super) fn sides_to_try(&self) -> RangeInclusive<i64> {
        const MOST_DOWNSAMPLING: i64 = 64;
        let fixed = self
            .shapes
            .iter()
            .flat_map(|shape| shape.dims().iter().skip(2));
        let longest = fixed.filter_map(|side| side.get()).max().unwrap_or(0);
        1..=LONGEST_SIDE.max(longest.saturating_mul(MOST_DOWNSAMPLING))
    }

    fn failure_of_every_size(&self, image: VersionId) -> Option<Example> {
        let mut sweep = Sweep::new(self, vec![image]);
        // If the net fails even with an unknown height and width, its input is not a 4-D image.
        if sweep.square(USUAL_SIDE) == Trial::Works
            || sweep.at(Dim::UNKNOWN, Dim::UNKNOWN) != Trial::Works
        {
            return None;
        }
        let sides = self.sides_to_try();
        // Limit the range here, because `Sweep` limits only the number of layer shape checks, and some sizes need none.
        if *sides.end() > 16 * LONGEST_SIDE {
            return None;
        }
        let example = |sweep: &mut Sweep, extent| {
            let side = clearest_clash(sweep)?;
            Some(Example {
                height: side,
                width: side,
                extent,
            })
        };
        let height = first_that_works(sides.clone(), |side| sweep.at(side.into(), Dim::UNKNOWN))?;
        let width = first_that_works(sides.clone(), |side| sweep.at(Dim::UNKNOWN, side.into()))?;
        let Some((height, width)) = height.zip(width) else {
            return example(&mut sweep, Extent::All);
        };
        if sweep.at(height.into(), width.into()) == Trial::TooLarge {
            return Some(Example {
                height,
                width,
                extent: Extent::All,
            });
        }
        if height.max(width) <= TINY_SIDE && self.joins_open_branches(sweep.square(USUAL_SIDE)) {
            let larger = || TINY_SIDE + 1..=*sides.end();
            let tall = first_that_works(larger(), |side| sweep.at(side.into(), Dim::UNKNOWN))?;
            let wide = first_that_works(larger(), |side| sweep.at(Dim::UNKNOWN, side.into()))?;
            if tall.or(wide).is_none() {
                return example(&mut sweep, Extent::AllButTiny);
            }
        }
        // Some height and some width work separately, so the error depends on both. Try some combinations.
        let lines: [&dyn Fn(i64) -> [i64; 2]; 3] =
            [&|side| [side, side], &|side| [height, side], &|side| {
                [side, width]
            }];
        for line in lines {
            let at = |side| {
                let [height, width] = line(side);
                sweep.at(height.into(), width.into())
            };
            if first_that_works(sides.clone(), at)?.is_some() {
                return None;
            }
        }
        example(&mut sweep, Extent::AllTried)
    }

    /// Returns true if all mismatched bottoms depend on the image size. If one has a fixed size, a tiny image may be
    /// intended.
    fn joins_open_branches(&self, trial: Trial) -> bool {
        let Trial::Clash(node) = trial else {
            return false;
        };
        let mut bottoms = self.graph.node(node).bottoms.iter();
        bottoms.all(|&bottom| self.shapes[bottom].count_from(2).get().is_none())
    }

    /// Analyses the whole net at the example image size, and returns the first new shape error.
    fn fault_at(&self, image: VersionId, example: &Example) -> Option<Fault> {
        let Example {
            height,
            width,
            extent,
        } = *example;
        let size = AssumedSize {
            shape: self.shapes[image].merged(&shape![Dim::UNKNOWN, Dim::UNKNOWN, height, width]),
            sources: vec![SizeSource::Trial],
        };
        let sized = self.again(|overrides| drop(overrides.assumed.insert(image, size)));
        let is_new = |fault: &Fault| {
            self.faults
                .iter()
                .all(|known| known.finding.span != fault.finding.span)
        };
        let mut fault = sized.faults.into_iter().find(|fault| {
            matches!(
                fault.kind,
                FaultKind::Shape | FaultKind::DetectionHead | FaultKind::HugeBlob
            ) && is_new(fault)
        })?;
        let others = match extent {
            _ if fault.kind == FaultKind::HugeBlob => {
                "Larger images need even larger blobs".to_owned()
            }
            Extent::All => "The net fails at every other size too".to_owned(),
            Extent::AllTried => "The net fails at every other size that caffelint tried".to_owned(),
            Extent::AllButTiny => {
                format!("The net fails at every size above {TINY_SIDE}×{TINY_SIDE}")
            }
        };
        fault.finding.help.notes.push(format!(
            "The image size of {} is unknown, so the shapes shown are for \
             {height}×{width} images. {others}.",
            quoted(self.graph.versions[image].name)
        ));
        if extent != Extent::All {
            fault.certainty = Certainty::Depends;
        }
        Some(fault)
    }
}

/// Returns the square size at which the first mismatch comes latest in the net. Earlier mismatches can be avoided by
/// some size, so they are not the real error.
fn clearest_clash(sweep: &mut Sweep) -> Option<i64> {
    // Also try smaller sides, because with a large batch, the larger images exceed the blob size limit.
    let sides = (USUAL_SIDE..2 * USUAL_SIDE).chain((1..USUAL_SIDE).rev());
    let mut clashes = Vec::new();
    for side in sides {
        if side < USUAL_SIDE && !clashes.is_empty() {
            break;
        }
        if let Trial::Clash(node) = sweep.square(side) {
            clashes.push((node, side));
        }
    }
    let latest = clashes
        .into_iter()
        .min_by_key(|&(node, _)| std::cmp::Reverse(node));
    latest.map(|(_, side)| side)
}

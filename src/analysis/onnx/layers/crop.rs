//! Crop, at the offsets that the file states or at those where its two bottoms line up.

use super::{Size, Step, Value};
use crate::analysis::shapes::Analysis;
use crate::base::finding::Finding;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::formula::Formula;

const HEIGHT: usize = 2;

impl<'g> Step<'_, 'g, '_> {
    fn crop(&self, first_axis: usize, offsets: &[i64]) -> Value<'g> {
        let range = |(axis, &offset): (usize, &i64)| {
            Size::from(offset)..self.bottoms[1].size(axis) + offset
        };
        self.x().slice(
            first_axis,
            &Vec::from_iter((first_axis..).zip(offsets).map(range)),
        )
    }

    pub(super) fn stated_crop(&self, axis: usize, offsets: &[i64]) -> Value<'g> {
        // Without settings, the net may come from a fork that aligns its crops, as HED's does.
        if !self.layer.block.has("crop_param")
            && let Some([down, across]) =
                aligned_offsets(self.net, self.id).filter(|offsets| *offsets != [0, 0])
        {
            self.note(format!(
                "{} of {} starts at the corner, as in BVLC Caffe. If the net was trained in the Caffe of HED or of the first FCN, add crop_param {{ offset: {down} offset: {across} }}.",
                self.layer.title(),
                crate::base::wording::quoted(&self.layer.bottoms[0].value),
            ));
        }
        self.crop(axis, offsets)
    }

    pub(super) fn aligned_crop(&self) -> Result<Value<'g>, Box<Finding>> {
        let fits = |offsets: &[i64; 2]| {
            (HEIGHT..).zip(offsets).all(|(axis, &offset)| {
                !(self.input().shape.dim(axis) - offset).is_below(self.tops[0].dim(axis))
            })
        };
        match aligned_offsets(self.net, self.id).filter(fits) {
            Some(offsets) => Ok(self.crop(HEIGHT, &offsets)),
            None => Err(self.refusal(
                "has no offset, and its bottoms do not line up at a whole pixel",
                "Write the net for BVLC Caffe, and give the offset in crop_param.",
            )),
        }
    }
}

/// On one axis, pixel `x` of a blob lies at `scale × x + shift` in an earlier blob.
#[derive(Clone, Copy)]
struct Placement {
    scale: f64,
    shift: f64,
}

/// Where the first pixel of a Crop's second bottom lies in its first bottom.
fn aligned_offsets(net: &Analysis, crop: NodeId) -> Option<[i64; 2]> {
    Aligner {
        net,
        known: Vec::new(),
    }
    .offsets(crop)
}

struct Aligner<'n, 'a> {
    net: &'n Analysis<'a>,
    /// The offsets of the earlier crops that were met.
    known: Vec<(NodeId, [i64; 2])>,
}

impl Aligner<'_, '_> {
    /// Bounds the depth of the calls on a net with very many crops in a row.
    const MOST_CROPS: usize = 256;

    fn offsets(&mut self, crop: NodeId) -> Option<[i64; 2]> {
        let is_aligned = |&id: &NodeId| matches!(self.net.plans[id].formula, Formula::AlignedCrop);
        let earlier = Vec::from_iter((0..crop).filter(is_aligned).take(Self::MOST_CROPS));
        for id in earlier {
            self.known
                .extend(self.own_offsets(id).map(|offsets| (id, offsets)));
        }
        self.own_offsets(crop)
    }

    fn own_offsets(&self, crop: NodeId) -> Option<[i64; 2]> {
        let bottoms = &self.net.graph.node(crop).bottoms;
        let (source, cut) = self.placement(bottoms[0])?;
        let (other_source, model) = self.placement(bottoms[1])?;
        let offset = |axis: usize| {
            let offset = (model[axis].shift - cut[axis].shift) / cut[axis].scale;
            let lines_up =
                source == other_source && (model[axis].scale / cut[axis].scale - 1.0).abs() < 1e-9;
            (lines_up && offset > -1e-6 && (offset - offset.round()).abs() < 1e-6)
                .then_some(offset.round() as i64)
        };
        Some([offset(0)?, offset(1)?])
    }

    /// Follows first bottoms up to an input. Returns that input, and where the blob lies in it.
    fn placement(&self, mut version: VersionId) -> Option<(VersionId, [Placement; 2])> {
        let mut placements = [Placement {
            scale: 1.0,
            shift: 0.0,
        }; 2];
        loop {
            let id = self.net.graph.versions[version].producer?;
            let Some(&bottom) = self.net.graph.node(id).bottoms.first() else {
                return Some((version, placements));
            };
            for (axis, placement) in placements.iter_mut().enumerate() {
                let Placement { scale, shift } = self.in_bottom(id, axis)?;
                *placement = Placement {
                    scale: scale * placement.scale,
                    shift: scale * placement.shift + shift,
                };
            }
            version = bottom;
        }
    }

    /// Where a layer's top lies in its first bottom. `axis` is 0 for the height, and 1 for the width.
    fn in_bottom(&self, id: NodeId, axis: usize) -> Option<Placement> {
        let plan = &self.net.plans[id];
        let shifted = |offset: i64| Placement {
            scale: 1.0,
            shift: offset as f64,
        };
        if let Some(window) = plan.facts.windows.get(axis) {
            let stride = window.stride as f64;
            let centre =
                (window.kernel - 1) as f64 * window.dilation as f64 / 2.0 - window.pad as f64;
            return Some(match plan.formula {
                Formula::Convolution {
                    is_transposed: true,
                    ..
                } => Placement {
                    scale: 1.0 / stride,
                    shift: -centre / stride,
                },
                _ => Placement {
                    scale: stride,
                    shift: centre,
                },
            });
        }
        match &plan.formula {
            Formula::AlignedCrop => self
                .known
                .iter()
                .find(|(crop, _)| *crop == id)
                .map(|(_, offsets)| shifted(offsets[axis])),
            Formula::Crop { offsets, .. } => Some(shifted(*offsets.iter().nth_back(1 - axis)?)),
            _ => (self.net.bottom_shape(id, 0).tail(HEIGHT)
                == self.net.top_shape(id, 0).tail(HEIGHT))
            .then(|| shifted(0)),
        }
    }
}

//! Computes where each feature map's pixels lie in the input image, and from that the offset that a Crop needs.

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::formula::Formula;
use crate::caffe::layers::{Family, Operation, Window};

/// On one axis, the centre of pixel `i` lies at `step * i + start`.
#[derive(Clone, Copy)]
struct Axis {
    step: f64,
    start: f64,
}

#[derive(Clone, Copy)]
struct Placement {
    /// The reference blob. Positions are measured in its pixels.
    base: VersionId,
    axes: [Axis; 2],
}

impl Axis {
    fn after(self, window: Window, is_transposed: bool) -> Self {
        let stride = window.stride as f64;
        let centre = (window.kernel - 1) as f64 * window.dilation as f64 / 2.0 - window.pad as f64;
        let (step, start) = match is_transposed {
            true => (self.step / stride, self.start - centre * self.step / stride),
            false => (self.step * stride, self.start + centre * self.step),
        };
        Self { step, start }
    }
}

fn whole_pixels(offset: f64) -> i64 {
    (offset + 1e-6).floor() as i64
}

impl Analysis<'_> {
    /// Returns each Crop that has no offset but needs one, with the needed offset in whole rows and columns.
    pub fn needed_crop_offsets(&self) -> Vec<(NodeId, [i64; 2])> {
        let whole = |(id, offsets): (NodeId, [f64; 2])| (id, offsets.map(whole_pixels));
        let offsets = self.crop_alignments().into_iter().map(whole);
        offsets.filter(|(_, offsets)| *offsets != [0, 0]).collect()
    }

    /// Returns each Crop that has no offset, with the row and column of its first bottom at which its second bottom
    /// starts.
    pub fn crop_alignments(&self) -> Vec<(NodeId, [f64; 2])> {
        let axes = [Axis {
            step: 1.0,
            start: 0.0,
        }; 2];
        let mut placed =
            Vec::from_iter((0..self.shapes.len()).map(|base| Placement { base, axes }));
        let mut needed = Vec::new();
        for id in self.graph.node_ids() {
            let (node, plan) = (self.graph.node(id), &self.plans[id]);
            let Some(&input) = node.bottoms.first().filter(|_| plan.is_valid) else {
                continue;
            };
            let mut own = placed[input];
            match (&plan.formula, &plan.facts.windows[..]) {
                (Formula::Crop { axis, .. }, _) if *axis > 2 => continue,
                (Formula::Crop { offsets, .. }, _)
                    if node
                        .layer
                        .is_some_and(|layer| layer.settings("crop_param").has("offset")) =>
                {
                    for (axis, offset) in own.axes.iter_mut().rev().zip(offsets.iter().rev()) {
                        axis.start += axis.step * *offset as f64;
                    }
                }
                (Formula::Crop { .. } | Formula::AlignedCrop, _) => {
                    let model = placed[node.bottoms[1]];
                    needed.extend(self.offsets(id, own, model).map(|offsets| (id, offsets)));
                    // Check the later layers as if this Crop had the correct offset.
                    own = model;
                }
                (_, &[rows, columns]) if node.bottoms.len() == 1 => {
                    let is_transposed = plan.operation == Operation::Deconvolution;
                    own.axes = [
                        own.axes[0].after(rows, is_transposed),
                        own.axes[1].after(columns, is_transposed),
                    ];
                }
                _ if self.keeps_positions(id) => {}
                _ => continue,
            }
            for &top in &node.tops {
                placed[top] = own;
            }
        }
        needed
    }

    fn keeps_positions(&self, id: NodeId) -> bool {
        let plan = &self.plans[id];
        let keeps_size = !self
            .bottom_shape(id, 0)
            .tail(2)
            .differs(&self.top_shape(id, 0).tail(2));
        let is_pointwise = matches!(plan.family, Family::Activation | Family::Normalization)
            || matches!(
                plan.operation,
                Operation::Eltwise | Operation::Concat | Operation::Split
            );
        keeps_size && (is_pointwise || self.graph.node(id).layer.is_none())
    }

    /// Returns the offsets that align two maps. Returns `None` if the maps are not known to show the same image at the
    /// same scale, or if the crop would not fit.
    fn offsets(&self, crop: NodeId, own: Placement, model: Placement) -> Option<[f64; 2]> {
        let is_source = |version| self.made_from(version).is_empty();
        let size = |version: VersionId| self.shapes[version].tail(2);
        // Two data tops of the same size count as one image, for example an image and its mask.
        let is_one_image = own.base == model.base
            || is_source(own.base)
                && is_source(model.base)
                && !size(own.base).differs(&size(model.base));
        let (input, output) = (self.bottom_shape(crop, 0), self.top_shape(crop, 0));
        let offset = |axis: usize| {
            let (own, model) = (own.axes[axis], model.axes[axis]);
            let exact = (model.start - own.start) / own.step;
            let offset = whole_pixels(exact);
            let fits =
                offset >= 0 && !(input.dim(axis + 2) - offset).is_below(output.dim(axis + 2));
            (fits && (own.step / model.step - 1.0).abs() < 1e-6).then_some(exact)
        };
        Some([offset(0)?, offset(1)?]).filter(|_| is_one_image)
    }
}

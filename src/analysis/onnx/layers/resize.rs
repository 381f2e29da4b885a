//! Layers that resize feature maps.

use super::{Step, Value};
use crate::caffe::layers::formula::{Interpolation, NewSize};

impl<'g> Step<'_, 'g, '_> {
    pub(super) fn enlarge(&self, factor: i64) -> Value<'g> {
        let rank = self.input().rank();
        let scales =
            Vec::from_iter((0..rank).map(|axis| if axis + 2 < rank { 1.0 } else { factor as f32 }));
        // Use `half_pixel` coordinates, so that a rounding error cannot select the neighbouring pixel.
        (self.x().node("Resize").input(None))
            .input(self.graph.floats(&[rank as i64], scales))
            .text("mode", "nearest")
            .text("coordinate_transformation_mode", "half_pixel")
            .text("nearest_mode", "round_prefer_floor")
            .output()
    }

    pub(super) fn interpolate(
        &self,
        &Interpolation {
            cuts: [start, end],
            size,
        }: &Interpolation,
    ) -> Value<'g> {
        let input = self.input();
        let mut sizes = input.sizes(0..4);
        let mut x = input.reshape(&sizes);
        if start + end > 0 {
            x = x.slice(2, &[2, 3].map(|axis| start.into()..sizes[axis] - end));
        }
        let new_sizes = match size {
            NewSize::Stated => self.top_sizes_from(2).collect(),
            NewSize::OfSecondBottom => self.bottoms[1].sizes(2..4),
            NewSize::Scaled { shrink, zoom } => Vec::from_iter(
                sizes[2..]
                    .iter()
                    .map(|&size| (size - (start + end + 1)) / shrink * zoom + 1),
            ),
        };
        sizes.splice(2.., new_sizes);
        (x.node("Resize").input(None).input(None))
            .input(self.graph.list(&sizes))
            .text("mode", "linear")
            .text("coordinate_transformation_mode", "align_corners")
            .output()
    }
}

//! Convolution, Deconvolution and Im2col, in any number of dimensions.

use super::{Blob, Step, Tops, Value};
use crate::analysis::onnx::size::ONE;
use crate::caffe::layers::Window;

/// A dummy window for a convolution without spatial axes, which ONNX does not support.
const POINT: Window = Window {
    kernel: 1,
    stride: 1,
    pad: 0,
    dilation: 1,
};

/// How a layer's filters are applied.
struct Filters<'g> {
    weights: Value<'g>,
    bias: Option<Value<'g>>,
    groups: i64,
    is_transposed: bool,
}

impl<'g> Step<'_, 'g, '_> {
    pub(super) fn convolution(&self, axis: usize, is_transposed: bool) -> Tops<'g> {
        let mut dims = self.weight_dims(0);
        dims.resize(dims.len().max(3), 1);
        let grouped = if is_transposed {
            &self.tops[0]
        } else {
            &self.input().shape
        };
        let filters = Filters {
            groups: (grouped.dim(axis) / dims[1]).get().unwrap_or(1),
            weights: self.weight_as(0, dims),
            bias: self.optional_weight(1),
            is_transposed,
        };
        self.apply_filters(axis, &filters)
    }

    /// Translates Im2col as a convolution in which each filter picks one position of one channel's window.
    pub(super) fn im2col(&self, axis: usize) -> Tops<'g> {
        let (Some(channels), Some(outputs)) = (
            self.input().shape.dim(axis).get(),
            self.tops[0].dim(axis).get(),
        ) else {
            return Err(self.refusal(
                "has a number of channels that is not fixed",
                "Give the layer an input of a fixed size.",
            ));
        };
        let taps = (outputs / channels) as u64;
        let kernel = self.plan.facts.windows.iter().map(|window| window.kernel);
        let dims = Vec::from_iter([outputs, 1].into_iter().chain(kernel));
        let weights = self
            .graph
            .computed(&dims, move |at| f32::from(at / taps % taps == at % taps));
        self.apply_filters(
            axis,
            &Filters {
                weights,
                bias: None,
                groups: channels,
                is_transposed: false,
            },
        )
    }

    fn apply_filters(&self, axis: usize, filters: &Filters<'g>) -> Tops<'g> {
        let windows = match &*self.plan.facts.windows {
            [] => &[POINT],
            windows => windows,
        };
        if windows.iter().any(|window| window.dilation == 0) {
            return Err(self.refusal(
                "has a dilation of 0, which ONNX does not allow",
                "Use a dilation of at least 1.",
            ));
        }
        let mut pads = Vec::from_iter(windows.iter().map(|window| window.pad));
        for (index, window) in windows.iter().enumerate() {
            let spatial = axis + 1 + index;
            // Caffe rounds the output's size towards zero, so a kernel may reach past the padding.
            let size = self
                .net
                .bottom_shape(self.id, 0)
                .dim(spatial)
                .get()
                .unwrap_or(1);
            let overhang = (window.kernel - 1) * window.dilation + 1 - size - 2 * window.pad;
            let overhang = if filters.is_transposed {
                0
            } else {
                overhang.max(0)
            };
            if overhang > 0 && self.input().shape.dim(spatial) != size.into() {
                return Err(self.refusal(
                    "has a kernel that is larger than its input",
                    "Give the layer an input of a fixed size.",
                ));
            }
            pads.push(window.pad + overhang);
        }
        // Pad in a separate node, because OpenCV 5.0 computes a padded 1×1 convolution wrongly.
        let pads_first = !filters.is_transposed
            && windows.iter().all(|window| window.kernel == 1)
            && pads.iter().any(|pad| *pad > 0);
        let convolve = |mut images: Value<'g>| {
            if pads_first {
                let (start, end) = pads.split_at(windows.len());
                images = images.pad(start, end, 0.0);
            }
            (images.node(if filters.is_transposed {
                "ConvTranspose"
            } else {
                "Conv"
            }))
            .input(filters.weights)
            .input(filters.bias)
            .ints("kernel_shape", windows.iter().map(|window| window.kernel))
            .ints("strides", windows.iter().map(|window| window.stride))
            .ints("dilations", windows.iter().map(|window| window.dilation))
            .ints(
                "pads",
                pads.iter().map(|&pad| if pads_first { 0 } else { pad }),
            )
            .int("group", filters.groups)
            .output()
        };
        Ok(self
            .bottoms
            .iter()
            .map(|bottom| self.on_images(bottom, axis, convolve))
            .collect())
    }

    /// Runs `convolve`, reshaping the blob before and after if needed. ONNX needs exactly one axis before the channels,
    /// and at least one after them.
    fn on_images(
        &self,
        bottom: &Blob<'g>,
        axis: usize,
        convolve: impl Fn(Value<'g>) -> Value<'g>,
    ) -> Value<'g> {
        let rank = bottom.rank();
        if axis == 1 && rank > 2 {
            return convolve(bottom.value);
        }
        let mut sizes = [vec![bottom.count(0..axis)], bottom.sizes(axis..rank)].concat();
        sizes.resize(sizes.len().max(3), ONE);
        let images = Blob {
            value: convolve(bottom.reshape(&sizes)),
            shape: self.tops[0].tail(axis),
        };
        let images = Blob {
            shape: crate::base::shape::shape![bottom.shape.count_of(0..axis)].then(&images.shape),
            ..images
        };
        images
            .value
            .reshape(&[bottom.sizes(0..axis), images.sizes(1..images.rank())].concat())
    }
}

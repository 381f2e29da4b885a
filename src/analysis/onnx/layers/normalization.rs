//! Translates the normalisation layers.

use super::{Data, Step, Value};
use crate::analysis::onnx::size::ONE;
use crate::caffe::layers::formula::LocalResponse;

impl<'g> Step<'_, 'g, '_> {
    pub(super) fn batch_norm(&self, eps: f32, uses_batch: bool) -> Value<'g> {
        let x = self.x();
        if uses_batch {
            // Take the mean in two steps. OpenCV 5.0 gives a wrong result if one step covers both the batch and the
            // positions.
            let positions = 2..self.input().rank();
            let mean = |x: Value<'g>| {
                if positions.is_empty() {
                    x
                } else {
                    x.mean(positions.clone())
                }
                .mean([0])
            };
            let centred = x - mean(x);
            return centred / (mean(centred * centred) + eps).apply("Sqrt");
        }
        let dims = self.weight_dims(0);
        let [factor, bias] = [1.0, 0.0].map(|value| self.graph.computed(&dims, move |_| value));
        let [mean, variance] = [("mean", 0), ("variance", 1)].map(|(role, index)| {
            let data = Data::Divided {
                sum: self.weight_id(index),
                by: self.weight_id(2),
            };
            self.graph.tensor(role, &dims, data)
        });
        let node = self
            .graph
            .node("BatchNormalization", &[x, factor, bias, mean, variance]);
        node.float("epsilon", eps).output()
    }

    pub(super) fn local_response(&self, settings: &LocalResponse) -> Value<'g> {
        let LocalResponse {
            within_channel,
            size,
            k,
            alpha,
            beta,
        } = *settings;
        let (input, x) = (self.input(), self.x());
        // onnxruntime's LRN accepts only positive `alpha` and `beta`.
        if !within_channel && alpha > 0.0 && beta > 0.0 {
            let node = x.node("LRN").int("size", size).float("bias", k);
            return node.float("alpha", alpha).float("beta", beta).output();
        }
        let average = |squares: Value<'g>, kernel: [i64; 2]| {
            (squares.node("AveragePool").ints("kernel_shape", kernel))
                .ints("pads", kernel.map(|side| side / 2).repeat(2))
                .int("count_include_pad", 1)
                .output()
        };
        let mean_square = if within_channel {
            average(x * x, [size, size])
        } else {
            let channels_as_rows = [input.size(0), ONE, input.size(1), input.count(2..4)];
            average((x * x).reshape(&channels_as_rows), [size, 1]).reshape(&input.sizes(0..4))
        };
        x * (mean_square * alpha + k).power(-beta)
    }

    pub(super) fn mean_variance(&self, across_channels: bool, eps: Option<f32>) -> Value<'g> {
        let x = self.input().reshape(&self.input().sizes(0..4));
        let axes = if across_channels { 1..4 } else { 2..4 };
        let centred = x - x.mean(axes.clone());
        // Caffe adds eps after taking the square root.
        eps.map_or(centred, |eps| {
            centred / ((centred * centred).mean(axes).apply("Sqrt") + eps)
        })
    }

    pub(super) fn normalize(&self, across_spatial: bool, eps: f32) -> Value<'g> {
        let x = self.x();
        let axes = if across_spatial {
            1..self.input().rank()
        } else {
            1..2
        };
        x / ((x * x).sum(axes) + eps).apply("Sqrt") * self.weight_from_axis(0, 1)
    }
}

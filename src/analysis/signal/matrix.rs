//! The initial weights and biases of a convolution or inner product.

use super::filler::{Draw, size};
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::effect::Effect;
use crate::caffe::layers::plan::Role;
use crate::caffe::layers::{Operation, Window};

const USUAL_CHANNELS: f64 = 3.0;
/// Stands in for an unknown fan-in. With a filler such as `xavier`, the weight variance is divided by the fan-in, so
/// any number gives the same output variance.
const ANY_COUNT: f64 = 1e6;

#[derive(Clone, Copy)]
pub struct Matrix {
    /// The average number of inputs that one output sums.
    pub(super) fan_in: f64,
    /// The fan-in that `xavier` and `msra` divide by.
    filler_fan_in: f64,
    pub weight: Draw,
    pub bias: Draw,
}

impl Matrix {
    /// Returns `None` if the layer has no weight matrix, or if the result depends on an unknown size or filler.
    pub fn of(analysis: &Analysis, id: NodeId) -> Option<Self> {
        let plan = &analysis.plans[id];
        let Effect::Weighs { outputs } = plan.effect else {
            return None;
        };
        // Shared weights are filled by their owner.
        let blob = |index: usize| {
            let (owner, index) = *analysis.borrowed.get(&(id, index)).unwrap_or(&(id, index));
            analysis.plans[owner]
                .weights
                .get(index)
                .zip(analysis.graph.node(owner).layer)
        };
        let (matrix, owner) = blob(0)?;
        let rows = size(matrix.shape.dim(0));
        let (count, weight) = match weight_count(analysis, id) {
            Some(count) => (count, Draw::of(matrix, owner, 0.0, Some(count))?),
            None => {
                let [weight, halved] = [ANY_COUNT, ANY_COUNT * 2.0]
                    .map(|count| Draw::of(matrix, owner, 0.0, Some(count)));
                let (weight, halved) = (weight?, halved?);
                let cancels = weight.mean == 0.0 && weight.variance == halved.variance * 2.0;
                cancels.then_some((ANY_COUNT, weight))?
            }
        };
        let bias = match blob(1) {
            Some((bias, owner)) => Draw::of(bias, owner, 0.0, size(bias.shape.count()))?,
            None => Draw::constant(0.0),
        };
        Some(Self {
            fan_in: count / f64::from(outputs) * used_share(analysis, id),
            filler_fan_in: count / rows?,
            weight,
            bias,
        })
    }

    /// Returns the factor by which the layer scales an input of magnitude 1, ignoring padding.
    pub fn gain(self) -> f64 {
        let Draw { mean, variance } = self.weight;
        (self.filler_fan_in * variance + (self.fan_in * mean).powi(2)).sqrt()
    }

    pub(super) fn refilled(self, filler: Filler) -> Self {
        let gain = match filler {
            Filler::Xavier => 1.0,
            Filler::Msra => 2.0,
        };
        Self {
            weight: Draw::centred(gain / self.filler_fan_in),
            ..self
        }
    }
}

/// The fillers that scale their values by the layer's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filler {
    Xavier,
    Msra,
}

impl Filler {
    pub fn name(self) -> &'static str {
        match self {
            Self::Xavier => "xavier",
            Self::Msra => "msra",
        }
    }
}

fn weight_count(analysis: &Analysis, id: NodeId) -> Option<f64> {
    let plan = &analysis.plans[id];
    let shape = &plan.weights.first()?.shape;
    size(shape.count()).or_else(|| {
        let (source, _) = analysis.feeder(id, 0)?;
        let Role::Source { lacks_channels, .. } = analysis.plans[source].role else {
            return None;
        };
        let is_convolution = !plan.facts.windows.is_empty();
        let count = size(shape.with(1, 1).count())? * USUAL_CHANNELS;
        (lacks_channels && is_convolution).then_some(count)
    })
}

/// Returns the fraction of the kernel that covers real input, rather than padding or the gaps from a Deconvolution's
/// stride.
fn used_share(analysis: &Analysis, id: NodeId) -> f64 {
    let windows = &analysis.plans[id].facts.windows;
    if analysis.computes(id, Operation::Deconvolution) {
        let strides = windows.iter().map(|window| window.stride.max(1) as f64);
        return 1.0 / strides.product::<f64>();
    }
    let input = &analysis.shapes[analysis.graph.node(id).bottoms[0]];
    let sizes = input.dims().iter().rev();
    let axes = windows.iter().rev().zip(sizes);
    axes.map(|(&window, &length)| size(length).map_or(1.0, |length| share_inside(window, length)))
        .product()
}

fn share_inside(window: Window, length: f64) -> f64 {
    let kernel = window.kernel.max(1) as f64;
    let reach = (window.pad as f64).min((kernel - 1.0) / 2.0);
    (1.0 - reach * (reach + 1.0) / (kernel * length)).max(1.0 / kernel)
}

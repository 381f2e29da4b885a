//! Propagates the value statistics through a net, layer by layer.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Moments;
use super::filler::{Draw, size};
use super::matrix::{Filler, Matrix};
use super::pixels::{UNIT_SCALE, centred_pixels, pixel_scale};
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::effect::{Curve, Effect};
use crate::caffe::model::Layer;

/// Caffe's default slope for a PReLU without a filler.
const USUAL_SLOPE: f64 = 0.25;
/// The assumed number of positions in a global pooling whose input size is unknown.
const USUAL_POSITIONS: f64 = 49.0;

/// Possible edits to a net. Their effect is simulated before they are suggested.
#[derive(Clone, Default)]
pub struct Changes {
    pub fillers: FxHashMap<NodeId, Filler>,
    pub zeroed_biases: FxHashSet<NodeId>,
    /// Data layers that get `UNIT_SCALE`.
    pub rescaled: FxHashSet<NodeId>,
    /// The layers that switch from stored statistics to batch statistics.
    pub batch_statistics: FxHashSet<NodeId>,
    /// The Sigmoid layers that become ReLU layers.
    pub rectified: FxHashSet<NodeId>,
}

pub(super) struct Walk<'w, 'a> {
    pub analysis: &'w Analysis<'a>,
    /// Returns true if a layer loads trained weights instead of using its fillers.
    pub is_loaded: &'w dyn Fn(&Layer) -> bool,
    /// The standard deviation to assume for data of unknown range, and for the outputs of trained layers.
    pub unstated: f64,
    pub changes: &'w Changes,
}

impl Walk<'_, '_> {
    /// Returns the statistics of each blob version, or `None` where they are unknown.
    pub fn run(&self) -> Vec<Option<Moments>> {
        let graph = &self.analysis.graph;
        let mut values = vec![None; graph.versions.len()];
        for id in graph.node_ids() {
            let node = graph.node(id);
            let tops = match self.analysis.plans[id].effect {
                // Only the first top holds values. The other tops are labels or masks.
                Effect::Pixels | Effect::Unstated | Effect::Pools { .. } => 1,
                Effect::Standardises { .. } => 1,
                _ => node.tops.len(),
            };
            for (slot, &top) in node.tops.iter().enumerate().take(tops) {
                values[top] = self.top(id, slot, &values).and_then(Moments::bounded);
            }
        }
        values
    }

    fn top(&self, id: NodeId, slot: usize, values: &[Option<Moments>]) -> Option<Moments> {
        let plan = &self.analysis.plans[id];
        let node = self.analysis.graph.node(id);
        // A layer with as many bottoms as tops processes each pair separately.
        let bottom = node.bottoms.get(slot).or(node.bottoms.first());
        let input = bottom.and_then(|&bottom| values[bottom]);
        let Some(layer) = node.layer else {
            return input;
        };
        let is_unknown_source = plan.is_approximate && plan.effect == Effect::Unstated;
        if !plan.is_valid && !is_unknown_source {
            return None;
        }
        let unstated = Moments::of_data(0.0, self.unstated);
        if !plan.weights.is_empty() && ((self.is_loaded)(layer) || layer.block.has("blobs")) {
            return Some(unstated);
        }
        let inputs = || node.bottoms.iter().map(|&bottom| values[bottom]);
        Some(match plan.effect {
            Effect::Unknown => return None,
            Effect::Pixels if self.changes.rescaled.contains(&id) => {
                centred_pixels(layer).scaled(UNIT_SCALE)
            }
            Effect::Pixels => centred_pixels(layer).scaled(pixel_scale(layer)),
            Effect::Unstated => unstated,
            Effect::Keeps => input?,
            Effect::Joins => self.joined(&node.bottoms, values)?,
            Effect::Weighs { .. } => self.weighed(id, input?)?,
            Effect::Scales => self.with_factor_and_bias(id, input?)?,
            Effect::Shifts => input?.plus(self.drawn(id, 0, 0.0)?.into()),
            Effect::Linear { scale, shift } => {
                let shift = Draw::constant(shift.into());
                input?.scaled(scale.into()).plus(shift.into())
            }
            Effect::Bends(_) if self.changes.rectified.contains(&id) => {
                input?.bent(Curve::Rectifier { slope: 0.0 })
            }
            Effect::Bends(curve) => input?.bent(curve),
            Effect::LearnedRectifier => {
                let slope = self.drawn(id, 0, USUAL_SLOPE)?.mean as f32;
                input?.bent(Curve::Rectifier { slope })
            }
            Effect::Drops(ratio) => input?.dropped(ratio.into()),
            Effect::Pools { takes_largest } => input?.pooled(self.window_size(id), takes_largest),
            Effect::UsesStatistics { eps } if !self.changes.batch_statistics.contains(&id) => {
                input?.scaled(1.0 / f64::from(eps).sqrt())
            }
            Effect::Standardises { eps } | Effect::UsesStatistics { eps } => {
                self.with_factor_and_bias(id, input?.standardised(eps.into()))?
            }
            Effect::Damps { k, alpha, beta } => {
                let divisor = f64::from(k) + f64::from(alpha) * input?.mean_square();
                input?.scaled(divisor.powf((-beta).into()))
            }
            Effect::Sum => {
                let mut factors = layer.settings("eltwise_param").floats("coeff");
                inputs().try_fold(Moments::default(), |sum, term| {
                    let factor = factors.next().map_or(1.0, |factor| factor.value);
                    Some(sum.plus(term?.scaled(factor.into())))
                })?
            }
            Effect::Product => inputs().reduce(|a, b| Some(a?.times(b?)))??,
            Effect::Maximum => {
                let count = node.bottoms.len() as f64;
                self.joined(&node.bottoms, values)?
                    .pooled(count * count, true)
            }
        })
    }

    fn joined(&self, bottoms: &[VersionId], values: &[Option<Moments>]) -> Option<Moments> {
        let count = |&bottom: &VersionId| size(self.analysis.shapes[bottom].count());
        let is_sized = bottoms.iter().all(|bottom| count(bottom).is_some());
        let part = |bottom: &VersionId| {
            let share = if is_sized { count(bottom)? } else { 1.0 };
            Some((values[*bottom]?, share))
        };
        let parts: Option<Vec<_>> = bottoms.iter().map(part).collect();
        Some(Moments::mixed(&parts?))
    }

    fn weighed(&self, id: NodeId, input: Moments) -> Option<Moments> {
        let mut matrix = Matrix::of(self.analysis, id)?;
        if let Some(&filler) = self.changes.fillers.get(&id) {
            matrix = matrix.refilled(filler);
        }
        let sums = input.weighed(matrix.fan_in, matrix.weight);
        Some(if self.changes.zeroed_biases.contains(&id) {
            sums
        } else {
            sums.plus(matrix.bias.into())
        })
    }

    /// Returns the initial values of the `index`-th blob that has a filler. If there is no such blob, it returns the
    /// constant `usual`.
    fn drawn(&self, id: NodeId, index: usize, usual: f64) -> Option<Draw> {
        let weights = self.analysis.plans[id].weights.iter();
        match weights.filter(|weight| weight.filler.is_some()).nth(index) {
            Some(weight) => {
                let layer = self.analysis.graph.node(id).layer?;
                Draw::of(weight, layer, usual, size(weight.shape.count()))
            }
            None => Some(Draw::constant(usual)),
        }
    }

    fn with_factor_and_bias(&self, id: NodeId, input: Moments) -> Option<Moments> {
        let (factor, bias) = (self.drawn(id, 0, 1.0)?, self.drawn(id, 1, 0.0)?);
        Some(input.times(factor.into()).plus(bias.into()))
    }

    fn window_size(&self, id: NodeId) -> f64 {
        let windows = &self.analysis.plans[id].facts.windows;
        if windows.is_empty() {
            size(self.analysis.bottom_shape(id, 0).count_from(2)).unwrap_or(USUAL_POSITIONS)
        } else {
            windows.iter().map(|window| window.kernel as f64).product()
        }
    }
}

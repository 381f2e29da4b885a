//! Finds the layers that make a new net's activations vanish or explode, and the smallest change that fixes it.

use super::walk::Changes;
use super::{Failure, Filler, Matrix, PIXEL_SPREAD, Start, Verdict, pixel_scale};
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Family;
use crate::caffe::layers::effect::{Curve, Effect};

/// The normal range for the factor by which a layer's weights scale its input. A layer in this range is not blamed.
const USUAL_GAIN: (f64, f64) = (0.7, 2.0);
/// The normal range for the standard deviation of the input pixels.
const USUAL_SPREAD: (f64, f64) = (0.03, 8.0);
/// A bias of at least this size dominates activations of magnitude 1.
const LARGE_BIAS: f64 = 0.5;

/// The layers that make the activations vanish or explode. Each list is in file order.
pub struct Causes {
    pub fillers: Vec<(NodeId, Matrix)>,
    /// The data layers whose `scale` is wrong.
    pub scales: Vec<NodeId>,
    pub stored_statistics: Vec<NodeId>,
    pub sigmoids: Vec<NodeId>,
    /// The layers whose large biases keep the outputs large, although the outputs no longer depend on the input.
    pub biases: Vec<(NodeId, Matrix)>,
}

impl Failure {
    fn follows_from(self, value: f64, (least, most): (f64, f64)) -> bool {
        match self {
            Self::Dies => value < least,
            Self::Explodes => value > most,
        }
    }
}

fn is_unusual(value: f64, (least, most): (f64, f64)) -> bool {
    !(least..=most).contains(&value)
}

impl Start<'_, '_> {
    /// Returns the layers that feed the scores. The walk stops at layers that load trained weights.
    pub fn path_to(&self, verdict: &Verdict) -> Vec<NodeId> {
        let graph = &self.analysis.graph;
        let mut is_needed = vec![false; graph.versions.len()];
        is_needed[verdict.scores] = true;
        let mut path = Vec::new();
        for id in graph.node_ids().rev() {
            let node = graph.node(id);
            let has_weights = !self.analysis.plans[id].weights.is_empty();
            let is_loaded = has_weights && node.layer.is_some_and(self.is_loaded);
            if !is_loaded && node.tops.iter().any(|&top| is_needed[top]) {
                node.bottoms
                    .iter()
                    .for_each(|&bottom| is_needed[bottom] = true);
                path.extend(node.layer.map(|_| id));
            }
        }
        path.reverse();
        path
    }

    pub fn causes(&self, verdict: &Verdict) -> Causes {
        let path = self.path_to(verdict);
        let failure = verdict.failure;
        let mut causes = Causes {
            fillers: self.matrices(&path),
            scales: self.scaled(&path, |spread| failure.follows_from(spread, USUAL_SPREAD)),
            stored_statistics: Vec::new(),
            sigmoids: Vec::new(),
            biases: Vec::new(),
        };
        let recovering = self.first_step().fillers;
        causes.fillers.retain(|(id, matrix)| {
            failure.follows_from(matrix.gain(), USUAL_GAIN) && !recovering.contains_key(id)
        });
        match failure {
            Failure::Dies => {
                causes.sigmoids = self.hidden_sigmoids(&path);
                causes.biases = self.large_biases(&path);
            }
            Failure::Explodes => causes.stored_statistics = self.stored_statistics(&path),
        }
        causes
    }

    /// Returns the smallest change that stops the activations from vanishing or exploding. Every candidate also
    /// corrects the input's `scale`, because better fillers alone cannot fix a wrong scale.
    pub fn cure(&self, verdict: &Verdict) -> Option<Changes> {
        let path = self.path_to(verdict);
        let matrices = self.matrices(&path);
        let scales = self.scaled(&path, |spread| is_unusual(spread, USUAL_SPREAD));
        let is_off =
            |matrix: Matrix| is_unusual(matrix.gain(), USUAL_GAIN) || matrix.weight.variance == 0.0;
        let common = Changes {
            rescaled: scales.into_iter().collect(),
            zeroed_biases: self
                .large_biases(&path)
                .into_iter()
                .map(|(id, _)| id)
                .collect(),
            batch_statistics: self.stored_statistics(&path).into_iter().collect(),
            ..Changes::default()
        };
        let rectified = Changes {
            rectified: self.hidden_sigmoids(&path).into_iter().collect(),
            ..common.clone()
        };
        let mut trials = Vec::new();
        for base in [common, rectified] {
            for takes_all in [false, true] {
                // Try xavier too, because without BatchNorm, msra doubles the variance in each residual block.
                for before_rectifier in [Filler::Msra, Filler::Xavier] {
                    let chosen = matrices
                        .iter()
                        .filter(|&&(_, matrix)| takes_all || is_off(matrix));
                    let fillers = chosen.map(|&(id, _)| {
                        let is_rectified = self.is_rectified(id, &base);
                        (
                            id,
                            if is_rectified {
                                before_rectifier
                            } else {
                                Filler::Xavier
                            },
                        )
                    });
                    trials.push(Changes {
                        fillers: fillers.collect(),
                        ..base.clone()
                    });
                }
            }
        }
        trials.into_iter().find(|changes| self.is_cured_by(changes))
    }

    /// Returns the layers on `path` whose weight filler may be changed. Bilinear upsampling layers are left out.
    fn matrices(&self, path: &[NodeId]) -> Vec<(NodeId, Matrix)> {
        let is_bilinear = |id: NodeId| {
            let filler = self.analysis.filler(id, 0);
            filler.is_some_and(|filler| filler.text_or_default("type") == "bilinear")
        };
        let all = path
            .iter()
            .filter_map(|&id| Some((id, Matrix::of(self.analysis, id)?)));
        all.filter(|&(id, _)| !is_bilinear(id)).collect()
    }

    fn large_biases(&self, path: &[NodeId]) -> Vec<(NodeId, Matrix)> {
        let mut matrices = self.matrices(path);
        matrices.retain(|(_, matrix)| matrix.bias.rms() >= LARGE_BIAS);
        matrices
    }

    fn with_effect(&self, path: &[NodeId], is_wanted: impl Fn(Effect) -> bool) -> Vec<NodeId> {
        let ids = path.iter().copied();
        ids.filter(|&id| is_wanted(self.analysis.plans[id].effect))
            .collect()
    }

    fn stored_statistics(&self, path: &[NodeId]) -> Vec<NodeId> {
        self.with_effect(path, |effect| {
            matches!(effect, Effect::UsesStatistics { .. })
        })
    }

    fn scaled(&self, path: &[NodeId], is_wrong: impl Fn(f64) -> bool) -> Vec<NodeId> {
        let mut sources = self.with_effect(path, |effect| effect == Effect::Pixels);
        sources.retain(|&id| {
            let layer = self.analysis.graph.node(id).layer;
            layer.is_some_and(|layer| is_wrong(pixel_scale(layer).abs() * PIXEL_SPREAD))
        });
        sources
    }

    /// Returns the Sigmoid layers that are hidden activations, not gates or the net's output.
    fn hidden_sigmoids(&self, path: &[NodeId]) -> Vec<NodeId> {
        let mut sigmoids = self.with_effect(path, |effect| effect == Effect::Bends(Curve::Sigmoid));
        sigmoids.retain(|&id| {
            let mut readers = self
                .analysis
                .graph
                .layer_readers(id)
                .map(|reader| &self.analysis.plans[reader]);
            readers.all(|plan| plan.family != Family::Loss && !plan.facts.masks)
        });
        sigmoids
    }

    /// Returns true if a ReLU-like activation follows this layer before the next layer with weights.
    fn is_rectified(&self, id: NodeId, changes: &Changes) -> bool {
        let next = |&id: &NodeId| self.analysis.graph.layer_readers(id).next();
        for reader in std::iter::successors(next(&id), next) {
            match self.analysis.plans[reader].effect {
                Effect::Bends(Curve::Rectifier { .. }) | Effect::LearnedRectifier => return true,
                Effect::Bends(_) => return changes.rectified.contains(&reader),
                Effect::Weighs { .. } => return false,
                _ => {}
            }
        }
        false
    }
}

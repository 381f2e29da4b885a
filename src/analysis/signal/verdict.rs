//! Decides whether the values that reach a loss are too small or too large for training.

use super::walk::{Changes, Walk};
use super::{Filler, Matrix, Moments, PIXEL_SPREAD};
use crate::analysis::shapes::{Analysis, described};
use crate::base::gap::{Cause, Gap};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::effect::Effect;
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::{Layer, Solver};

/// A regression loss may get values this many times larger, because its targets can be large too.
const REGRESSION_ALLOWANCE: f64 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Dies,
    Explodes,
}

/// The range of score magnitudes within which small nets trained successfully in experiments.
#[derive(Clone, Copy)]
struct Limits {
    least_signal: f64,
    most_rms: f64,
}

impl Limits {
    const SGD: Self = Self {
        least_signal: 1e-5,
        most_rms: 300.0,
    };
    const FAST_SGD: Self = Self {
        most_rms: 60.0,
        ..Self::SGD
    };
    const FAST_RATE: f32 = 0.001;
    /// The limits for a net with BatchNorm, or for an adaptive solver such as Adam.
    const NORMALISED: Self = Self {
        least_signal: 1e-10,
        most_rms: 1e5,
    };

    fn of(analysis: &Analysis, solver: Option<Solver>) -> Self {
        let mut effects = analysis.plans.iter().map(|plan| plan.effect);
        let is_normalised = effects.any(|effect| matches!(effect, Effect::Standardises { .. }));
        let is_adaptive = |solver: Solver| !matches!(&*solver.method(), "SGD" | "Nesterov");
        let is_fast = |solver: Solver| solver.block.float_or_default("base_lr") >= Self::FAST_RATE;
        if is_normalised || solver.is_some_and(is_adaptive) {
            Self::NORMALISED
        } else if solver.is_some_and(is_fast) {
            Self::FAST_SGD
        } else {
            Self::SGD
        }
    }
}

/// A training net before its first iteration.
pub struct Start<'s, 'a> {
    pub analysis: &'s Analysis<'a>,
    pub solver: Option<Solver<'a>>,
    /// Returns true if a layer loads trained weights instead of using its fillers.
    pub is_loaded: &'s dyn Fn(&Layer) -> bool,
}

pub struct Verdict {
    pub failure: Failure,
    pub loss: NodeId,
    /// The bottom of `loss` that holds the net's prediction.
    pub scores: VersionId,
    /// The magnitude of the scores. For vanishing scores, only the part that depends on the input is measured. For
    /// exploding scores, it is the root mean square.
    pub size: f64,
    /// The limit that `size` has crossed.
    pub limit: f64,
    /// The statistics of each blob version.
    pub values: Vec<Option<Moments>>,
}

impl Failure {
    /// Returns the magnitude to compare with the limit. Vanishing and exploding values are measured differently.
    pub fn size(self, values: Moments) -> f64 {
        match self {
            Self::Dies => values.signal(),
            Self::Explodes => values.rms(),
        }
    }
}

impl Start<'_, '_> {
    /// Checks for vanishing or exploding values. Returns `Ok(None)` if they are fine, and `Err` if they cannot be
    /// estimated at a loss.
    pub fn verdict(&self) -> Result<Option<Verdict>, Gap> {
        let changes = self.first_step();
        let values = self.values(&changes, 1.0);
        let gap = self
            .scores()
            .find_map(|(_, scores)| self.gap_before(scores, &values));
        match (self.judged(values, &changes), gap) {
            (None, Some(gap)) => Err(gap),
            (verdict, _) => Ok(verdict),
        }
    }

    /// Names the layer at which the values that lead to `scores` become unknown.
    fn gap_before(&self, scores: VersionId, values: &[Option<Moments>]) -> Option<Gap> {
        let graph = &self.analysis.graph;
        let is_unknown = |version: &VersionId| values[*version].is_none();
        let upstream = std::iter::successors(Some(scores).filter(is_unknown), |&version| {
            let bottoms = &graph.node(graph.versions[version].producer?).bottoms;
            bottoms.iter().copied().find(is_unknown)
        });
        let id = graph.versions[upstream.last()?].producer?;
        let layer = graph.node(id).layer?;
        // An unknown layer or size is already reported for all rules, so do not report it again.
        let is_listed = !self.analysis.plans[id].is_valid
            || self.analysis.computes(id, Operation::Python)
            || graph
                .node(id)
                .bottoms
                .iter()
                .any(|&bottom| !self.analysis.is_sized(bottom));
        (!is_listed).then(|| {
            Cause::UnknownSignal {
                layer: described(layer),
            }
            .at(layer.kind.span)
        })
    }

    fn judged(&self, values: Vec<Option<Moments>>, changes: &Changes) -> Option<Verdict> {
        let limits = Limits::of(self.analysis, self.solver);
        let (failure, loss, scores, limit) = self.failure(&values, limits)?;
        // Data of unknown range could be raw pixels (0 to 255). Report vanishing values only if they vanish for raw pixels too.
        if failure == Failure::Dies {
            let (with_pixels, ..) = self.failure(&self.values(changes, PIXEL_SPREAD), limits)?;
            if with_pixels != failure {
                return None;
            }
        }
        let size = failure.size(values[scores]?);
        Some(Verdict {
            failure,
            loss,
            scores,
            size,
            limit,
            values,
        })
    }

    /// Returns true if `changes` bring the values well inside the range that any solver can train.
    pub(super) fn is_cured_by(&self, changes: &Changes) -> bool {
        const COMFORTABLE: Limits = Limits {
            least_signal: 0.02,
            most_rms: 10.0,
        };
        self.failure(&self.values(changes, 1.0), COMFORTABLE)
            .is_none()
    }

    fn values(&self, changes: &Changes, unstated: f64) -> Vec<Option<Moments>> {
        Walk {
            analysis: self.analysis,
            is_loaded: self.is_loaded,
            unstated,
            changes,
        }
        .run()
    }

    /// Returns the effect of the first update: zero weights that get a gradient are treated as `xavier` weights.
    pub(super) fn first_step(&self) -> Changes {
        let analysis = self.analysis;
        let recovering = analysis
            .graph
            .node_ids()
            .filter(|&id| recovers_from_zero(analysis, id));
        Changes {
            fillers: recovering.map(|id| (id, Filler::Xavier)).collect(),
            ..Changes::default()
        }
    }

    /// Returns each active loss, with the bottom to which it sends a gradient.
    fn scores(&self) -> impl Iterator<Item = (NodeId, VersionId)> {
        let analysis = self.analysis;
        let losses = analysis.layers().filter(|&(id, layer)| {
            let plan = &analysis.plans[id];
            plan.family == Family::Loss && plan.is_valid && layer.is_active_loss()
        });
        losses.filter_map(|(id, _)| {
            let mut bottoms = analysis.graph.node(id).bottoms.iter();
            Some((
                id,
                *bottoms.find(|&&bottom| analysis.backward.reaches[bottom])?,
            ))
        })
    }

    /// Returns a failure if the scores of any loss explode, or if the scores of every loss barely depend on the input.
    fn failure(
        &self,
        values: &[Option<Moments>],
        limits: Limits,
    ) -> Option<(Failure, NodeId, VersionId, f64)> {
        let mut dead = None;
        let mut may_be_alive = false;
        for (loss, scores) in self.scores() {
            let classifies = self.analysis.plans[loss].facts.classes.is_some()
                || self.analysis.computes(loss, Operation::SigmoidLoss);
            let most = limits.most_rms
                * if classifies {
                    1.0
                } else {
                    REGRESSION_ALLOWANCE
                };
            match values[scores] {
                Some(known) if known.rms() > most => {
                    return Some((Failure::Explodes, loss, scores, most));
                }
                Some(known) if known.signal() < limits.least_signal => {
                    dead = Some((Failure::Dies, loss, scores, limits.least_signal));
                }
                _ => may_be_alive = true,
            }
        }
        dead.filter(|_| !may_be_alive)
    }
}

/// Returns true if a layer's weights start at 0 but still get a gradient, because no activation directly follows them.
pub fn recovers_from_zero(analysis: &Analysis, id: NodeId) -> bool {
    let is_linear = |reader: NodeId| {
        let plan = &analysis.plans[reader];
        plan.family == Family::Loss
            || plan.operation == Operation::Deconvolution
            || matches!(plan.effect, Effect::Keeps | Effect::Joins | Effect::Sum)
    };
    matches!(analysis.plans[id].effect, Effect::Weighs { .. })
        && analysis.graph.layer_readers(id).all(is_linear)
        && analysis.learns(id, 0)
        && Matrix::of(analysis, id).is_some_and(|matrix| matrix.weight.is_zero())
}

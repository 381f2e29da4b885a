//! Sets up one layer: runs the checks that all types share, and the type's own set-up function.

use std::rc::Rc;

use smallvec::SmallVec;

use super::fault::{Caveat, LayerFault, Problem, Stage};
use super::plan::{Flow, Plan, Sharing, Traffic, ValueChange};
use super::setup::{Conditions, Outcome, Setup};
use super::uncertainty::{Uncertainty, uncertainty};
use super::{Family, LayerType, MANY, MAX_AXES, Operation, Shape};
use crate::base::fault::{Certainty, FaultKind};

use crate::base::wording::{clipped, counted};
use crate::caffe::forks::{Claim, Stability};
use crate::caffe::model::{Format, Layer};

/// The result of checking one layer and inferring its shapes.
pub struct Planned {
    /// The shape of each top.
    pub tops: SmallVec<[Shape; 2]>,
    pub plan: Rc<Plan>,
    pub faults: Vec<LayerFault>,
}

pub fn set_up<'a>(layer: &'a Layer<'a>, inputs: &[&Shape], conditions: Conditions) -> Planned {
    let mut s = Setup {
        layer,
        fork: layer.fork(),
        conditions,
        inputs,
        tops: SmallVec::new(),
        plan: Plan::default(),
        faults: Vec::new(),
        has_failed: false,
        has_counts_of_its_source: false,
    };
    let known = LayerType::of(layer);
    s.plan.gradient.is_loss = layer.has_loss_type();
    if let Some(known) = known {
        s.run(known);
    } else {
        s.check_unknown_loss();
    }
    let uncertainty = if layer.is_opaque {
        Uncertainty::Shapes
    } else {
        known.map_or(Uncertainty::None, |known| uncertainty(layer, known))
    };
    if uncertainty != Uncertainty::None {
        // If the layer has an unknown field, the errors found in it are unreliable, so drop them. Keep the error for a
        // loss without labels, because no field can make that valid.
        let lacks_labels =
            !layer.is_opaque && s.plan.family == Family::Loss && layer.bottoms.len() < 2;
        s.faults
            .retain(|fault| lacks_labels && fault.kind == FaultKind::BlobCount);
    }
    if uncertainty == Uncertainty::Weights
        && s.plan.family != Family::Loss
        && !s.plan.weights.is_empty()
    {
        s.unknown_weights();
    }
    let has_shapes = uncertainty != Uncertainty::Shapes && !s.has_failed;
    s.plan.is_valid = s.plan.is_known && has_shapes;
    if !has_shapes {
        s.tops.clear();
        s.plan.macs = s.plan.macs.map(|_| super::Dim::UNKNOWN);
        for weight in &mut s.plan.weights {
            weight.shape = Shape::unknown();
        }
    }
    s.tops.resize(layer.tops.len(), Shape::unknown());
    Planned {
        tops: s.tops,
        plan: Rc::new(s.plan),
        faults: s.faults,
    }
}

/// Returns the description of a Split layer that Caffe inserts automatically.
pub fn split_plan() -> Plan {
    Plan {
        family: Family::Plumbing,
        is_known: true,
        is_valid: true,
        flow: Flow {
            change: ValueChange::Nothing,
            keeps_range: true,
            ..Flow::default()
        },
        traffic: Traffic {
            sharing: Sharing::Data,
            ..Traffic::default()
        },
        ..Plan::default()
    }
}

impl Setup<'_, '_> {
    fn run(&mut self, known: &LayerType) {
        self.plan.family = known.family;
        self.plan.operation = known.operation;
        self.plan.is_known = true;
        // Ignore the result: even if the check stops early, it has already recorded its errors and partial results.
        let _ = self.check_counts(known).and_then(|()| (known.setup)(self));
        self.check_lists();
        self.check_params();
        self.check_sizes();
        if !self.faults.is_empty() {
            self.weigh_faults(known);
        }
    }

    /// Warns about an unknown loss type with only one bottom, if its name suggests that it compares scores with labels.
    fn check_unknown_loss(&mut self) {
        const KINDS: [&str; 6] = [
            "Softmax",
            "CrossEntropy",
            "Focal",
            "Hinge",
            "Contrastive",
            "Euclidean",
        ];
        let layer = self.layer;
        let takes_labels = |kind: &&str| layer.kind.value.contains(kind);
        if self.plan.gradient.is_loss && layer.bottoms.len() == 1 && KINDS.iter().any(takes_labels)
        {
            let advice =
                "Add the labels as its second bottom, unless this fork's layer needs none.";
            self.report(LayerFault {
                certainty: Certainty::Depends,
                ..LayerFault::refused(
                    FaultKind::BlobCount,
                    layer.kind.span,
                    Stage::SetUp,
                    "has 1 bottom, but a loss of this kind takes 2",
                    advice,
                )
            });
        }
    }

    /// Checks the numbers of bottoms and tops, first against the fork's C++ source and then against the built-in limits.
    /// If only the built-in limits fail, `weigh_faults` later drops the error.
    fn check_counts(&mut self, known: &LayerType) -> Outcome {
        if let Some(source) = self.fork.source_layer(&self.layer.kind.value) {
            self.arity(
                source.bottoms.unwrap_or((0, MANY)),
                source.tops.unwrap_or((0, MANY)),
            )?;
            self.has_counts_of_its_source = source.bottoms.is_some() && source.tops.is_some();
        }
        self.arity(known.bottoms, known.tops)
    }

    /// Marks mismatches in height or width as uncertain, because the user's own Caffe code might compute other sizes.
    fn soften_size_faults(&mut self) {
        const FIRST_SPATIAL_AXIS: usize = 2;
        for fault in &mut self.faults {
            let mut axes = fault.involves.iter().filter_map(|&(_, axis)| axis);
            if fault.kind == FaultKind::Shape && axes.any(|axis| axis >= FIRST_SPATIAL_AXIS) {
                fault.soften(Caveat::OwnWindows);
            }
        }
    }

    /// Marks a mismatch between N×C and N×C×1×1 as uncertain. The V1 format dates from 2014, when every blob had four
    /// axes and those shapes were equal.
    fn soften_for_four_axes(&mut self) {
        let is_vector = |shape: &Shape| {
            shape.rank().is_some_and(|rank| rank <= 4) && shape.count_from(2).get() == Some(1)
        };
        for fault in &mut self.faults {
            if let [(first, _), (second, _)] = fault.involves[..]
                && let (left, right) = (self.inputs[first], self.inputs[second])
                && left.rank_differs(right)
                && is_vector(left)
                && is_vector(right)
                && (self.plan.operation == Operation::Concat || left.legacy() == right.legacy())
            {
                fault.soften(Caveat::FourAxisBlobs);
            }
        }
    }

    /// Marks the layer's errors as uncertain if the user's fork might have changed the code that rejects the layer.
    fn weigh_faults(&mut self, known: &LayerType) {
        if self.has_counts_of_its_source {
            self.faults
                .retain(|fault| fault.kind != FaultKind::BlobCount);
        }
        if !self.fork.is_sure_of(Claim::WindowSizes) {
            self.soften_size_faults();
        }
        if self.layer.format == Format::V1 && !self.layer.is_sure_of(Stability::Varying) {
            self.soften_for_four_axes();
        }
        let is_another_forks = self.fork.dialect.variant(known.name()).is_none();
        let stability = if is_another_forks || known.fork.is_some() {
            Stability::Varying
        } else {
            Stability::Stable
        };
        if self.layer.is_sure_of(stability) {
            return;
        }
        let is_often_changed = known.varies
            || known.fork.is_some()
            || is_another_forks
            || matches!(
                known.family,
                Family::Loss | Family::Data | Family::Detection
            );
        let caveat = if known.reads_unknown_settings {
            Caveat::FoundSource
        } else {
            let dialect = (!is_another_forks).then_some(self.fork.dialect.title);
            Caveat::ChangedType {
                name: known.name(),
                known_from: known.fork.or(dialect),
            }
        };
        for fault in &mut self.faults {
            if (is_often_changed || fault.forks_differ) && fault.aborts() {
                fault.soften(caveat.clone());
            }
        }
    }

    /// Checks the numbers of bottoms and tops. Each argument is a pair of a minimum and a maximum.
    pub(super) fn arity(&mut self, bottoms: (usize, usize), tops: (usize, usize)) -> Outcome {
        let layer = self.layer;
        // A loss layer may omit its top.
        let tops = if self.plan.gradient.is_loss {
            (0, tops.1)
        } else {
            tops
        };
        for (noun, given, (least, most)) in [
            ("bottom", &layer.bottoms, bottoms),
            ("top", &layer.tops, tops),
        ] {
            if (least..=most).contains(&given.len()) {
                continue;
            }
            let takes = match (least, most) {
                (_, 0) => "none".to_owned(),
                _ if least == most => least.to_string(),
                (_, MANY) => format!("at least {least}"),
                _ if given.len() > most => format!("at most {most}"),
                _ => format!("{least} or {most}"),
            };
            let advice = match (self.plan.operation, noun) {
                (Operation::Softmax, "bottom") if given.len() == 2 => {
                    "To compute a loss from labels, use SoftmaxWithLoss.".to_owned()
                }
                _ if given.len() > most => {
                    format!("Remove each extra {noun}, or check the layer's type.")
                }
                _ => format!("Add each missing {noun}, or check the layer's type."),
            };
            let span = given.get(most).map_or(layer.kind.span, |spare| spare.span);
            self.fail(
                FaultKind::BlobCount,
                span,
                format!("has {}, but takes {takes}", counted(given.len(), noun)),
                &advice,
            );
            // If the net is clearly for an unknown fork, that fork probably accepts the extra bottom or top. For a loss,
            // weaker evidence of a fork is enough, because many forks add a bottom with label weights.
            let may_be_weights = self.plan.gradient.is_loss
                && noun == "bottom"
                && given.len().checked_sub(1) == Some(most)
                && !layer.is_sure_of(Stability::Stable);
            if given.len() > most
                && most > 0
                && self.fork.is_guessed()
                && (may_be_weights || self.fork.has_several_signs())
                && self.fork.dialect.variant(&layer.kind.value).is_some()
                && let Some(fault) = self.faults.last_mut()
            {
                let kind = clipped(&layer.kind.value, 60);
                fault.need = Some(format!("{kind} layers with {}", counted(given.len(), noun)));
            }
            self.plan.is_known = false;
        }
        self.checkpoint()
    }

    pub(super) fn tops_match_bottoms(&mut self, spare_bottoms: usize) -> Outcome {
        let wanted = self.layer.bottoms.len() - spare_bottoms;
        self.arity((0, MANY), (wanted, wanted))
    }

    /// Checks that `propagate_down` is given once per bottom, and `loss_weight` once per top.
    fn check_lists(&mut self) {
        let layer = self.layer;
        let tops = layer.tops.len().max(self.plan.gradient.is_loss.into());
        let loss_weights = if self.conditions.keeps_loss_weights {
            layer.loss_weights.len()
        } else {
            0
        };
        let lists = [
            (
                "propagate_down",
                layer.propagate_down.len(),
                "bottom",
                layer.bottoms.len(),
            ),
            ("loss_weight", loss_weights, "top", tops),
        ];
        for (field, given, noun, wanted) in lists {
            if given != 0 && given != wanted && self.plan.is_known {
                self.report(LayerFault::refused(
                    FaultKind::Setting,
                    layer.block.place_of(field),
                    Stage::Loading,
                    format!(
                        "has {} for {}",
                        counted(given, &format!("{field} value")),
                        counted(wanted, noun)
                    ),
                    format!("Give one {field} for each {noun}, or none."),
                ));
            }
        }
    }

    fn check_params(&mut self) {
        let layer = self.layer;
        let stored = self.plan.weights.len();
        let Some(spare) = layer.params.get(stored) else {
            return;
        };
        if !self.plan.is_known || layer.block.has("blobs") {
            return;
        }
        let advice = if stored == 1 && layer.params.len() == 2 {
            "Remove the second param block. It would apply to the bias, but this layer has no bias."
        } else {
            "Remove the extra param blocks."
        };
        let predicate = format!(
            "has {}, but {}",
            counted(layer.params.len(), "param block"),
            match stored {
                0 => "no weights".to_owned(),
                _ => format!("only {}", counted(stored, "weight blob")),
            }
        );
        self.report(LayerFault::refused(
            FaultKind::Weights,
            spare.span,
            Stage::Params,
            predicate,
            advice,
        ));
    }

    /// Reports the first top or weight blob that is empty or too large.
    fn check_sizes(&mut self) {
        if self.has_failed {
            return;
        }
        let named = self.tops.iter().take(self.layer.tops.len());
        let tops = named.enumerate().map(|(slot, shape)| (shape, Some(slot)));
        let mut blobs = tops.chain(self.plan.weights.iter().map(|weight| (&weight.shape, None)));
        let Some((shape, top)) =
            blobs.find(|(shape, _)| empty_axis(shape).is_some() || is_huge(shape))
        else {
            return;
        };
        let span = top.map_or(self.layer.kind.span, |slot| self.layer.tops[slot].span);
        let shape = shape.clone();
        let fault = match empty_axis(&shape) {
            Some(axis) => LayerFault {
                involves: self
                    .inputs
                    .first()
                    .map(|_| (0, Some(axis)))
                    .into_iter()
                    .collect(),
                ..LayerFault::new(
                    FaultKind::EmptyBlob,
                    span,
                    Problem::EmptyBlob { top, shape },
                )
            },
            // Forks differ here: NVCaffe divides the batch among the GPUs, which makes each blob smaller.
            None => LayerFault {
                forks_differ: true,
                ..LayerFault::new(FaultKind::HugeBlob, span, Problem::HugeBlob { top, shape })
            },
        };
        self.fail_with(fault);
    }
}

pub(super) fn empty_axis(shape: &Shape) -> Option<usize> {
    shape.dims().iter().position(|dim| dim.is_below(1))
}

pub(super) fn is_huge(shape: &Shape) -> bool {
    known_count(shape) > i32::MAX.into() || shape.dims().len() > MAX_AXES
}

/// Returns the product of the known sizes, which is a lower bound on the number of values.
fn known_count(shape: &Shape) -> i64 {
    shape
        .dims()
        .iter()
        .filter_map(|dim| dim.get())
        .fold(1, i64::saturating_mul)
}

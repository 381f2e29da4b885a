//! Sets one layer up: the checks that every type has, around the type's own.

use smallvec::SmallVec;

use super::plan::{Change, Flow, Plan, Sharing, Traffic};
use super::setup::{Conditions, LayerFault, Outcome, Setup};
use super::{Family, LayerType, MANY, MAX_AXES, Shape};
use crate::fault::FaultKind;
use crate::finding::Severity;
use crate::model::{Format, Layer};
use crate::schema::{Origin, names};
use crate::wording::{counted, grouped, quoted};

pub struct SetUp<'a> {
    /// One for each top.
    pub tops: SmallVec<[Shape; 2]>,
    pub plan: Plan<'a>,
    pub faults: Vec<LayerFault>,
}

pub fn set_up<'a>(layer: &'a Layer<'a>, inputs: &[&Shape], conditions: Conditions) -> SetUp<'a> {
    let document = layer.block.document;
    let (dialect, name) = (document.target.dialect, &*layer.kind.value);
    let (tops, plan, faults) = Default::default();
    let mut s = Setup {
        layer,
        dialect,
        conditions,
        inputs,
        tops,
        plan,
        faults,
        has_failed: false,
    };
    let is_in_dialect = layer.format == Format::NetInput || names::has_layer_type(dialect, name);
    match LayerType::find(name).filter(|_| is_in_dialect) {
        Some(known) => {
            (s.plan.family, s.plan.is_known) = (known.family, true);
            s.plan.gradient.is_loss = name.ends_with("Loss");
            let _ = s
                .arity(known.bottoms, known.tops)
                .and_then(|()| (known.setup)(&mut s));
            s.check_lists();
            s.check_sizes();
            let is_unsure =
                known.varies && document.target.origin != Origin::Named && document.is_foreign;
            for fault in s.faults.iter_mut().filter(|_| is_unsure) {
                fault.finding.severity = Some(Severity::Warning);
                fault.finding.help += &format!(
                    " That is so in {}; your fork's {name} may differ.",
                    dialect.title()
                );
            }
        }
        None => s.plan.gradient.is_loss = layer.is_named_like_a_loss(),
    }
    if layer.is_opaque {
        s.faults.clear();
    }
    s.plan.is_sound = s.plan.is_known && !layer.is_opaque && !s.has_failed;
    if !s.plan.is_sound {
        s.tops.clear();
        s.plan.macs = s.plan.macs.map(|_| super::Dim::UNKNOWN);
        s.plan
            .weights
            .iter_mut()
            .for_each(|weight| weight.shape = Shape::unknown());
    }
    s.tops.resize(layer.tops.len(), Shape::unknown());
    SetUp {
        tops: s.tops,
        plan: s.plan,
        faults: s.faults,
    }
}

/// Of a Split that Caffe inserts.
pub fn split_plan<'a>() -> Plan<'a> {
    Plan {
        family: Family::Plumbing,
        is_known: true,
        is_sound: true,
        flow: Flow {
            change: Change::Nothing,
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
    /// Checks the counts of bottoms and tops, each given as least and most.
    pub(super) fn arity(&mut self, bottoms: (usize, usize), tops: (usize, usize)) -> Outcome {
        let layer = self.layer;
        // A loss may leave its top unnamed.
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
            let advice = match (&*layer.kind.value, noun) {
                ("Softmax", "bottom") if given.len() == 2 => {
                    "For a loss against labels, use SoftmaxWithLoss."
                }
                _ if given.len() > most => "Remove the spare one, or check the layer's type.",
                _ => "Add what is missing, or check the layer's type.",
            };
            let span = given.get(most).map_or(layer.kind.span, |spare| spare.span);
            self.fail(
                FaultKind::BlobCount,
                span,
                format!("has {}, but takes {takes}", counted(given.len(), noun)),
                advice,
            );
            self.plan.is_known = false;
        }
        self.checkpoint()
    }

    pub(super) fn tops_match_bottoms(&mut self, spare_bottoms: usize) -> Outcome {
        let wanted = self.layer.bottoms.len() - spare_bottoms;
        self.arity((0, MANY), (wanted, wanted))
    }

    /// The fields that come once for each bottom, top or weight blob.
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
                let finding = layer
                    .finding(
                        layer.block.place_of(field),
                        format!("has {given} {field} for {}", counted(wanted, noun)),
                    )
                    .help(format!(
                        "Caffe aborts while it loads the net. Give one for each {noun}, or none."
                    ));
                self.report(FaultKind::Setting, finding);
            }
        }
        let stored = self.plan.weights.len();
        if let Some(spare) = layer
            .params
            .get(stored)
            .filter(|_| self.plan.is_known && !layer.block.has("blobs"))
        {
            let advice = if stored == 1 && layer.params.len() == 2 {
                " Without a bias there is nothing for the second to set."
            } else {
                ""
            };
            let finding = layer
                .finding(
                    spare.span,
                    format!("has learning settings for {}, but stores {stored}", counted(layer.params.len(), "blob")),
                )
                .help(format!(
                    "Caffe aborts while it loads the net (\"Too many params\"). Remove the spare ones.{advice}"
                ));
            self.report(FaultKind::Weights, finding);
        }
    }

    fn check_sizes(&mut self) {
        let layer = self.layer;
        let tops = self
            .tops
            .iter()
            .zip(&layer.tops)
            .map(|(shape, top)| (shape, Some(top)));
        let mut blobs = tops.chain(self.plan.weights.iter().map(|weight| (&weight.shape, None)));
        let is_empty = |shape: &Shape| shape.dims().iter().any(|dim| dim.is_below(1));
        let is_huge =
            |shape: &Shape| known_count(shape) > i32::MAX.into() || shape.dims().len() > MAX_AXES;
        let Some((shape, top)) = blobs
            .find(|(shape, _)| is_empty(shape) || is_huge(shape))
            .filter(|_| !self.has_failed)
        else {
            return;
        };
        let what = top.map_or("weights".to_owned(), |top| quoted(&top.value));
        let span = top.map_or(layer.kind.span, |top| top.span);
        let from = self
            .inputs
            .first()
            .map(|_| format!(" from {}", self.bottom(0)))
            .unwrap_or_default();
        let (kind, finding) = if is_empty(shape) {
            let advice = match self.plan.family {
                Family::Convolution | Family::Pooling => {
                    "The window is larger than its input: use a smaller kernel, more padding or a larger input."
                }
                _ => "Every dimension must be at least 1.",
            };
            let finding = layer.finding(
                span,
                format!("makes {what} of shape {shape}{from}, which holds nothing"),
            );
            (
                FaultKind::EmptyBlob,
                finding.help(format!(
                    "Caffe aborts here or in a later layer, when the blob is sized or first used. {advice}"
                )),
            )
        } else {
            let finding = layer.finding(
                span,
                format!("makes {what} of shape {shape}, which is too large for a blob"),
            );
            let limit = grouped(i32::MAX);
            (FaultKind::HugeBlob, finding.help(format!("Caffe aborts: a blob holds at most {limit} values in {MAX_AXES} axes. Use a smaller batch or input.")))
        };
        let axis = shape.dims().iter().position(|dim| dim.is_below(1));
        let involves = self
            .inputs
            .iter()
            .take(1)
            .map(|_| (0, axis))
            .filter(|_| axis.is_some())
            .collect();
        self.faults.push(LayerFault {
            kind,
            finding,
            involves,
        });
        self.has_failed = true;
    }
}

/// The least that a shape can hold.
pub(super) fn known_count(shape: &Shape) -> i64 {
    shape
        .dims()
        .iter()
        .filter_map(|dim| dim.get())
        .fold(1, i64::saturating_mul)
}

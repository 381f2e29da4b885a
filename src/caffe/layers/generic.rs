//! Layers for which only the general kind is known, either from the user's configuration or from the fork's source.

use super::plan::ValueChange;
use super::setup::{Outcome, Setup};
use super::{Family, LayerType, MANY, shape};
use crate::caffe::forks::{Base, SourceLayer};

pub static KEEPS_SHAPE: LayerType = LayerType::new("/keeps-shape", Family::Other, &[], keeps_shape)
    .bottoms(1, MANY)
    .tops(1, MANY)
    .reads_unknown_settings();

pub static LOSS: LayerType = LayerType::new("/loss", Family::Loss, &[], loss)
    .loss()
    .bottoms(1, MANY)
    .tops(0, MANY)
    .reads_unknown_settings();

pub static FROM_SOURCE: LayerType = LayerType::new("/from-source", Family::Other, &[], from_source)
    .bottoms(0, MANY)
    .tops(0, MANY)
    .reads_unknown_settings();

pub fn of_source(source: &SourceLayer) -> Option<&'static LayerType> {
    match source.base {
        Base::Loss => Some(&LOSS),
        Base::Convolution => LayerType::with_key("Convolution"),
        Base::Neuron | Base::Other => Some(&FROM_SOURCE),
    }
}

/// Records that caffelint knows the layer only in part, so that the checks of in-place layers do not report it.
fn is_described_in_part(s: &mut Setup, is_weightless: bool) {
    s.plan.flow.change = ValueChange::Nothing;
    s.plan.is_approximate = true;
    if !is_weightless {
        s.unknown_weights();
    }
}

fn keeps_shape(s: &mut Setup) -> Outcome {
    is_described_in_part(s, s.layer.params.is_empty());
    (0..s.layer.tops.len()).try_for_each(|_| s.same_shape())
}

fn loss(s: &mut Setup) -> Outcome {
    is_described_in_part(s, s.layer.params.is_empty());
    // Some forks' losses output a few numbers instead of a scalar. A memory estimate can ignore the difference.
    let is_declared = s.fork.source_layer(&s.layer.kind.value).is_none();
    if is_declared || s.conditions.assumes_usual_data {
        s.top(shape![])
    } else {
        Ok(())
    }
}

fn from_source(s: &mut Setup) -> Outcome {
    let source = s
        .fork
        .source_layer(&s.layer.kind.value)
        .copied()
        .unwrap_or_default();
    match source.copies_bottom.and_then(|slot| s.inputs.get(slot)) {
        Some(&bottom) => {
            is_described_in_part(s, source.is_weightless);
            s.top(bottom.clone())
        }
        None => {
            s.unknown_weights();
            Ok(())
        }
    }
}

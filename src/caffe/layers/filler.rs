//! Caffe's checks on fillers, which set the initial values of weights.

use super::Shape;
use super::fault::{LayerFault, Stage};
use super::setup::Setup;
use crate::base::fault::FaultKind;
use crate::base::finding::Fix;
use crate::base::wording::{listed, nearest, quoted};
use crate::caffe::forks::{Claim, Dialect, Stability, Trait};
use crate::caffe::model::Block;
use crate::text::syntax::literal;

/// The value of `sparse` that disables sparsity.
const DENSE: i64 = -1;

fn refusal(block: Block, field: &str, predicate: String, advice: &str) -> LayerFault {
    LayerFault::refused(
        FaultKind::Setting,
        block.place_of(field),
        Stage::Filling,
        predicate,
        advice,
    )
}

pub(super) fn check_settings(s: &mut Setup, block: Block) {
    if !block.exists() {
        return;
    }
    let kind = block.text_or_default("type");
    if s.fork.knows_word("filler", &kind) && !Dialect::stock().fillers.contains(&&*kind) {
        return;
    }
    if !s.fork.dialect.fillers.contains(&&*kind) {
        return s.report(unknown_type(s, block, &kind));
    }
    let sparse = block.int_or_default("sparse");
    let [std, min, max] = ["std", "min", "max"].map(|field| block.float_or_default(field));
    let (field, predicate, advice) = match &*kind {
        "gaussian" if std <= 0.0 || std.is_nan() => (
            "std",
            format!("has a gaussian filler with std: {std}"),
            "Set std above 0.",
        ),
        "gaussian" if sparse < DENSE => (
            "sparse",
            format!("has sparse: {sparse}"),
            "Set sparse to -1 or more.",
        ),
        "gaussian" => return,
        "uniform" if min > max => (
            "min",
            format!("has a uniform filler with min: {min} and max: {max}"),
            "Set min to a value that is not larger than max.",
        ),
        _ if sparse != DENSE => (
            "sparse",
            format!("has sparse on a {kind} filler"),
            "Remove sparse. Only a gaussian filler supports it.",
        ),
        _ => return,
    };
    s.report(refusal(block, field, predicate, advice));
}

fn unknown_type(s: &Setup, block: Block, kind: &str) -> LayerFault {
    let known = &Dialect::stock().fillers;
    let meant = nearest(kind, known.iter().copied());
    let advice = match meant {
        Some(meant) => format!("Did you mean {}?", quoted(meant.name)),
        None => format!("Use {}.", listed(known, "or")),
    };
    let mut fault = refusal(
        block,
        "type",
        format!("has the unknown filler type {}", quoted(kind)),
        &advice,
    );
    if let Some((meant, given)) = meant.zip(block.text("type"))
        && meant.is_unambiguous
    {
        fault.fix = Some(Fix::near_spelling(given.span, literal::quote(meant.name)));
    }
    let is_slip = meant.is_some_and(|meant| meant.is_slip);
    fault.certainty = s.fork.certainty(Claim::UnknownString { is_slip });
    if !fault.aborts() && s.fork.is_guessed() && !s.fork.is_sure_of(Claim::NoExtensions) {
        fault.need = Some(format!("the filler {}", quoted(kind)));
    }
    fault
}

pub(super) fn check_shape(s: &mut Setup, block: Block, shape: &Shape) {
    let Some(kind) = block.text("type") else {
        return;
    };
    let sparse = block.int_or_default("sparse");
    let takes_any_axes = s.fork.has(Trait::AnyAxisFillers);
    let advice = match &*kind.value {
        "bilinear" if shape.rank().is_some_and(|rank| rank != 4) => {
            "Use another filler. The bilinear filler needs a blob with four axes."
        }
        "bilinear" if shape.dim(2).differs(shape.dim(3)) => {
            "Use a square kernel, which the bilinear filler needs."
        }
        "gaussian" if sparse >= 0 && (shape.rank() == Some(0) || shape.dim(0).is_below(sparse)) => {
            "Lower sparse. It must not exceed the blob's first dimension."
        }
        "xavier" | "msra" | "positive_unitball" if takes_any_axes && shape.rank() == Some(0) => {
            "Use another filler. This filler needs a blob with at least one axis."
        }
        "xavier" | "msra" | "positive_unitball"
            if !takes_any_axes
                && s.layer.is_sure_of(Stability::Stable)
                && shape.dims().len() > 4 =>
        {
            "Use another filler. In this fork, this filler supports at most four axes."
        }
        _ => return,
    };
    let predicate = format!("has a {} filler for a blob of shape {shape}", kind.value);
    s.report(refusal(block, "type", predicate, advice));
    s.mark_last_fault_varying();
}

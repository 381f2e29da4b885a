//! Caffe's checks on the blocks that give weights their first values.

use super::Shape;
use super::setup::Setup;
use crate::fault::FaultKind;
use crate::finding::Fix;
use crate::model::Block;
use crate::schema::Dialect;
use crate::syntax::literal;
use crate::wording::{listed, nearest, quoted};

pub const TYPES: [&str; 7] = [
    "constant",
    "gaussian",
    "uniform",
    "xavier",
    "msra",
    "bilinear",
    "positive_unitball",
];

fn refuse(s: &mut Setup, block: Block, field: &str, predicate: String, advice: &str) {
    let finding = s
        .layer
        .finding(block.place_of(field), predicate)
        .help(format!("Caffe aborts while it fills the blob. {advice}"));
    s.report(FaultKind::Setting, finding);
}

pub(super) fn check_settings(s: &mut Setup, block: Block) {
    if !block.exists() {
        return;
    }
    let given = block.text("type");
    let kind = given.as_ref().map_or("constant", |given| &given.value);
    let (sparse, std) = (block.int_or("sparse", -1), block.float_or("std", 1.0));
    let (min, max) = (block.float_or("min", 0.0), block.float_or("max", 1.0));
    match kind {
        "sobel" if s.dialect == Dialect::Tsn => {}
        _ if !TYPES.contains(&kind) => {
            let meant = nearest(kind, TYPES);
            let advice = meant.map_or(format!("It has {}.", listed(TYPES, "and")), |meant| {
                format!("Did you mean {}?", quoted(meant.name))
            });
            refuse(
                s,
                block,
                "type",
                format!("has the unknown filler type {}", quoted(kind)),
                &advice,
            );
            let is_forks = s.is_guess() && !meant.is_some_and(|meant| meant.is_slip);
            if let Some((fault, given)) = s.faults.last_mut().zip(given.as_ref()) {
                let fix = meant
                    .filter(|meant| meant.is_unambiguous)
                    .map(|meant| meant.name);
                fault.finding.fix =
                    fix.map(|name| Fix::near_spelling(given.span, literal::quote(name)));
                fault.finding.severity = is_forks.then_some(crate::finding::Severity::Warning);
            }
        }
        "gaussian" if std <= 0.0 || std.is_nan() => refuse(
            s,
            block,
            "std",
            format!("has a gaussian filler with std: {std}"),
            "It must be above 0.",
        ),
        "gaussian" if sparse < -1 => refuse(
            s,
            block,
            "sparse",
            format!("has sparse: {sparse}"),
            "It must be -1 or more.",
        ),
        "gaussian" => {}
        "uniform" if min > max => refuse(
            s,
            block,
            "min",
            format!("has a uniform filler from {min} down to {max}"),
            "min must not exceed max.",
        ),
        _ if sparse != -1 => refuse(
            s,
            block,
            "sparse",
            format!("has sparse on a {kind} filler"),
            "Only gaussian can be sparse.",
        ),
        _ => {}
    }
}

pub(super) fn check_shape(s: &mut Setup, block: Block, shape: &Shape) {
    let Some(kind) = block.text("type") else {
        return;
    };
    let sparse = block.int_or("sparse", -1);
    let advice = match &*kind.value {
        "bilinear" if shape.rank().is_some_and(|rank| rank != 4) => {
            "bilinear needs a blob of four axes."
        }
        "bilinear" if shape.dim(2).differs(shape.dim(3)) => "bilinear needs a square kernel.",
        "gaussian" if sparse >= 0 && (shape.rank() == Some(0) || shape.dim(0).is_below(sparse)) => {
            "sparse may not exceed the first dimension."
        }
        "xavier" | "msra" | "positive_unitball"
            if s.dialect == Dialect::Bvlc && shape.rank() == Some(0) =>
        {
            "This filler needs at least one axis."
        }
        "xavier" | "msra" | "positive_unitball"
            if s.dialect != Dialect::Bvlc && shape.dims().len() > 4 =>
        {
            "In this fork the filler takes at most four axes."
        }
        _ => return,
    };
    refuse(
        s,
        block,
        "type",
        format!("has a {} filler for a blob of shape {shape}", kind.value),
        advice,
    );
}

//! Explains a field or a layer type that a program does not know, by looking it up in the known forks.

use super::names;
use super::refine::Reading;
use crate::base::wording::{nearest, quoted};
use crate::caffe::forks::{Dialect, Elsewhere, LAYER_TYPE};
use crate::text::schema::union;

/// Explains the unknown field or layer type that `line` reports. Returns `None` if the line does
/// not contain the name.
pub fn read(line: &str, is_converter: bool) -> Option<Reading> {
    let line = line.replace("\\\"", "\"");
    if let Some((before, after)) = line.split_once("has no field named ") {
        let owner = before
            .trim_end_matches([' ', '"', '\''])
            .rsplit('.')
            .next()?;
        let name = after
            .trim_start_matches(['"', '\''])
            .split(['"', '\''])
            .next()?;
        return Some(field(owner, name, is_converter));
    }
    let name = line.split_once("layer type: ")?.1.split(' ').next()?;
    Some(if is_converter {
        Reading::of(names::CONVERTER_LAYER_TYPE)
    } else {
        layer_type(name)
    })
}

fn field(owner: &str, name: &str, is_converter: bool) -> Reading {
    let stock = Dialect::stock().schema();
    let shown = quoted(name);
    if let Some(detail) = other_kind_of_file(owner, name) {
        return Reading::with(names::WRONG_PROTOTXT, detail);
    }
    let is_stock = stock.has_field(owner, name);
    let elsewhere = Elsewhere::find(owner, name);
    if elsewhere.is_none()
        && let Some(detail) = slip(owner, name)
    {
        return Reading::with(names::MISSPELT_NAME, detail);
    }
    let cause = match (is_converter, is_stock) {
        (true, _) => names::CONVERTER_FIELD,
        (false, true) => names::CAFFE_TOO_OLD,
        (false, false) => names::FORK_MISMATCH,
    };
    Reading::with(
        cause,
        origin(&format!("field {shown}"), elsewhere.filter(|_| !is_stock)),
    )
}

fn other_kind_of_file(owner: &str, name: &str) -> Option<&'static str> {
    let stock = Dialect::stock().schema();
    let is_of = |message: &str| stock.has_field(message, name);
    match owner {
        "SolverParameter" if is_of("NetParameter") && !is_of(owner) => {
            Some("It expected a solver, and the file is a net.")
        }
        "NetParameter" if is_of(owner) || is_of("LayerParameter") => None,
        "NetParameter" if is_of("SolverParameter") => {
            Some("It expected a net, and the file is a solver.")
        }
        "NetParameter" if name == "item" => Some("It expected a net, and the file is a label map."),
        "NetParameter" if ["node", "op", "ir_version"].contains(&name) => {
            Some("It expected a Caffe net, and the file is for another framework.")
        }
        _ => None,
    }
}

/// Describes a misspelt or misplaced field.
fn slip(owner: &str, name: &str) -> Option<String> {
    let stock = Dialect::stock().schema();
    let known = union::schema().message(owner)?;
    let shown = quoted(name);
    if let Some(meant) = nearest(name, known.field_names()).filter(|meant| meant.is_slip) {
        return Some(format!(
            "The file has {shown}. Did you mean {}?",
            quoted(meant.name)
        ));
    }
    if owner != "NetParameter" && ["layer", "layers"].contains(&name) {
        return Some(format!(
            "A {shown} block starts inside another block, so a closing brace is probably missing."
        ));
    }
    if owner == "V1LayerParameter" && stock.has_field("LayerParameter", name) {
        return Some(format!(
            "The field {shown} only exists in `layer` blocks, and the file uses the old `layers` blocks."
        ));
    }
    let is_of_a_layer =
        owner == "NetParameter" || ["top", "bottom"].contains(&name) || name.ends_with("_param");
    (is_of_a_layer && stock.has_field("LayerParameter", name)).then(|| {
        format!("The field {shown} belongs directly in a layer, so check the braces before it.")
    })
}

fn layer_type(name: &str) -> Reading {
    let stock = &Dialect::stock().layer_types;
    let what = format!("layer type {}", quoted(name));
    if name == "Python" {
        return Reading::of(names::PYTHON_LAYERS_OFF);
    }
    if name.is_empty() {
        return Reading::with(names::MISSPELT_NAME, "A layer has no `type`.");
    }
    if stock.contains(&name) {
        return Reading::with(names::CAFFE_TOO_OLD, origin(&what, None));
    }
    let elsewhere = Elsewhere::find(LAYER_TYPE, name);
    match nearest(name, stock.iter().copied()) {
        Some(meant) if meant.is_slip && elsewhere.is_none() => Reading::with(
            names::MISSPELT_NAME,
            format!(
                "The file has the {what}. Did you mean {}?",
                quoted(meant.name)
            ),
        ),
        _ => Reading::with(names::FORK_MISMATCH, origin(&what, elsewhere)),
    }
}

fn origin(what: &str, elsewhere: Option<Elsewhere>) -> String {
    match elsewhere {
        Some(elsewhere) => format!("The {what} exists in {}.", elsewhere.forks()),
        None => format!("It lacks the {what}."),
    }
}

//! What two nets' data layers do differently to a sample.

use super::settings::{Change, Value};
use super::{Pair, Scope, layer_at};
use crate::analysis::Analysis;
use crate::graph::NodeId;
use crate::layers::Family;
use crate::model::Layer;
use crate::wording::quoted;

/// With the data layer of the trained net, and of the other.
pub fn input_changes(pair: Pair) -> Option<(NodeId, NodeId, Vec<Change>)> {
    let trained = pair.trained.batch?.node;
    let other = pair.other.batch?.node;
    let theirs = layer_at(pair.trained, trained);
    let own = layer_at(pair.other, other);
    let mut changes = Vec::new();
    let mut compare = |name, trained: Value, other: Value| {
        if trained.text != other.text {
            changes.push(Change {
                name,
                declared: None,
                trained,
                other,
            });
        }
    };
    let has_fixed_size = pair
        .other
        .plans
        .iter()
        .any(|plan| plan.family == Family::Dense);
    if (has_fixed_size || pair.scope == Scope::Whole)
        && let Some((theirs, own)) = size(pair.trained, trained).zip(size(pair.other, other))
    {
        compare("size", theirs, own);
    }
    let transforms =
        |net: &Analysis, id: NodeId| net.plans[id].is_sound && !net.plans[id].is_declared;
    if transforms(pair.trained, trained)
        && transforms(pair.other, other)
        && theirs.kind.value == own.kind.value
    {
        compare("scale", scale(theirs), scale(own));
        // A file may well hold the values that the other gives.
        let has = |layer: &Layer, field| layer.transform(field).has(field);
        let mixes = |left, right| has(left, "mean_file") && has(right, "mean_value");
        if !mixes(theirs, own) && !mixes(own, theirs) {
            compare("mean", mean(theirs), mean(own));
        }
    }
    Some((trained, other, changes))
}

fn size(net: &Analysis, id: NodeId) -> Option<Value> {
    let sides = net.top_shape(id, 0).tail(2);
    sides.count().get()?;
    let span = layer_at(net, id)
        .transform("crop_size")
        .place_of("crop_size");
    Some(Value {
        text: sides.to_string(),
        span,
    })
}

fn scale(layer: &Layer) -> Value {
    let block = layer.transform("scale");
    Value {
        text: block.float_or_default("scale").to_string(),
        span: block.place_of("scale"),
    }
}

fn mean(layer: &Layer) -> Value {
    if let Some(file) = layer.transform("mean_file").text("mean_file") {
        return Value {
            text: quoted(&file.value),
            span: file.span,
        };
    }
    let block = layer.transform("mean_value");
    let mut values: Vec<String> = block
        .floats("mean_value")
        .map(|given| given.value.to_string())
        .collect();
    if values.iter().all(|value| *value == values[0]) {
        values.truncate(1);
    }
    let text = if values.is_empty() {
        "0".to_owned()
    } else {
        values.join(", ")
    };
    Value {
        text,
        span: block.place_of("mean_value"),
    }
}

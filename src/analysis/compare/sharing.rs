//! Finds weights that are shared in one net but separate in the other.

use rustc_hash::FxHashMap;

use super::twins::Twins;
use super::{Difference, Pair, Scope, layer_at};
use crate::analysis::shapes::{Analysis, WeightId};
use crate::caffe::graph::NodeId;

/// Returns the differences in weight sharing. Saved weights hold a copy for each sharing layer, so a deploy net does
/// not need to repeat the sharing of the training net.
pub fn differences(pair: Pair, twins: &Twins) -> Vec<Difference> {
    let mut found = Vec::new();
    for (other, trained, owner) in ties_missing_from(pair.trained, pair.other, &twins.of_other) {
        found.push(Difference::Tied {
            other,
            trained,
            owner,
        });
    }
    if pair.scope == Scope::Whole {
        for (_, other, owner) in ties_missing_from(pair.other, pair.trained, &twins.of_trained) {
            found.push(Difference::Untied { other, owner });
        }
    }
    found
}

/// Finds the layers that share weights in `net` but not in `lacking`. Each entry is (layer, matching layer in
/// `lacking`, layer that owns the weights).
fn ties_missing_from(
    lacking: &Analysis,
    net: &Analysis,
    twins: &[Option<NodeId>],
) -> Vec<(NodeId, NodeId, NodeId)> {
    let name_there = |(id, blob): WeightId| {
        let spec = layer_at(lacking, twins[id]?).params.get(blob)?;
        spec.shared_name.as_ref().map(|name| &*name.value)
    };
    let mut owners: FxHashMap<&str, WeightId> = FxHashMap::default();
    let mut found = Vec::new();
    for (id, layer) in net.layers() {
        let Some(twin) = twins[id] else { continue };
        for (blob, spec) in layer.params.iter().enumerate() {
            let Some(name) = &spec.shared_name else {
                continue;
            };
            let owner = *owners.entry(&name.value).or_insert((id, blob));
            let is_tied_there =
                name_there(owner).is_some() && name_there(owner) == name_there((id, blob));
            if owner != (id, blob) && !is_tied_there {
                found.push((id, twin, owner.0));
            }
        }
    }
    found.dedup();
    found
}

//! The layers that only one net has, and those that read other layers.

use std::collections::BTreeMap;

use super::twins::{MOST_STEPS, Twins, feeder};
use super::{Difference, Pair, Scope, is_plain, layer_at};
use crate::analysis::Analysis;
use crate::graph::NodeId;
use crate::layers::{Family, Operation};

/// The way up from a bottom, through layers with no twin.
struct Stretch {
    passed: Vec<NodeId>,
    /// The layer with a twin at which it ends. `None` at the input, or at a layer that may do anything.
    end: Option<NodeId>,
}

fn stretch(
    pair: Pair,
    net: &Analysis,
    twins: &[Option<NodeId>],
    id: NodeId,
    slot: usize,
) -> Stretch {
    let mut passed = Vec::new();
    let mut next = feeder(pair, net, id, slot);
    while let Some(above) = next {
        if twins[above].is_some() {
            return Stretch {
                passed,
                end: Some(above),
            };
        }
        if !is_plain(net, above) || passed.len() == MOST_STEPS {
            break;
        }
        passed.push(above);
        next = feeder(pair, net, above, 0);
    }
    Stretch { passed, end: None }
}

/// Between two layers that both nets have, they must do the same. What lies before the first or after the last is
/// preprocessing or a head, and counts only in a whole comparison.
pub fn differences(pair: Pair, twins: &Twins) -> Vec<Difference> {
    let mut dropped = BTreeMap::new();
    let mut added = Vec::new();
    let mut rewired = Vec::new();
    for (trained, other) in twins
        .pairs()
        .filter(|&(trained, other)| pair.is_compared(trained, other))
    {
        let above = |net: &Analysis, twins: &[Option<NodeId>], id: NodeId| -> Vec<Stretch> {
            let slots = 0..layer_at(net, id).bottoms.len();
            slots
                .map(|slot| stretch(pair, net, twins, id, slot))
                .collect()
        };
        let theirs = above(pair.trained, &twins.of_trained, trained);
        let own = above(pair.other, &twins.of_other, other);
        for (theirs, own) in theirs.iter().zip(&own) {
            if theirs.end.is_some() && own.end.is_some() {
                dropped.extend(theirs.passed.iter().map(|&id| (id, Some(other))));
                added.extend(&own.passed);
            }
        }
        if is_rewired(pair, twins, other, &theirs, &own) {
            rewired.push(Difference::Rewired { trained, other });
        }
    }
    if pair.scope == Scope::Whole {
        for id in without_twin(pair, pair.trained, &twins.of_trained) {
            dropped.entry(id).or_default();
        }
        added.extend(without_twin(pair, pair.other, &twins.of_other));
    }
    added.sort_unstable();
    added.dedup();
    // Such a layer is reported for its name.
    added.retain(|&id| !pair.needs_trained_weights(id));
    dropped.retain(|&id, _| !(twins.merges_batch_norm && can_be_merged(pair.trained, id)));

    if pair.scope == Scope::Drift {
        dropped.retain(|&id, _| !divides_the_batch(pair.trained, id));
    }

    let dropped = dropped
        .into_iter()
        .map(|(trained, reader)| Difference::Dropped { trained, reader });
    let added = added.into_iter().map(|other| Difference::Added { other });
    dropped.chain(added).chain(rewired).collect()
}

fn is_rewired(
    pair: Pair,
    twins: &Twins,
    other: NodeId,
    theirs: &[Stretch],
    own: &[Stretch],
) -> bool {
    let wanted: Option<Vec<NodeId>> = theirs.iter().map(|way| way.end).collect();
    let read: Option<Vec<NodeId>> = own.iter().map(|way| twins.of_other[way.end?]).collect();
    let (Some(mut wanted), Some(mut read)) = (wanted, read) else {
        return false;
    };
    let has_no_order = pair.other.computes(other, Operation::Eltwise)
        && !layer_at(pair.other, other)
            .settings("eltwise_param")
            .has("coeff");
    if has_no_order {
        wanted.sort_unstable();
        read.sort_unstable();
    }
    wanted != read
}

fn without_twin(pair: Pair, net: &Analysis, twins: &[Option<NodeId>]) -> Vec<NodeId> {
    net.graph
        .node_ids()
        .filter(|&id| pair.counts(net, id) && twins[id].is_none())
        .collect()
}

/// As a Slice between two halves of a batch does, which changes no sample.
fn divides_the_batch(net: &Analysis, id: NodeId) -> bool {
    let sample = net.bottom_shape(id, 0).tail(1);
    net.plans[id].family == Family::Plumbing
        && net.graph.node(id).tops.len() > 1
        && !sample.differs(&net.top_shape(id, 0).tail(1))
}

/// A BatchNorm, or the Scale that follows it.
fn can_be_merged(net: &Analysis, id: NodeId) -> bool {
    let plan = &net.plans[id];
    !plan.weights.is_empty()
        && !matches!(
            plan.family,
            Family::Convolution | Family::Dense | Family::Activation
        )
}

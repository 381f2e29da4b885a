//! Finds the layers that exist in only one net, and the layers whose inputs differ.

use std::collections::BTreeMap;

use super::dataflow::{Dataflow, Origin, Overwrite};
use super::input::Inputs;
use super::twins::Twins;
use super::{Difference, Pair, Scope, is_plain, layer_at};
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::{Family, Operation};

/// The result of tracing a bottom back through the layers that have no match in the other net.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Twin(Origin),
    Input(Origin),
    /// The trace ended at a missing blob, or at an unmatched layer that has no bottoms or has unknown behaviour.
    Unknown,
}

/// The connections between the layers of one of the two compared nets.
struct Ways<'w, 'a> {
    scope: Scope,
    net: &'w Analysis<'a>,
    flow: &'w Dataflow,
    twins: &'w [Option<NodeId>],
    /// For each layer with no match in the other net, the result of tracing its first bottom backwards.
    ends: Vec<End>,
    /// The layers to report because only this net has them. Each maps to the next layer after it, as a node of the other net.
    unmatched: BTreeMap<NodeId, Option<NodeId>>,
}

impl<'w, 'a> Ways<'w, 'a> {
    fn new(
        pair: Pair<'w, 'w, 'w>,
        net: &'w Analysis<'a>,
        flow: &'w Dataflow,
        twins: &'w [Option<NodeId>],
    ) -> Self {
        let mut ways = Self {
            scope: pair.scope,
            net,
            flow,
            twins,
            ends: Vec::new(),
            unmatched: BTreeMap::new(),
        };
        for id in net.graph.node_ids() {
            let is_passable = pair.scope == Scope::Whole || is_plain(net, id);
            let end = ways.end(flow.origin(id, 0).filter(|_| is_passable));
            ways.ends.push(end);
        }
        ways
    }

    fn end(&self, origin: Option<Origin>) -> End {
        match origin {
            None => End::Unknown,
            // A Python layer's code decides what its tops mean, so they cannot be matched by position.
            Some(origin)
                if self.scope == Scope::Drift
                    && self.net.computes(origin.node, Operation::Python)
                    && self.net.splits_values(origin.node)
                    && self.flow.counts[origin.node] =>
            {
                End::Unknown
            }
            Some(origin) if self.twins[origin.node].is_some() => End::Twin(origin),
            Some(origin) if !self.flow.counts[origin.node] => End::Input(origin),
            Some(origin) => self.ends[origin.node],
        }
    }

    fn ends_above(&self, id: NodeId) -> Vec<End> {
        self.flow
            .origins(id)
            .map(|origin| self.end(origin))
            .collect()
    }

    /// Returns the slot and name of each bottom that no layer produces.
    fn missing_blobs(&self, id: NodeId) -> Vec<(usize, &'a str)> {
        let bottoms = layer_at(self.net, id).bottoms.iter().enumerate();
        let missing = bottoms.filter(|&(slot, _)| self.flow.origin(id, slot).is_none());
        missing
            .map(|(slot, bottom)| (slot, &*bottom.value))
            .collect()
    }

    fn lacks_twin(&self, id: NodeId) -> bool {
        self.flow.counts[id] && self.twins[id].is_none()
    }

    /// Walks back from a bottom and records the layers that only this net has. It stops at a layer that `wanted` rejects.
    fn note_above(
        &mut self,
        id: NodeId,
        slot: usize,
        reader: NodeId,
        wanted: fn(&Analysis, NodeId) -> bool,
    ) {
        let mut next = self.flow.origin(id, slot);
        while let Some(Origin { node, .. }) = next
            && self.lacks_twin(node)
            && wanted(self.net, node)
            && !self.unmatched.contains_key(&node)
        {
            self.unmatched.insert(node, Some(reader));
            next = self.flow.origin(node, 0);
        }
    }

    fn note_all(&mut self) {
        for id in self.net.graph.node_ids() {
            if self.lacks_twin(id) {
                self.unmatched.entry(id).or_default();
            }
        }
    }
}

/// Compares the connections between the layers that both nets have. Extra layers at the start (preprocessing) or at the
/// end (output layers) count as differences only with `Scope::Whole`.
pub fn differences(
    pair: Pair,
    twins: &Twins,
    inputs: &Inputs,
    their_flow: &Dataflow,
    own_flow: &Dataflow,
) -> Vec<Difference> {
    let mut theirs = Ways::new(pair, pair.trained, their_flow, &twins.of_trained);
    let mut own = Ways::new(pair, pair.other, own_flow, &twins.of_other);
    let mut rewired = Vec::new();
    for (trained, other) in twins
        .pairs()
        .filter(|&(trained, other)| pair.is_compared(trained, other))
    {
        let (mut wanted, read) = (theirs.ends_above(trained), own.ends_above(other));
        for (slot, ends) in wanted.iter().zip(&read).enumerate() {
            match ends {
                (End::Twin(_), End::Twin(_)) => {
                    theirs.note_above(trained, slot, other, |_, _| true);
                    own.note_above(other, slot, other, |_, _| true);
                }
                // The user's code can do the preprocessing of an input, but it cannot replace a learned normalisation
                // layer.
                (End::Input(wanted), End::Input(read))
                    if inputs.twins.get(read) == Some(wanted) =>
                {
                    theirs.note_above(trained, slot, other, is_learned_normalization);
                }
                _ => {}
            }
        }
        // A decoder may also read the labels, to measure its accuracy during testing. Ignore those extra bottoms.
        let is_label = |end: &End| matches!(end, End::Input(input) if !inputs.has_twin(*input));
        if pair.scope == Scope::Drift
            && pair.trained.plans[trained].family == Family::Other
            && wanted.len() > read.len()
            && wanted[read.len()..].iter().all(is_label)
        {
            wanted.truncate(read.len());
        }
        let has_no_order = has_no_order(pair.trained, trained) && has_no_order(pair.other, other);
        let misses_other_blobs =
            pair.scope == Scope::Whole && theirs.missing_blobs(trained) != own.missing_blobs(other);
        if misses_other_blobs || is_rewired(pair.scope, twins, inputs, wanted, &read, has_no_order)
        {
            let reads = [
                their_flow.origins(trained).collect(),
                own_flow.origins(other).collect(),
            ];
            rewired.push(Difference::Rewired {
                trained,
                other,
                reads,
            });
        }
        let overwrites = [
            their_flow.overwrites[trained].clone(),
            own_flow.overwrites[other].clone(),
        ];
        if !overwrite_alike(twins, &overwrites) {
            rewired.push(Difference::Overwritten {
                trained,
                other,
                overwrites,
            });
        }
    }
    if pair.scope == Scope::Whole {
        theirs.note_all();
        own.note_all();
    }
    let is_excused = |id: NodeId, reader: Option<NodeId>| {
        twins.merges_batch_norm
            && can_be_merged(pair.trained, id)
            && has_room_for_merge(pair, twins, id, reader)
            || pair.scope == Scope::Drift && divides_the_batch(pair.trained, id)
    };
    let dropped = theirs
        .unmatched
        .into_iter()
        .filter(|&(id, reader)| !is_excused(id, reader));
    let dropped = dropped.map(|(trained, reader)| Difference::Dropped { trained, reader });
    // An added layer that needs weights is already reported as `Difference::Unnamed`.
    let added = own
        .unmatched
        .into_keys()
        .filter(|&id| !pair.needs_trained_weights(id));
    dropped
        .chain(added.map(|other| Difference::Added { other }))
        .chain(rewired)
        .collect()
}

fn is_rewired(
    scope: Scope,
    twins: &Twins,
    inputs: &Inputs,
    mut wanted: Vec<End>,
    read: &[End],
    has_no_order: bool,
) -> bool {
    // Translate the origin of each bottom from the other net to the matching node of the trained net.
    let translate = |end: &End| match *end {
        End::Twin(origin) => twins.of_other[origin.node]
            .map_or(End::Unknown, |node| End::Twin(Origin { node, ..origin })),
        End::Input(origin) => inputs
            .twins
            .get(&origin)
            .map_or(End::Unknown, |&twin| End::Input(twin)),
        End::Unknown => End::Unknown,
    };
    let mut found: Vec<End> = read.iter().map(translate).collect();
    // `End::Unknown` is a layer or input that only one net has. A separate check reports those.
    let is_open = wanted.contains(&End::Unknown) || read.contains(&End::Unknown);
    if wanted.len() != found.len() {
        return scope == Scope::Whole || !is_open;
    }
    // An input may have been renamed, so compare it only if the other net has a matching input.
    for end in &mut wanted {
        if matches!(end, End::Input(input) if !inputs.has_twin(*input)) {
            *end = End::Unknown;
        }
    }
    if has_no_order {
        found.sort_unstable();
        wanted.sort_unstable();
        let unknown = |ends: &[End]| ends.iter().filter(|end| **end == End::Unknown).count();
        return wanted != found && (unknown(&wanted) == unknown(&found) || !is_open);
    }
    (0..wanted.len()).any(|slot| match (wanted[slot], found[slot]) {
        // It is a real difference if one net reads a layer's output where the other reads a net input.
        (End::Twin(_), End::Unknown) => matches!(read[slot], End::Input(_)),
        (End::Unknown, End::Twin(_)) => !is_open,
        (End::Unknown, _) | (_, End::Unknown) => false,
        (wanted, found) => wanted != found,
    })
}

/// Returns true if the order of the layer's bottoms does not matter.
fn has_no_order(net: &Analysis, id: NodeId) -> bool {
    let layer = layer_at(net, id);
    let settings = layer.settings("eltwise_param");
    let first = settings.float("coeff").map(|factor| factor.value);
    net.computes(id, Operation::Eltwise)
        && !net.graph.is_in_place(id, 0)
        && layer.block.unknown_fields().is_empty()
        && matches!(
            settings.choice_or_default("operation"),
            "SUM" | "PROD" | "MAX"
        )
        && settings
            .floats("coeff")
            .all(|factor| Some(factor.value) == first)
}

fn overwrite_alike(twins: &Twins, [theirs, own]: &[Vec<Overwrite>; 2]) -> bool {
    let translate = |overwrite: &Overwrite| {
        Some(match *overwrite {
            Overwrite::Input { slot, by } => Overwrite::Input {
                slot,
                by: twins.of_other[by]?,
            },
            Overwrite::Output { slot, by } => Overwrite::Output {
                slot,
                by: twins.of_other[by]?,
            },
            ref plain => plain.clone(),
        })
    };
    own.iter()
        .map(translate)
        .eq(theirs.iter().cloned().map(Some))
}

fn is_learned_normalization(net: &Analysis, id: NodeId) -> bool {
    net.plans[id].family == Family::Normalization
        && (net.learns(id, 0) || net.computes(id, Operation::BatchNorm))
}

/// Returns true if the layer only splits the batch, like a Slice on axis 0. That changes no sample.
fn divides_the_batch(net: &Analysis, id: NodeId) -> bool {
    let sample = net.bottom_shape(id, 0).tail(1);
    net.plans[id].family == Family::Plumbing
        && net.graph.node(id).tops.len() > 1
        && !sample.differs(&net.top_shape(id, 0).tail(1))
}

/// Returns true for a layer that can be folded into a convolution, such as a BatchNorm or Scale.
fn can_be_merged(net: &Analysis, id: NodeId) -> bool {
    let plan = &net.plans[id];
    !plan.weights.is_empty()
        && !matches!(
            plan.family,
            Family::Convolution | Family::Dense | Family::Activation
        )
}

/// Returns true if a missing BatchNorm could have been folded into a neighbouring layer. That requires a bias in the
/// previous layer, or weights in the next layer.
fn has_room_for_merge(pair: Pair, twins: &Twins, id: NodeId, reader: Option<NodeId>) -> bool {
    let host = pair
        .trained
        .origin(id, 0, |id| can_be_merged(pair.trained, id));
    let host = host.and_then(|(host, _)| twins.of_trained[host]);
    let lacks_bias = host.is_some_and(|host| {
        pair.other.sets_channels(host) && pair.other.plans[host].weights.len() == 1
    });
    !lacks_bias
        || reader.is_none_or(|reader| {
            can_be_merged(pair.other, reader) || pair.other.sets_channels(reader)
        })
}

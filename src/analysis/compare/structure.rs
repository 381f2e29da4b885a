//! The layers that only one net has, and those that read other values.

use std::collections::BTreeMap;

use super::dataflow::{Dataflow, Origin, Overwrite};
use super::input::Inputs;
use super::twins::Twins;
use super::{Difference, Pair, Scope, is_plain, layer_at};
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::{Family, Operation};

/// Where the way up from a bottom ends, through the layers that have no twin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Twin(Origin),
    Input(Origin),
    /// At a layer without a twin that is a source or may do anything, or at a blob that nothing makes.
    Unknown,
}

/// One net's wiring.
struct Ways<'w, 'a> {
    scope: Scope,
    net: &'w Analysis<'a>,
    flow: &'w Dataflow,
    twins: &'w [Option<NodeId>],
    /// For each layer without a twin, the end above its first bottom.
    ends: Vec<End>,
    /// The layers without a twin that are to be reported, each with the other net's layer below it.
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
            // A Python layer's tops mean what its code says, so their positions tell nothing.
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

    /// The bottoms that nothing makes, each with its slot.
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

    /// Notes the layers without a twin right above a bottom, as far as they are `wanted`.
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

/// Between two layers that both nets have, they must do the same. What lies before the first or after the last is
/// preprocessing or a head, and counts only in a whole comparison.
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
                // The caller can prepare an input, but not as a layer has learned to.
                (End::Input(wanted), End::Input(read))
                    if inputs.twins.get(read) == Some(wanted) =>
                {
                    theirs.note_above(trained, slot, other, is_learned_normalization);
                }
                _ => {}
            }
        }
        // A decoder may take the labels too, to score itself while it is tested.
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
    // A layer that needs weights is reported for its name.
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
    // As the trained net knows them.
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
    // An unknown end is a layer or an input that only one net has, which is a difference of its own or none.
    let is_open = wanted.contains(&End::Unknown) || read.contains(&End::Unknown);
    if wanted.len() != found.len() {
        return scope == Scope::Whole || !is_open;
    }
    // An input may rightly have another name, so it counts only where the other net has its namesake.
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
        // An input under another name is still no layer's output.
        (End::Twin(_), End::Unknown) => matches!(read[slot], End::Input(_)),
        (End::Unknown, End::Twin(_)) => !is_open,
        (End::Unknown, _) | (_, End::Unknown) => false,
        (wanted, found) => wanted != found,
    })
}

/// Whether it treats all of its bottoms alike.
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

/// A merge puts the BatchNorm's shift into the bias of the layer before it, or into the weights of the layer after it.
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

//! Finds which layer produces each value that a layer reads, independent of blob names.

use rustc_hash::FxHashSet;

use super::{Pair, Scope, layer_at};
use crate::analysis::shapes::Analysis;
use crate::base::wording::{listed, quoted};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::Operation;
use crate::caffe::layers::plan::{Overlap, ValueChange};

/// One top of one layer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub node: NodeId,
    pub slot: usize,
}

impl Origin {
    pub fn blob_name<'a>(self, net: &Analysis<'a>) -> &'a str {
        &layer_at(net, self.node).tops[self.slot].value
    }

    /// Describes the top, as in `Convolution "conv1"`, `top 2 of Slice "cut"` or `input "data"`.
    fn describe(self, net: &Analysis) -> String {
        let layer = layer_at(net, self.node);
        if layer.bottoms.is_empty() {
            format!("input {}", quoted(self.blob_name(net)))
        } else if layer.tops.len() > 1 {
            format!("top {} of {}", self.slot + 1, layer.title())
        } else {
            layer.title()
        }
    }
}

/// Lists the origins of a layer's bottoms, in order, for a message.
pub fn describe_origins(net: &Analysis, origins: &[Option<Origin>]) -> String {
    let describe = |origin: &Option<Origin>| {
        origin.map_or("a blob that nothing makes".to_owned(), |origin| {
            origin.describe(net)
        })
    };
    if origins.is_empty() {
        "nothing".to_owned()
    } else {
        listed(origins.iter().map(describe), "and")
    }
}

/// A way in which an in-place write changes a layer's input or output.
#[derive(Clone, PartialEq, Eq)]
pub enum Overwrite {
    /// The layer overwrites its own input before it has read all of it.
    OwnInput,
    /// The layer works in place, and caffelint does not know whether its type supports that.
    Unknown,
    /// The in-place layer `by` overwrites bottom number `slot` before the bottom is read.
    Input { slot: usize, by: NodeId },
    /// The in-place layer `by` overwrites top number `slot`, which is an output of the net.
    Output { slot: usize, by: NodeId },
}

/// Describes the overwrites, worded to follow a layer's name.
pub fn describe_overwrites(net: &Analysis, overwrites: &[Overwrite]) -> String {
    let title = |id| layer_at(net, id).title();
    let describe = |overwrite: &Overwrite| match *overwrite {
        Overwrite::OwnInput => "works in place and corrupts its own input".to_owned(),
        Overwrite::Unknown => "works in place, which may corrupt its input".to_owned(),
        Overwrite::Input { slot, by } => {
            format!("has bottom {} overwritten by {}", slot + 1, title(by))
        }
        Overwrite::Output { slot, by } => {
            format!("has top {} overwritten by {}", slot + 1, title(by))
        }
    };
    if overwrites.is_empty() {
        return "is not harmed by in-place writes".to_owned();
    }
    listed(overwrites.iter().map(describe), "and")
}

pub struct Dataflow {
    /// For each node, whether it takes part in the comparison. See `Pair::counts`.
    pub counts: Vec<bool>,
    /// For each bottom of each node, the nearest earlier top that belongs to a net input or a compared layer. `None`
    /// means that no layer produces the bottom.
    reads: Vec<Vec<Option<Origin>>>,
    /// For each node, the in-place writes that affect it.
    pub overwrites: Vec<Vec<Overwrite>>,
}

impl Dataflow {
    /// `partner` is the net that `net` is compared with.
    pub fn new(pair: Pair, net: &Analysis, partner: &Analysis) -> Self {
        let mut counts = Vec::from_iter(net.graph.node_ids().map(|id| pair.counts(net, id)));
        let origins = net.origins(|id, _| !counts[id]);
        let names: FxHashSet<&str> = partner
            .layers()
            .map(|(_, layer)| &*layer.name.value)
            .collect();
        let mut reads: Vec<Vec<Option<Origin>>> = Vec::new();
        for id in net.graph.node_ids() {
            let mut own = Vec::new();
            for &bottom in &net.graph.node(id).bottoms {
                match net.graph.place(origins[bottom]) {
                    Some((node, _))
                        if pair.scope == Scope::Drift
                            && net.graph.versions[bottom].producer == Some(node)
                            && joins_alike(net, node, id)
                            && !names.contains(&*layer_at(net, node).name.value) =>
                    {
                        counts[node] = false;
                        own.append(&mut reads[node]);
                    }
                    place => own.push(place.map(|(node, slot)| Origin { node, slot })),
                }
            }
            reads.push(own);
        }
        Self {
            counts,
            reads,
            overwrites: overwrites(net, pair.scope),
        }
    }

    pub fn origin(&self, id: NodeId, slot: usize) -> Option<Origin> {
        *self.reads[id].get(slot)?
    }

    /// Returns the origin of each bottom of a node.
    pub fn origins(&self, id: NodeId) -> impl Iterator<Item = Option<Origin>> {
        self.reads[id].iter().copied()
    }
}

/// Returns true if two nested Concat (or Eltwise) layers can be flattened into one: `f(f(a, b), c)` equals `f(a, b, c)`.
fn joins_alike(net: &Analysis, inner: NodeId, outer: NodeId) -> bool {
    let how = |id: NodeId| {
        let layer = net
            .graph
            .node(id)
            .layer
            .filter(|_| net.plans[id].is_valid)?;
        let (concat, eltwise) = (
            layer.settings("concat_param"),
            layer.settings("eltwise_param"),
        );
        match net.plans[id].operation {
            Operation::Concat if !concat.has("concat_dim") => {
                Some((concat.int_or_default("axis"), ""))
            }
            Operation::Eltwise if !eltwise.has("coeff") => {
                Some((0, eltwise.choice_or_default("operation")))
            }
            _ => None,
        }
    };
    net.plans[inner].operation == net.plans[outer].operation
        && how(inner).is_some()
        && how(inner) == how(outer)
}

/// Finds the harmful in-place writes for each node. Split, Flatten and Reshape share memory, so an in-place layer can
/// change what other layers read.
fn overwrites(net: &Analysis, scope: Scope) -> Vec<Vec<Overwrite>> {
    let graph = &net.graph;
    let memory = net.memory_owners();
    // Each write to a blob creates a new blob version. For each version, find the write whose values it should hold.
    let expected = net.origins(|id, slot| {
        let plan = &net.plans[id];
        let changes_values = plan.flow.change != ValueChange::Nothing || plan.is_approximate;
        net.shares_memory(id) || graph.is_in_place(id, slot) && !changes_values
    });
    // For each memory buffer, the blob version that was last written to it.
    let mut held: Vec<VersionId> = (0..memory.len()).collect();
    let overwriter = |held: &[VersionId], version: VersionId| {
        let now = held[memory[version]];
        graph.versions[now]
            .producer
            .filter(|_| now != expected[version])
    };
    let mut found = vec![Vec::new(); net.plans.len()];
    for id in graph.node_ids().filter(|&id| !net.shares_memory(id)) {
        for (slot, &bottom) in net.read_bottoms(id).iter().enumerate() {
            found[id].extend(overwriter(&held, bottom).map(|by| Overwrite::Input { slot, by }));
        }
        for (slot, &top) in graph.node(id).tops.iter().enumerate() {
            if graph.is_in_place(id, slot) {
                found[id].extend(own_overwrite(net, id, slot, scope));
            }
            if expected[top] == top {
                held[memory[top]] = top;
            }
        }
    }
    for (id, _) in net.layers() {
        for (slot, &top) in graph.node(id).tops.iter().enumerate() {
            let by = overwriter(&held, top).filter(|_| graph.versions[top].reader.is_none());
            found[id].extend(by.map(|by| Overwrite::Output { slot, by }));
        }
    }
    found
}

/// If the layer writes top number `slot` in place, returns how that can corrupt the layer's own input.
fn own_overwrite(net: &Analysis, id: NodeId, slot: usize, scope: Scope) -> Option<Overwrite> {
    let plan = &net.plans[id];
    let resizes =
        plan.always_resizes || net.bottom_shape(id, slot).differs(&net.top_shape(id, slot));
    let is_understood = plan.is_valid && !plan.is_approximate;
    match plan.flow.overlap {
        Overlap::Destroys | Overlap::DestroysOnCpu if is_understood => Some(Overwrite::OwnInput),
        _ if is_understood && resizes => Some(Overwrite::OwnInput),
        Overlap::Safe if is_understood => None,
        _ => (scope == Scope::Whole).then_some(Overwrite::Unknown),
    }
}

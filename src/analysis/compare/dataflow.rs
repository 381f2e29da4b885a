//! Where the values that each layer reads come from, whatever the blobs are called.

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

    /// `"conv1"`, `top 2 of "slice"`, or `input "data"`.
    fn describe(self, net: &Analysis) -> String {
        let layer = layer_at(net, self.node);
        if layer.bottoms.is_empty() {
            format!("input {}", quoted(self.blob_name(net)))
        } else if layer.tops.len() > 1 {
            format!("top {} of {}", self.slot + 1, quoted(&layer.name.value))
        } else {
            quoted(&layer.name.value)
        }
    }
}

/// What a layer's bottoms read, in their order.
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

/// What working in place does to the values of a layer.
#[derive(Clone, PartialEq, Eq)]
pub enum Overwrite {
    /// It overwrites input that it has yet to read.
    OwnInput,
    /// It works in place, and we do not know that it can.
    Unknown,
    /// This layer changes the memory that a bottom shares, before it is read.
    Input { slot: usize, by: NodeId },
    /// This layer changes the memory that an output of the net shares.
    Output { slot: usize, by: NodeId },
}

/// Goes on from a layer's name.
pub fn describe_overwrites(net: &Analysis, overwrites: &[Overwrite]) -> String {
    let title = |id| layer_at(net, id).title();
    let describe = |overwrite: &Overwrite| match *overwrite {
        Overwrite::OwnInput => "overwrites its input before it has read all of it".to_owned(),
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
    /// By node: whether it is part of what the net computes from its input.
    pub counts: Vec<bool>,
    /// By node and bottom: the nearest top of a source or of a layer that counts. `None` if nothing makes it.
    reads: Vec<Vec<Option<Origin>>>,
    /// By node.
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

    /// For each bottom.
    pub fn origins(&self, id: NodeId) -> impl Iterator<Item = Option<Origin>> {
        self.reads[id].iter().copied()
    }
}

/// Whether two Concats, or two Eltwise layers, give the same as one of them that reads all of their bottoms.
fn joins_alike(net: &Analysis, inner: NodeId, outer: NodeId) -> bool {
    let how = |id: NodeId| {
        let layer = net
            .graph
            .node(id)
            .layer
            .filter(|_| net.plans[id].is_sound)?;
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

/// Split, Flatten and Reshape do not copy, so a layer in place may change what others read.
fn overwrites(net: &Analysis, scope: Scope) -> Vec<Vec<Overwrite>> {
    let graph = &net.graph;
    let memory = net.memory_owners();
    // By version: the version whose values it should hold.
    let expected = net.origins(|id, slot| {
        let plan = &net.plans[id];
        let changes_values = plan.flow.change != ValueChange::Nothing || plan.is_approximate;
        net.shares_memory(id) || graph.is_in_place(id, slot) && !changes_values
    });
    // By owner: the version whose values its memory holds now.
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

/// Of a top that is in place.
fn own_overwrite(net: &Analysis, id: NodeId, slot: usize, scope: Scope) -> Option<Overwrite> {
    let plan = &net.plans[id];
    let resizes =
        plan.always_resizes || net.bottom_shape(id, slot).differs(&net.top_shape(id, slot));
    let is_understood = plan.is_sound && !plan.is_approximate;
    match plan.flow.overlap {
        Overlap::Destroys | Overlap::DestroysOnCpu if is_understood => Some(Overwrite::OwnInput),
        _ if is_understood && resizes => Some(Overwrite::OwnInput),
        Overlap::Safe if is_understood => None,
        _ => (scope == Scope::Whole).then_some(Overwrite::Unknown),
    }
}

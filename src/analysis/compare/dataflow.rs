//! Where the values that each layer reads come from, whatever the blobs are called.

use super::{Pair, Scope, layer_at};
use crate::analysis::shapes::Analysis;
use crate::base::wording::{listed, quoted};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::{Overlap, Sharing, ValueChange};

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
        Overwrite::OwnInput => "overwrites input that it has yet to read".to_owned(),
        Overwrite::Unknown => "works in place, which may spoil its input".to_owned(),
        Overwrite::Input { slot, by } => {
            format!("has bottom {} overwritten by {}", slot + 1, title(by))
        }
        Overwrite::Output { slot, by } => {
            format!("has top {} overwritten by {}", slot + 1, title(by))
        }
    };
    if overwrites.is_empty() {
        "has no values overwritten".to_owned()
    } else {
        listed(overwrites.iter().map(describe), "and")
    }
}

pub struct Dataflow<'d, 'a> {
    net: &'d Analysis<'a>,
    /// By version: the nearest top of a source or of a layer that counts. `None` if nothing makes it.
    origins: Vec<Option<Origin>>,
    /// By node.
    pub overwrites: Vec<Vec<Overwrite>>,
}

impl<'d, 'a> Dataflow<'d, 'a> {
    pub fn new(pair: Pair, net: &'d Analysis<'a>) -> Self {
        let mut origins = vec![None; net.graph.versions.len()];
        for id in net.graph.node_ids() {
            let node = net.graph.node(id);
            let is_origin = node.bottoms.is_empty() || pair.counts(net, id);
            for (slot, &top) in node.tops.iter().enumerate() {
                origins[top] = if is_origin {
                    Some(Origin { node: id, slot })
                } else {
                    bottom_for(net, id, slot).and_then(|bottom| origins[bottom])
                };
            }
        }
        Self {
            net,
            origins,
            overwrites: overwrites(net, pair.scope),
        }
    }

    pub fn origin(&self, id: NodeId, slot: usize) -> Option<Origin> {
        self.origins[*self.net.graph.node(id).bottoms.get(slot)?]
    }

    /// For each bottom.
    pub fn origins(&self, id: NodeId) -> impl Iterator<Item = Option<Origin>> {
        self.net
            .graph
            .node(id)
            .bottoms
            .iter()
            .map(|&bottom| self.origins[bottom])
    }
}

/// The bottom that a top hands on: its own, or else the first.
fn bottom_for(net: &Analysis, id: NodeId, slot: usize) -> Option<VersionId> {
    let bottoms = &net.graph.node(id).bottoms;
    bottoms.get(slot).or(bottoms.first()).copied()
}

/// Split, Flatten and Reshape do not copy, so a layer in place may change what others read.
fn overwrites(net: &Analysis, scope: Scope) -> Vec<Vec<Overwrite>> {
    let graph = &net.graph;
    // By version: the version that owns its memory, and the in-place layer whose values it stands for.
    let mut memory: Vec<VersionId> = (0..graph.versions.len()).collect();
    let mut expected_writer: Vec<Option<NodeId>> = vec![None; memory.len()];
    // By owner.
    let mut last_writer = expected_writer.clone();
    let mut found = vec![Vec::new(); net.plans.len()];
    for id in graph.node_ids() {
        let (node, plan) = (graph.node(id), &net.plans[id]);
        let shares = plan.traffic.sharing != Sharing::None;
        let read = if shares {
            0
        } else {
            plan.flow.shape_only_from.unwrap_or(usize::MAX)
        };
        for (slot, &bottom) in node.bottoms.iter().enumerate().take(read) {
            if let Some(by) =
                last_writer[memory[bottom]].filter(|&by| Some(by) != expected_writer[bottom])
            {
                found[id].push(Overwrite::Input { slot, by });
            }
        }
        for (slot, &top) in node.tops.iter().enumerate() {
            let is_in_place = graph.is_in_place(id, slot);
            let Some(bottom) = bottom_for(net, id, slot).filter(|_| shares || is_in_place) else {
                continue;
            };
            memory[top] = memory[bottom];
            expected_writer[top] = expected_writer[bottom];
            if shares {
                continue;
            }
            found[id].extend(own_overwrite(net, id, slot, scope));
            if plan.flow.change != ValueChange::Nothing || plan.is_approximate {
                last_writer[memory[top]] = Some(id);
                expected_writer[top] = Some(id);
            }
        }
    }
    for (id, _) in net.layers() {
        for (slot, &top) in graph.node(id).tops.iter().enumerate() {
            let is_output = graph.versions[top].reader.is_none();
            if let Some(by) =
                last_writer[memory[top]].filter(|&by| is_output && Some(by) != expected_writer[top])
            {
                found[id].push(Overwrite::Output { slot, by });
            }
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

//! The graph of a net in one state. Layers are nodes, and versions of blobs are edges.
//!
//! Nodes are numbered in file order, which is the order in which Caffe runs them. As in Caffe, a Split is inserted
//! after every version with several readers, so that each version has at most one reader.

mod backward;
mod build;
mod faults;
mod states;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed, Walker};
use smallvec::SmallVec;

pub use backward::{Backward, Learning};
pub use build::MOST_FAULTS;
pub use states::{StateChoice, StateLimit, intended_states, state_limit};

use crate::base::fault::Fault;
use crate::base::source::Span;
use crate::caffe::model::Layer;

pub type NodeId = usize;
pub type VersionId = usize;
/// Identifies a blob. The bottom and the top of an in-place layer have the same `BlobId`.
pub type BlobId = usize;

pub struct Node<'a> {
    /// The layer from the file, or `None` for a Split that Caffe inserts.
    pub layer: Option<&'a Layer<'a>>,
    /// The graph edges for the node's bottoms. If no layer produces a bottom, that edge's `producer` is `None`.
    pub bottoms: SmallVec<[VersionId; 2]>,
    pub tops: SmallVec<[VersionId; 2]>,
}

pub struct Version<'a> {
    pub name: &'a str,
    pub span: Span,
    pub blob: BlobId,
    pub producer: Option<NodeId>,
    pub reader: Option<NodeId>,
    /// The `loss_weight` from the file. If the top is split, Caffe moves the weight to the Split's top.
    pub loss_weight: Option<f32>,
}

pub struct Graph<'a> {
    pub dag: DiGraph<Node<'a>, VersionId>,
    pub versions: Vec<Version<'a>>,
    pub blob_count: usize,
    pub faults: Vec<Fault>,
}

impl<'a> Graph<'a> {
    pub fn node(&self, id: NodeId) -> &Node<'a> {
        &self.dag[NodeIndex::new(id)]
    }

    pub fn node_ids(&self) -> std::ops::Range<NodeId> {
        0..self.dag.node_count()
    }

    pub fn is_in_place(&self, id: NodeId, slot: usize) -> bool {
        let node = self.node(id);
        let blob = |version: &VersionId| self.versions[*version].blob;
        node.tops
            .get(slot)
            .is_some_and(|top| node.bottoms.get(slot).map(blob) == Some(blob(top)))
    }

    /// Returns pairs of each top's blob and the blob of the bottom that the top could share memory with.
    pub fn blob_pairs(&self, id: NodeId) -> impl Iterator<Item = (BlobId, BlobId)> {
        let node = self.node(id);
        let pairs = node.tops.iter().zip(node.bottoms.iter().cycle());
        pairs.map(|(&top, &bottom)| (self.versions[top].blob, self.versions[bottom].blob))
    }

    /// For each node, returns whether it is in `ends` or feeds one of them, directly or indirectly.
    fn upstream(&self, ends: &[NodeId]) -> Vec<bool> {
        let reversed = Reversed(&self.dag);
        let mut search = Dfs::empty(reversed);
        search
            .stack
            .extend(ends.iter().copied().map(NodeIndex::new));
        let mut is_upstream = vec![false; self.dag.node_count()];
        for node in search.iter(reversed) {
            is_upstream[node.index()] = true;
        }
        is_upstream
    }

    /// Returns the node that writes the graph edge `version`, and the edge's index among that node's tops.
    pub fn place(&self, version: VersionId) -> Option<(NodeId, usize)> {
        let id = self.versions[version].producer?;
        Some((id, version - self.node(id).tops[0]))
    }

    /// If the edge `version` is a top of a Split that Caffe inserted, returns the Split's bottom. Otherwise returns `version`.
    pub fn unsplit(&self, version: VersionId) -> VersionId {
        match self.versions[version].producer.map(|id| self.node(id)) {
            Some(split) if split.layer.is_none() => split.bottoms[0],
            _ => version,
        }
    }

    /// Returns the layer that writes the graph edge `version`, skipping any Split that Caffe inserted.
    pub fn writer(&self, version: VersionId) -> Option<NodeId> {
        self.versions[self.unsplit(version)].producer
    }

    /// Returns the layers that read any top of a node, skipping the Splits that Caffe inserted.
    pub fn layer_readers(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.node(id).tops.iter().flat_map(|&top| self.readers(top))
    }

    /// Returns the layers that read the graph edge `version`, in file order. Splits that Caffe inserted are skipped.
    pub fn readers(&self, version: VersionId) -> Vec<NodeId> {
        let mut readers: Vec<NodeId> = match self.versions[version].reader {
            Some(split) if self.node(split).layer.is_none() => self
                .dag
                .neighbors_directed(NodeIndex::new(split), Direction::Outgoing)
                .map(NodeIndex::index)
                .collect(),
            reader => reader.into_iter().collect(),
        };
        readers.sort_unstable();
        readers
    }
}

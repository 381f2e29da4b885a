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
/// Identifies a blob. All versions that in-place layers write to a blob have the same `BlobId`.
pub type BlobId = usize;

pub struct Node<'a> {
    /// The layer from the file, or `None` for a Split that Caffe inserts.
    pub layer: Option<&'a Layer<'a>>,
    /// The versions that the node reads. A bottom that no layer produces is a version whose `producer` is `None`.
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

    /// Pairs each top's blob with the blob of the bottom whose memory it could share.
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

    /// Returns the node that produces a version, and the version's index among that node's tops.
    pub fn place(&self, version: VersionId) -> Option<(NodeId, usize)> {
        let id = self.versions[version].producer?;
        Some((id, version - self.node(id).tops[0]))
    }

    /// If the version is the output of an inserted Split, returns the Split's input. Otherwise returns the version
    /// itself.
    pub fn unsplit(&self, version: VersionId) -> VersionId {
        match self.versions[version].producer.map(|id| self.node(id)) {
            Some(split) if split.layer.is_none() => split.bottoms[0],
            _ => version,
        }
    }

    /// Returns the layer that wrote a version, skipping any Split that Caffe inserted.
    pub fn writer(&self, version: VersionId) -> Option<NodeId> {
        self.versions[self.unsplit(version)].producer
    }

    /// Returns the layers that read any top of a node, skipping the Splits that Caffe inserted.
    pub fn layer_readers(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.node(id).tops.iter().flat_map(|&top| self.readers(top))
    }

    /// Returns the layers that read a version in file order, skipping any Split that Caffe inserted.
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

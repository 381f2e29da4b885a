//! Follows blobs back through the graph, however long the path is.

use petgraph::visit::{Dfs, GraphBase, IntoNeighbors, Visitable};
use rustc_hash::FxHashSet;

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::Operation;
use crate::caffe::layers::plan::Sharing;

/// Adapts a function for petgraph. The function returns the predecessors of a blob version.
struct Earlier<F>(F);

impl<F> GraphBase for Earlier<F> {
    type NodeId = VersionId;
    type EdgeId = ();
}

impl<F> Visitable for Earlier<F> {
    type Map = FxHashSet<VersionId>;

    fn visit_map(&self) -> Self::Map {
        Self::Map::default()
    }

    fn reset_map(&self, map: &mut Self::Map) {
        map.clear();
    }
}

impl<'v, F: Fn(VersionId) -> &'v [VersionId]> IntoNeighbors for &Earlier<F> {
    type Neighbors = std::iter::Copied<std::iter::Rev<std::slice::Iter<'v, VersionId>>>;

    /// The order is reversed, because `Dfs` visits the last neighbour first.
    fn neighbors(self, version: VersionId) -> Self::Neighbors {
        self.0(version).iter().rev().copied()
    }
}

/// Walks backwards, depth first, from the blobs in `ends`, and yields each blob once. `earlier` returns a blob's predecessors.
pub(super) fn walk_back<'v>(
    ends: impl IntoIterator<Item = VersionId>,
    earlier: impl Fn(VersionId) -> &'v [VersionId],
) -> impl Iterator<Item = VersionId> {
    let graph = Earlier(earlier);
    let mut search = Dfs::empty(&graph);
    search.stack.extend(ends);
    std::iter::from_fn(move || search.next(&graph))
}

impl Analysis<'_> {
    /// Returns the bottoms that a blob is computed from. For the TSN fork's Gather layer, each top depends on only one bottom.
    pub fn made_from(&self, version: VersionId) -> &[VersionId] {
        let Some((id, slot)) = self.graph.place(version) else {
            return &[];
        };
        let node = self.graph.node(id);
        if self.computes(id, Operation::Split) && node.bottoms.len() == node.tops.len() {
            return &node.bottoms[slot..=slot];
        }
        &node.bottoms
    }

    /// Returns, for each blob version, whether it is in `ends` or feeds one of them. The walk visits only versions that
    /// `passes` accepts.
    pub fn upstream(
        &self,
        ends: impl IntoIterator<Item = VersionId>,
        passes: impl Fn(VersionId) -> bool,
    ) -> Vec<bool> {
        let earlier = |version| match passes(version) {
            true => self.made_from(version),
            false => &[],
        };
        let mut is_found = vec![false; self.graph.versions.len()];
        for version in walk_back(ends, earlier) {
            is_found[version] = passes(version);
        }
        is_found
    }

    /// Returns, for each blob version, whether it is in `starts` or is computed from one of them.
    pub fn downstream(&self, starts: impl IntoIterator<Item = VersionId>) -> Vec<bool> {
        let mut is_found = vec![false; self.graph.versions.len()];
        for start in starts {
            is_found[start] = true;
        }
        for version in 0..is_found.len() {
            is_found[version] |= self
                .made_from(version)
                .iter()
                .any(|&bottom| is_found[bottom]);
        }
        is_found
    }

    /// Returns the nodes without bottoms, such as data layers, whose values affect this blob.
    pub fn value_sources(&self, version: VersionId) -> impl Iterator<Item = NodeId> {
        let producer = |version: VersionId| self.graph.versions[version].producer;
        let earlier = move |version| producer(version).map_or(&[][..], |id| self.read_bottoms(id));
        let makers = walk_back([version], earlier).filter_map(producer);
        makers.filter(|&id| self.graph.node(id).bottoms.is_empty())
    }

    /// Steps back from `top` to the bottom with the same index, or else to the first bottom. It crosses only nodes that
    /// `passes` accepts, and the Split layers that Caffe inserts.
    fn passed_on(
        &self,
        top: VersionId,
        passes: impl Fn(NodeId, usize) -> bool,
    ) -> Option<VersionId> {
        let (id, slot) = self.graph.place(top)?;
        let node = self.graph.node(id);
        let bottom = node.bottoms.get(slot).or(node.bottoms.first())?;
        (node.layer.is_none() || passes(id, slot)).then_some(*bottom)
    }

    /// Yields `version` and then each earlier blob on its path, while `passes` accepts the producing node.
    pub fn path_back(
        &self,
        version: VersionId,
        passes: impl Fn(NodeId) -> bool,
    ) -> impl Iterator<Item = VersionId> {
        std::iter::successors(Some(version), move |&top| {
            self.passed_on(top, |id, _| passes(id))
        })
    }

    /// Follows a node's bottom back as `path_back` does, and returns the node and top slot where the path starts.
    pub fn origin(
        &self,
        id: NodeId,
        slot: usize,
        passes: impl Fn(NodeId) -> bool,
    ) -> Option<(NodeId, usize)> {
        let bottom = *self.graph.node(id).bottoms.get(slot)?;
        self.graph.place(self.path_back(bottom, passes).last()?)
    }

    /// Returns the start of the `path_back` of every blob version, computed in one pass. `passes` takes a node and a
    /// top slot.
    pub fn origins(&self, passes: impl Fn(NodeId, usize) -> bool) -> Vec<VersionId> {
        let mut origins = Vec::with_capacity(self.graph.versions.len());
        for version in 0..self.graph.versions.len() {
            let earlier = self.passed_on(version, &passes);
            origins.push(earlier.map_or(version, |earlier| origins[earlier]));
        }
        origins
    }

    /// Returns the version of the same blob after all in-place layers that directly follow `version`.
    pub fn after_in_place(&self, version: VersionId) -> VersionId {
        let next = |&version: &VersionId| {
            let node = self.graph.node(
                self.graph.versions[version]
                    .reader
                    .filter(|&id| self.graph.is_in_place(id, 0))?,
            );
            (node.bottoms[..] == [version]).then(|| node.tops[0])
        };
        std::iter::successors(Some(version), next)
            .last()
            .unwrap_or(version)
    }

    /// Whether a node's tops use the memory of its bottoms, as those of Split, Flatten and Reshape do.
    pub fn shares_memory(&self, id: NodeId) -> bool {
        self.plans[id].traffic.sharing != Sharing::None
    }

    /// Returns, for each blob version (one write to a blob), the first version that uses the same data memory.
    pub fn memory_owners(&self) -> Vec<VersionId> {
        self.origins(|id, slot| self.shares_memory(id) || self.graph.is_in_place(id, slot))
    }

    /// Returns the bottoms whose values a node reads. The node uses only the shape of its other bottoms.
    pub fn read_bottoms(&self, id: NodeId) -> &[VersionId] {
        let bottoms = &self.graph.node(id).bottoms;
        let end = self.plans[id].flow.shape_only_from.unwrap_or(usize::MAX);
        &bottoms[..end.min(bottoms.len())]
    }
}

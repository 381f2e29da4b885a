//! Follows blobs back through the graph. No walk has a limit on its steps.

use petgraph::visit::{Dfs, GraphBase, IntoNeighbors, Visitable};
use rustc_hash::FxHashSet;

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::Operation;
use crate::caffe::layers::plan::Sharing;

/// A graph for petgraph to walk. Its function gives the versions that come before a version.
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

    /// `Dfs` visits the last neighbour first.
    fn neighbors(self, version: VersionId) -> Self::Neighbors {
        self.0(version).iter().rev().copied()
    }
}

/// Yields `ends` and all that `earlier` leads to from them, each once, depth first and in the order of the bottoms.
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
    /// The bottoms that a version is computed from. TSN's Gather passes each bottom to its own top.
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

    /// For each version, whether it is one of `ends` or feeds one, through versions that `passes` accepts.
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

    /// For each version, whether it is one of `starts` or is made from one.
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

    /// The nodes without bottoms whose values have a part in a version.
    pub fn value_sources(&self, version: VersionId) -> impl Iterator<Item = NodeId> {
        let producer = |version: VersionId| self.graph.versions[version].producer;
        let earlier = move |version| producer(version).map_or(&[][..], |id| self.read_bottoms(id));
        let makers = walk_back([version], earlier).filter_map(producer);
        makers.filter(|&id| self.graph.node(id).bottoms.is_empty())
    }

    /// One step back: the bottom in the slot of a top, or else the first bottom. Caffe's own splits are always passed.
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

    /// A version, and the earlier ones that it comes from through the nodes that `passes` accepts.
    pub fn path_back(
        &self,
        version: VersionId,
        passes: impl Fn(NodeId) -> bool,
    ) -> impl Iterator<Item = VersionId> {
        std::iter::successors(Some(version), move |&top| {
            self.passed_on(top, |id, _| passes(id))
        })
    }

    /// The node and the top slot at which that path starts, for a bottom of a node.
    pub fn origin(
        &self,
        id: NodeId,
        slot: usize,
        passes: impl Fn(NodeId) -> bool,
    ) -> Option<(NodeId, usize)> {
        let bottom = *self.graph.node(id).bottoms.get(slot)?;
        self.graph.place(self.path_back(bottom, passes).last()?)
    }

    /// The start of that path for every version, in one pass. `passes` gets a node and the slot of its top.
    pub fn origins(&self, passes: impl Fn(NodeId, usize) -> bool) -> Vec<VersionId> {
        let mut origins = Vec::with_capacity(self.graph.versions.len());
        for version in 0..self.graph.versions.len() {
            let earlier = self.passed_on(version, &passes);
            origins.push(earlier.map_or(version, |earlier| origins[earlier]));
        }
        origins
    }

    /// The version that the in-place layers right after this one leave in its blob.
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

    /// For each version, the first version that uses the same memory for its values.
    pub fn memory_owners(&self) -> Vec<VersionId> {
        self.origins(|id, slot| self.shares_memory(id) || self.graph.is_in_place(id, slot))
    }

    /// The bottoms whose values a node reads. Of the others it reads only the shape.
    pub fn read_bottoms(&self, id: NodeId) -> &[VersionId] {
        let bottoms = &self.graph.node(id).bottoms;
        let end = self.plans[id].flow.shape_only_from.unwrap_or(usize::MAX);
        &bottoms[..end.min(bottoms.len())]
    }
}

//! Replays one net's passes. A buffer is allocated when GPU code first touches it, and then stays.

use rustc_hash::FxHashSet;

use super::ledger::{Kind, Ledger};
use super::slots;
use crate::analysis::{Analysis, WeightId};
use crate::graph::{NodeId, VersionId};
use crate::layers::Dim;
use crate::layers::plan::{Buffer, Sharing, When};

pub(super) struct Storage {
    pub values: Dim,
    pub node: NodeId,
    pub kind: Kind,
    pub is_allocated: bool,
}

pub(super) struct Passes<'a> {
    analysis: &'a Analysis<'a>,
    /// Its place in the job.
    net: usize,
    storages: Vec<Storage>,
    /// For each blob, the storage of its data and of its diff.
    data: Vec<usize>,
    diff: Vec<usize>,
    /// Layers whose weights are the training net's.
    shared_layers: FxHashSet<NodeId>,
    /// For each node, a bit for each weight blob. No layer type has more than a few.
    allocated_weights: Vec<u32>,
    /// For each node, the moments that have passed.
    passed: Vec<Option<When>>,
}

impl<'a> Passes<'a> {
    pub fn new(
        analysis: &'a Analysis<'a>,
        net: usize,
        shared_layers: FxHashSet<NodeId>,
        ledger: &mut Ledger,
    ) -> Self {
        let graph = &analysis.graph;
        let mut storages: Vec<Storage> = Vec::with_capacity(2 * graph.blob_count);
        for (version, shape) in graph.versions.iter().zip(&analysis.shapes) {
            let node = version.producer.or(version.reader).unwrap_or(0);
            if 2 * version.blob == storages.len() {
                storages.extend([Kind::Blobs, Kind::Gradients].map(|kind| Storage {
                    values: shape.count(),
                    node,
                    kind,
                    is_allocated: false,
                }));
            }
            // An in-place layer that enlarges its blob leaves it that large.
            for storage in storages[2 * version.blob..][..2]
                .iter_mut()
                .filter(|storage| storage.values.is_below(shape.count()))
            {
                storage.values = shape.count();
            }
        }
        let (mut data, mut diff): (Vec<_>, Vec<_>) = (0..graph.blob_count)
            .map(|blob| (2 * blob, 2 * blob + 1))
            .unzip();
        slots::pool(analysis, &mut storages, &mut data, &mut diff);
        ledger.by_node.push(vec![0; graph.dag.node_count()]);
        let passed = vec![None; graph.dag.node_count()];
        let mut passes = Self {
            analysis,
            net,
            storages,
            data,
            diff,
            shared_layers,
            allocated_weights: vec![0; graph.dag.node_count()],
            passed,
        };
        for id in graph.node_ids() {
            passes.special_touches(id, When::SETUP, ledger);
        }
        passes
    }

    fn blob(&self, version: VersionId) -> usize {
        self.analysis.graph.versions[version].blob
    }

    fn touch(&mut self, storage: usize, ledger: &mut Ledger) {
        let storage = &mut self.storages[storage];
        if !std::mem::replace(&mut storage.is_allocated, true) {
            ledger.allocate((self.net, storage.node), storage.kind, storage.values);
        }
    }

    fn touch_data(&mut self, version: VersionId, ledger: &mut Ledger) {
        self.touch(self.data[self.blob(version)], ledger);
    }

    fn touch_diff(&mut self, version: VersionId, ledger: &mut Ledger) {
        self.touch(self.diff[self.blob(version)], ledger);
    }

    pub fn touch_weight(&mut self, id: WeightId, ledger: &mut Ledger) {
        let (node, index) = self.analysis.borrowed.get(&id).copied().unwrap_or(id);
        if !self.shared_layers.contains(&node) && self.allocated_weights[node] >> index & 1 == 0 {
            self.allocated_weights[node] |= 1 << index;
            ledger.allocate(
                (self.net, node),
                Kind::Weights,
                self.analysis.plans[node].weights[index].shape.count(),
            );
        }
    }

    fn special_touches(&mut self, id: NodeId, now: When, ledger: &mut Ledger) {
        let (node, before) = (self.analysis.graph.node(id), self.passed[id]);
        self.passed[id] = Some(before.map_or(now, |before| before | now));
        for &(when, buffer) in &self.analysis.plans[id].traffic.touches {
            if !when.overlaps(now) || before.is_some_and(|before| when.overlaps(before)) {
                continue;
            }
            match buffer {
                Buffer::Private(values) => {
                    ledger.allocate((self.net, id), Kind::LayerBuffers, values)
                }
                Buffer::Temporary(values) => ledger.borrow((self.net, id), values),
                Buffer::BottomData(slot) => node
                    .bottoms
                    .get(slot)
                    .into_iter()
                    .for_each(|&version| self.touch_data(version, ledger)),
                Buffer::BottomDiff(slot) => node
                    .bottoms
                    .get(slot)
                    .into_iter()
                    .for_each(|&version| self.touch_diff(version, ledger)),
                Buffer::TopData(slot) => node
                    .tops
                    .get(slot)
                    .into_iter()
                    .for_each(|&version| self.touch_data(version, ledger)),
                Buffer::TopDiff(slot) => node
                    .tops
                    .get(slot)
                    .into_iter()
                    .for_each(|&version| self.touch_diff(version, ledger)),
                Buffer::Weight(index) => self.touch_weight((id, index), ledger),
            }
        }
    }

    /// Each top with the bottom whose memory it can share.
    fn pairs(&self, id: NodeId) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        let graph = &self.analysis.graph;
        let node = graph.node(id);
        let bottoms = node.bottoms.iter().cycle();
        node.tops
            .iter()
            .zip(bottoms)
            .map(|(&top, &bottom)| (graph.versions[top].blob, graph.versions[bottom].blob))
    }

    pub fn forward(&mut self, ledger: &mut Ledger) {
        let analysis = self.analysis;
        for id in analysis.graph.node_ids() {
            let (node, plan) = (analysis.graph.node(id), &analysis.plans[id]);
            let traffic = &plan.traffic;
            if !plan.is_sound && !traffic.tops_on_host {
                ledger.unknown.insert((self.net, id));
            }
            if traffic.sharing == Sharing::None {
                node.bottoms
                    .iter()
                    .filter(|_| !traffic.bottoms_on_host)
                    .for_each(|&bottom| self.touch_data(bottom, ledger));
            }
            for (top, bottom) in self.pairs(id).filter(|_| traffic.sharing != Sharing::None) {
                self.data[top] = self.data[bottom];
                if traffic.sharing == Sharing::DataAndDiff {
                    self.diff[top] = self.diff[bottom];
                }
            }
            for &top in &node.tops {
                if traffic.lends_tops {
                    let storage = self.data[self.blob(top)];
                    self.storages[storage].is_allocated = true;
                    let diff = self.diff[self.blob(top)];
                    self.storages[diff].is_allocated |= traffic.lends_diffs;
                } else if traffic.sharing == Sharing::None && !traffic.tops_on_host {
                    self.touch_data(top, ledger);
                }
                // The loss is the dot product of a top with its diff, which holds the weight.
                if analysis.backward.is_loss[top] {
                    self.touch_data(top, ledger);
                    self.touch_diff(top, ledger);
                }
            }
            (0..plan.weights.len())
                .filter(|_| !traffic.weights_on_host)
                .for_each(|index| self.touch_weight((id, index), ledger));
            self.special_touches(id, When::FORWARD, ledger);
        }
    }

    pub fn backward(&mut self, ledger: &mut Ledger) {
        let analysis = self.analysis;
        for id in analysis
            .graph
            .node_ids()
            .rev()
            .filter(|&id| analysis.backward.runs[id])
        {
            let (node, traffic) = (analysis.graph.node(id), &analysis.plans[id].traffic);
            let reaches = |slot: usize| {
                node.bottoms
                    .get(slot)
                    .is_some_and(|&bottom| analysis.backward.reaches[bottom])
            };
            let moments = [
                (reaches(0), When::INPUT),
                (reaches(1), When::SECOND_INPUT),
                (analysis.learns(id, 0), When::WEIGHT),
                (analysis.learns(id, 1), When::SECOND_WEIGHT),
            ];
            let now = moments
                .into_iter()
                .filter(|(is_now, _)| *is_now)
                .fold(When::BACKWARD, |now, (_, when)| now | when);
            match traffic.sharing {
                Sharing::DataThenDiff => self
                    .pairs(id)
                    .for_each(|(top, bottom)| self.diff[bottom] = self.diff[top]),
                Sharing::DataAndDiff => {}
                _ if traffic.backward_on_host => {}
                _ => {
                    let mut is_needed = now != When::BACKWARD;
                    for &bottom in node
                        .bottoms
                        .iter()
                        .filter(|&&bottom| analysis.backward.reaches[bottom])
                    {
                        self.touch_diff(bottom, ledger);
                        is_needed = true;
                    }
                    node.tops
                        .iter()
                        .filter(|_| is_needed)
                        .for_each(|&top| self.touch_diff(top, ledger));
                }
            }
            self.special_touches(id, now, ledger);
        }
    }
}

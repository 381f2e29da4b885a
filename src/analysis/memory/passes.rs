//! Simulates one net's forward and backward passes. Caffe allocates a buffer when GPU code first uses it, and never
//! frees it.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::ledger::{Kind, Ledger};
use super::slots;
use super::storage::Storages;
use crate::analysis::shapes::{Analysis, WeightId};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::{Buffer, Sharing, When};

pub(super) struct Passes<'a> {
    analysis: &'a Analysis<'a>,
    /// The index of the net in `Job::nets`.
    net: usize,
    storages: Storages,
    /// The layers that share their weights with the training net.
    shared_layers: FxHashSet<NodeId>,
    /// For each node, which of its weight blobs are allocated.
    allocated_weights: Vec<SmallVec<[bool; 8]>>,
    /// For each node, the passes that have already run.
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
        let node_count = graph.dag.node_count();
        let mut storages = Storages::new(analysis);
        slots::pool(analysis, &mut storages);
        ledger.by_node.push(vec![0; node_count]);
        let mut passes = Self {
            analysis,
            net,
            storages,
            shared_layers,
            allocated_weights: graph
                .node_ids()
                .map(|id| smallvec![false; analysis.plans[id].weights.len()])
                .collect(),
            passed: vec![None; node_count],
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
        let storage = &mut self.storages.all[storage];
        if !std::mem::replace(&mut storage.is_allocated, true) {
            ledger.allocate((self.net, storage.node), storage.kind, storage.values);
        }
    }

    fn touch_data(&mut self, version: VersionId, ledger: &mut Ledger) {
        self.touch(self.storages.data[self.blob(version)], ledger);
    }

    fn touch_diff(&mut self, version: VersionId, ledger: &mut Ledger) {
        self.touch(self.storages.diff[self.blob(version)], ledger);
    }

    pub fn touch_weight(&mut self, id: WeightId, ledger: &mut Ledger) {
        let (node, index) = self.analysis.borrowed.get(&id).copied().unwrap_or(id);
        if !self.shared_layers.contains(&node)
            && !std::mem::replace(&mut self.allocated_weights[node][index], true)
        {
            ledger.allocate(
                (self.net, node),
                Kind::Weights,
                self.analysis.plans[node].weights[index].shape.count(),
            );
        }
    }

    fn special_touches(&mut self, id: NodeId, now: When, ledger: &mut Ledger) {
        let before = self.passed[id];
        self.passed[id] = Some(before.map_or(now, |before| before | now));
        for &(when, buffer) in &self.analysis.plans[id].traffic.touches {
            if !when.overlaps(now) || before.is_some_and(|before| when.overlaps(before)) {
                continue;
            }
            self.touch_buffer(id, buffer, ledger);
        }
    }

    fn touch_buffer(&mut self, id: NodeId, buffer: Buffer, ledger: &mut Ledger) {
        let node = self.analysis.graph.node(id);
        let (version, side) = match buffer {
            Buffer::Private(values) => {
                return ledger.allocate((self.net, id), Kind::LayerBuffers, values);
            }
            Buffer::Temporary(values) => return ledger.borrow((self.net, id), values),
            Buffer::Weight(index) => return self.touch_weight((id, index), ledger),
            Buffer::BottomData(slot) => (node.bottoms.get(slot), &self.storages.data),
            Buffer::BottomDiff(slot) => (node.bottoms.get(slot), &self.storages.diff),
            Buffer::TopData(slot) => (node.tops.get(slot), &self.storages.data),
            Buffer::TopDiff(slot) => (node.tops.get(slot), &self.storages.diff),
        };
        if let Some(&version) = version {
            self.touch(side[self.blob(version)], ledger);
        }
    }

    pub fn forward(&mut self, ledger: &mut Ledger) {
        let analysis = self.analysis;
        for id in analysis.graph.node_ids() {
            let plan = &analysis.plans[id];
            if !plan.is_valid && !plan.traffic.tops_on_host {
                ledger.unknown.insert((self.net, id));
            }
            self.read_bottoms(id, ledger);
            self.write_tops(id, ledger);
            if !plan.traffic.weights_on_host {
                for index in 0..plan.weights.len() {
                    self.touch_weight((id, index), ledger);
                }
            }
            self.special_touches(id, When::FORWARD, ledger);
        }
    }

    /// Allocates the bottoms that a node reads. A layer whose tops share its bottoms' memory reads nothing.
    fn read_bottoms(&mut self, id: NodeId, ledger: &mut Ledger) {
        let graph = &self.analysis.graph;
        let traffic = &self.analysis.plans[id].traffic;
        if traffic.sharing == Sharing::DataAndDiff {
            for (top, bottom) in graph.blob_pairs(id) {
                self.storages.diff[top] = self.storages.diff[bottom];
            }
        } else if !self.analysis.shares_memory(id) && !traffic.bottoms_on_host {
            for &bottom in &graph.node(id).bottoms {
                self.touch_data(bottom, ledger);
            }
        }
    }

    fn write_tops(&mut self, id: NodeId, ledger: &mut Ledger) {
        let analysis = self.analysis;
        let traffic = &analysis.plans[id].traffic;
        for &top in &analysis.graph.node(id).tops {
            if traffic.lends_tops {
                let blob = self.blob(top);
                let Storages { all, data, diff } = &mut self.storages;
                all[data[blob]].is_allocated = true;
                all[diff[blob]].is_allocated |= traffic.lends_diffs;
            } else if traffic.sharing == Sharing::None && !traffic.tops_on_host {
                self.touch_data(top, ledger);
            }
            // Caffe computes the loss as the dot product of a top and its diff, which holds the loss weight.
            if analysis.backward.is_loss[top] {
                self.touch_data(top, ledger);
                self.touch_diff(top, ledger);
            }
        }
    }

    pub fn backward(&mut self, ledger: &mut Ledger) {
        let analysis = self.analysis;
        for id in analysis.graph.node_ids().rev() {
            if !analysis.backward.runs[id] {
                continue;
            }
            let traffic = &analysis.plans[id].traffic;
            let now = self.backward_moments(id);
            match traffic.sharing {
                Sharing::DataThenDiff => {
                    for (top, bottom) in analysis.graph.blob_pairs(id) {
                        self.storages.diff[bottom] = self.storages.diff[top];
                    }
                }
                Sharing::DataAndDiff => {}
                _ if traffic.backward_on_host => {}
                _ => self.pass_gradients(id, now, ledger),
            }
            self.special_touches(id, now, ledger);
        }
    }

    /// Returns which gradients a node computes in the backward pass.
    fn backward_moments(&self, id: NodeId) -> When {
        let analysis = self.analysis;
        let bottoms = &analysis.graph.node(id).bottoms;
        let reaches = |slot: usize| {
            bottoms
                .get(slot)
                .is_some_and(|&bottom| analysis.backward.reaches[bottom])
        };
        let moments = [
            (reaches(0), When::INPUT),
            (reaches(1), When::SECOND_INPUT),
            (analysis.learns(id, 0), When::WEIGHT),
            (analysis.learns(id, 1), When::SECOND_WEIGHT),
        ];
        moments
            .into_iter()
            .filter(|(is_now, _)| *is_now)
            .fold(When::BACKWARD, |now, (_, when)| now | when)
    }

    fn pass_gradients(&mut self, id: NodeId, now: When, ledger: &mut Ledger) {
        let analysis = self.analysis;
        let node = analysis.graph.node(id);
        let mut reads_tops = now != When::BACKWARD;
        for &bottom in &node.bottoms {
            if analysis.backward.reaches[bottom] {
                self.touch_diff(bottom, ledger);
                reads_tops = true;
            }
        }
        if reads_tops {
            for &top in &node.tops {
                self.touch_diff(top, ledger);
            }
        }
    }
}

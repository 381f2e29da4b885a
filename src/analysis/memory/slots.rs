//! Models `mem_param` of the TSN fork. Blobs whose lifetimes do not overlap share one memory slot, which is as large as
//! the largest of them.

use crate::caffe::forks::Trait;
use std::collections::BTreeSet;

use super::ledger::Kind;
use super::storage::{Storage, Storages};
use crate::analysis::shapes::Analysis;
use crate::caffe::layers::plan::Sharing;

#[derive(Default)]
struct Slots {
    /// For each slot, the number of blobs that still use it.
    holds: Vec<usize>,
    free: BTreeSet<usize>,
    /// For each blob buffer, the shared memory slot that it is assigned to.
    slot_of: Vec<Option<usize>>,
}

impl Slots {
    fn hold(&mut self, storage: usize) {
        let held = self.slot_of[storage].filter(|slot| !self.free.contains(slot));
        let slot = held
            .or_else(|| self.free.pop_first())
            .unwrap_or(self.holds.len());
        self.holds.resize(self.holds.len().max(slot + 1), 0);
        self.holds[slot] += 1;
        self.slot_of[storage] = Some(slot);
    }

    fn release(&mut self, storage: usize) {
        if let Some(slot) = self.slot_of[storage].filter(|&slot| self.holds[slot] > 0) {
            self.holds[slot] -= 1;
            if self.holds[slot] == 0 {
                self.free.insert(slot);
            }
        }
    }
}

/// Moves the blobs' data and diffs into shared slots, if the net enables that.
pub(super) fn pool(analysis: &Analysis, storages: &mut Storages) {
    if !is_pooled(analysis) {
        return;
    }
    for id in analysis.graph.node_ids() {
        if analysis.shares_memory(id) && analysis.plans[id].traffic.sharing != Sharing::Data {
            for (top, bottom) in analysis.graph.blob_pairs(id) {
                storages.diff[top] = storages.diff[bottom];
            }
        }
    }
    let slots = assign(analysis, storages);
    move_into(&slots, storages);
}

fn is_pooled(analysis: &Analysis) -> bool {
    let net = analysis.net.block;
    if !analysis.fork().has(Trait::SharesBlobMemory) {
        return false;
    }
    let settings = net.block("mem_param");
    let is_on = if analysis.is_training() {
        settings.flag_or_default("optimize_train")
    } else {
        settings.flag_or_default("optimize_test")
    };
    is_on && !net.flag_or_default("debug_info")
}

/// Returns, for each buffer, whether it must keep its own memory. That applies to inputs, outputs, losses and each
/// `exclude_blob`.
fn excluded(analysis: &Analysis, storages: &Storages) -> Vec<bool> {
    let graph = &analysis.graph;
    let settings = analysis.net.block.block("mem_param");
    let named: Vec<_> = settings.texts("exclude_blob").collect();
    let mut is_excluded = vec![false; storages.all.len()];
    for (index, version) in graph.versions.iter().enumerate() {
        let is_input = version
            .producer
            .is_none_or(|id| graph.node(id).bottoms.is_empty());
        if is_input
            || version.reader.is_none()
            || analysis.backward.is_loss[index]
            || named.iter().any(|name| name.value == version.name)
        {
            is_excluded[storages.data[version.blob]] = true;
            is_excluded[storages.diff[version.blob]] = true;
        }
    }
    is_excluded
}

/// Assigns buffers to shared memory slots by simulating a forward and a backward pass. A slot is reused once it is free.
fn assign(analysis: &Analysis, storages: &Storages) -> Slots {
    let graph = &analysis.graph;
    let is_excluded = excluded(analysis, storages);
    let pooled = |side: &[usize], versions: &[usize]| -> Vec<usize> {
        versions
            .iter()
            .map(|&version| side[graph.versions[version].blob])
            .filter(|&storage| !is_excluded[storage])
            .collect()
    };
    let mut slots = Slots {
        slot_of: vec![None; storages.all.len()],
        ..Slots::default()
    };
    for id in graph.node_ids() {
        let node = graph.node(id);
        for storage in pooled(&storages.data, &node.tops) {
            slots.hold(storage);
        }
        let is_needed_backward = analysis.is_training() && analysis.backward.runs[id];
        if !is_needed_backward {
            for storage in pooled(&storages.data, &node.bottoms) {
                slots.release(storage);
            }
        }
    }
    for id in graph.node_ids().rev() {
        let node = graph.node(id);
        for storage in pooled(&storages.diff, &node.bottoms) {
            slots.hold(storage);
        }
        for storage in pooled(&storages.diff, &node.tops) {
            slots.release(storage);
        }
    }
    slots
}

/// Creates one buffer for each shared slot, sized for the largest blob in it, and points the slot's blobs at that buffer.
fn move_into(slots: &Slots, storages: &mut Storages) {
    let all = &mut storages.all;
    let first = all.len();
    all.resize(
        first + slots.holds.len(),
        Storage::new(0.into(), 0, Kind::Blobs),
    );
    for (original, slot) in slots.slot_of.iter().enumerate() {
        let Some(slot) = slot else { continue };
        let values = all[original].values;
        if all[first + slot].values.is_below(values) || values.get().is_none() {
            all[first + slot] = all[original];
        }
    }
    for storage in storages.data.iter_mut().chain(&mut storages.diff) {
        if let Some(slot) = slots.slot_of[*storage] {
            *storage = first + slot;
        }
    }
}

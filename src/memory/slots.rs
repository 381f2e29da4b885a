//! The TSN fork's `mem_param`: blobs whose lifetimes do not overlap take turns in one slot, as large as the largest.

use std::collections::BTreeSet;

use super::ledger::Kind;
use super::passes::Storage;
use crate::analysis::Analysis;
use crate::layers::plan::Sharing;
use crate::schema::Dialect;

#[derive(Default)]
struct Slots {
    /// For each slot, how many writers and sharers still hold it.
    holds: Vec<usize>,
    free: BTreeSet<usize>,
    /// For each original storage.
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
            self.free.extend((self.holds[slot] == 0).then_some(slot));
        }
    }
}

/// Points the blobs' data and diffs at pooled storages, where the net pools them.
pub(super) fn pool(
    analysis: &Analysis,
    storages: &mut Vec<Storage>,
    data: &mut [usize],
    diff: &mut [usize],
) {
    let (net, graph) = (analysis.net.block, &analysis.graph);
    let settings = net.block("mem_param");
    let is_on = if analysis.is_training() {
        settings.flag_or("optimize_train", true)
    } else {
        settings.flag_or("optimize_test", false)
    };
    if net.document.target.dialect != Dialect::Tsn || !is_on || net.flag_or("debug_info", false) {
        return;
    }
    let blob = |version: &usize| graph.versions[*version].blob;
    for id in graph.node_ids() {
        let (node, sharing) = (graph.node(id), analysis.plans[id].traffic.sharing);
        for (top, bottom) in node
            .tops
            .iter()
            .map(blob)
            .zip(node.bottoms.iter().map(blob).cycle())
            .filter(|_| sharing != Sharing::None)
        {
            data[top] = data[bottom];
            if sharing != Sharing::Data {
                diff[top] = diff[bottom];
            }
        }
    }
    let named: Vec<_> = settings.texts("exclude_blob").collect();
    let mut is_excluded = vec![false; storages.len()];
    for (index, version) in graph.versions.iter().enumerate() {
        let is_input = version
            .producer
            .is_none_or(|id| graph.node(id).bottoms.is_empty());
        if is_input
            || version.reader.is_none()
            || analysis.backward.is_loss[index]
            || named.iter().any(|name| name.value == version.name)
        {
            (
                is_excluded[data[version.blob]],
                is_excluded[diff[version.blob]],
            ) = (true, true);
        }
    }

    let mut slots = Slots {
        slot_of: vec![None; storages.len()],
        ..Slots::default()
    };
    let pooled = |side: &[usize], versions: &[usize]| {
        versions
            .iter()
            .map(|version| side[blob(version)])
            .filter(|&storage| !is_excluded[storage])
            .collect::<Vec<_>>()
    };
    for id in graph.node_ids() {
        pooled(data, &graph.node(id).tops)
            .into_iter()
            .for_each(|storage| slots.hold(storage));
        if !(analysis.is_training() && analysis.backward.runs[id]) {
            pooled(data, &graph.node(id).bottoms)
                .into_iter()
                .for_each(|storage| slots.release(storage));
        }
    }
    for id in graph.node_ids().rev() {
        pooled(diff, &graph.node(id).bottoms)
            .into_iter()
            .for_each(|storage| slots.hold(storage));
        pooled(diff, &graph.node(id).tops)
            .into_iter()
            .for_each(|storage| slots.release(storage));
    }

    let first = storages.len();
    storages.extend(slots.holds.iter().map(|_| Storage {
        values: 0.into(),
        node: 0,
        kind: Kind::Blobs,
        is_allocated: false,
    }));
    for (original, slot) in slots
        .slot_of
        .iter()
        .enumerate()
        .filter_map(|(original, slot)| Some((original, first + (*slot)?)))
    {
        let values = storages[original].values;
        if storages[slot].values.is_below(values) || values.get().is_none() {
            storages[slot] = Storage {
                values,
                ..storages[original]
            };
        }
    }
    for storage in data.iter_mut().chain(diff) {
        *storage = slots.slot_of[*storage].map_or(*storage, |slot| first + slot);
    }
}

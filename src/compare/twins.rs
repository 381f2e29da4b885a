//! Finds the layer of the trained net that each layer of the other stands for.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Pair, Scope, layer_at};
use crate::analysis::Analysis;
use crate::graph::NodeId;
use crate::layers::Operation;

/// Bounds the walks along a chain, and the search among the readers of one layer.
pub const MOST_STEPS: usize = 64;

pub struct Twins {
    pub of_other: Vec<Option<NodeId>>,
    pub of_trained: Vec<Option<NodeId>>,
    /// The other net has most of the BatchNorm layers folded into its convolutions.
    pub merges_batch_norm: bool,
}

impl Twins {
    /// Weights go by name, so a layer that has some does too. The rest go by their place first.
    pub fn find(pair: Pair) -> Self {
        let Pair { trained, other, .. } = pair;
        let mut twins = Self {
            of_other: vec![None; other.plans.len()],
            of_trained: vec![None; trained.plans.len()],
            merges_batch_norm: pair.scope == Scope::Drift
                && 2 * batch_norms(other) < batch_norms(trained),
        };
        let mut by_name: FxHashMap<&str, VecDeque<NodeId>> = FxHashMap::default();
        let mut by_feeder: FxHashMap<Option<NodeId>, Vec<NodeId>> = FxHashMap::default();
        for (id, layer) in trained.layers().filter(|&(id, _)| pair.counts(trained, id)) {
            by_name.entry(&layer.name.value).or_default().push_back(id);
            by_feeder
                .entry(feeder(pair, trained, id, 0))
                .or_default()
                .push(id);
        }
        let other_names: FxHashSet<&str> = other
            .layers()
            .map(|(_, layer)| &*layer.name.value)
            .collect();

        for (id, layer) in other.layers().filter(|&(id, _)| pair.counts(other, id)) {
            let place = match feeder(pair, other, id, 0) {
                Some(feeder) => twins.of_other[feeder].map(Some),
                None => Some(None),
            };
            let neighbours = place
                .and_then(|place| by_feeder.get(&place))
                .into_iter()
                .flatten();
            let alike: Vec<NodeId> = neighbours
                .take(MOST_STEPS)
                .copied()
                .filter(|&twin| {
                    twins.of_trained[twin].is_none()
                        && layer_at(trained, twin).kind.value == layer.kind.value
                })
                .collect();
            let namesake = by_name
                .get_mut(&*layer.name.value)
                .and_then(|queue| twins.first_free(queue));
            let is_weightless = other.plans[id].weights.is_empty();
            let is_spare =
                |twin: &NodeId| !other_names.contains(&*layer_at(trained, *twin).name.value);
            let twin = match (namesake, &alike[..]) {
                (Some(namesake), _) if alike.contains(&namesake) => Some(namesake),
                (_, &[only]) if is_weightless => Some(only),
                (Some(namesake), _) => Some(namesake),
                (None, _) => alike.into_iter().find(is_spare),
            };
            if let Some(twin) = twin {
                twins.of_other[id] = Some(twin);
                twins.of_trained[twin] = Some(id);
            }
        }
        twins
    }

    fn first_free(&self, queue: &mut VecDeque<NodeId>) -> Option<NodeId> {
        while self.of_trained[*queue.front()?].is_some() {
            queue.pop_front();
        }
        queue.front().copied()
    }

    pub fn pairs(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.of_other
            .iter()
            .enumerate()
            .filter_map(|(other, trained)| Some(((*trained)?, other)))
    }
}

/// The nearest layer above a bottom that counts. `None` at the net's input.
pub fn feeder(pair: Pair, net: &Analysis, id: NodeId, slot: usize) -> Option<NodeId> {
    let (mut above, _) = net.feeder(id, slot)?;
    for _ in 0..MOST_STEPS {
        if pair.counts(net, above) {
            return Some(above);
        }
        (above, _) = net.feeder(above, 0)?;
    }
    None
}

fn batch_norms(net: &Analysis) -> usize {
    net.layers_of(Operation::BatchNorm).count() + net.layers_of(Operation::FusedBatchNorm).count()
}

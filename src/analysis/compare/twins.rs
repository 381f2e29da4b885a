//! Matches each layer of the other net with a layer of the trained net, called its twin.
//!
//! A wrong match cannot hide a difference, because the settings and wiring of every pair are compared afterwards.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dataflow::{Dataflow, Origin};
use super::{Pair, Scope, layer_at};
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Operation;

/// When matching layers by position, search at most this many readers of a blob. The rest are matched only by name.
const MOST_READERS: usize = 64;

pub struct Twins {
    pub of_other: Vec<Option<NodeId>>,
    pub of_trained: Vec<Option<NodeId>>,
    /// The other net has most of the BatchNorm layers folded into its convolutions.
    pub merges_batch_norm: bool,
}

impl Twins {
    /// Matches the layers. Layers with weights are matched by name first, as Caffe loads them. Other layers are matched
    /// by position first.
    pub fn find(pair: Pair, their_flow: &Dataflow, own_flow: &Dataflow) -> Self {
        let Pair { trained, other, .. } = pair;
        let mut twins = Self {
            of_other: vec![None; other.plans.len()],
            of_trained: vec![None; trained.plans.len()],
            merges_batch_norm: pair.scope == Scope::Drift
                && !pair.is_stored
                && 2 * batch_norms(other) < batch_norms(trained),
        };
        let mut by_name: FxHashMap<&str, VecDeque<NodeId>> = FxHashMap::default();
        let mut by_feeder: FxHashMap<Option<Origin>, Vec<NodeId>> = FxHashMap::default();
        for (id, layer) in trained.layers().filter(|&(id, _)| their_flow.counts[id]) {
            by_name.entry(&layer.name.value).or_default().push_back(id);
            let feeder = their_flow
                .origin(id, 0)
                .filter(|origin| their_flow.counts[origin.node]);
            by_feeder.entry(feeder).or_default().push(id);
        }
        let other_names: FxHashSet<&str> = other
            .layers()
            .map(|(_, layer)| &*layer.name.value)
            .collect();

        for (id, layer) in other.layers().filter(|&(id, _)| own_flow.counts[id]) {
            let place = match own_flow
                .origin(id, 0)
                .filter(|origin| own_flow.counts[origin.node])
            {
                Some(feeder) => {
                    twins.of_other[feeder.node].map(|node| Some(Origin { node, ..feeder }))
                }
                None => Some(None),
            };
            let neighbours = place
                .and_then(|place| by_feeder.get(&place))
                .into_iter()
                .flatten();
            let alike: Vec<NodeId> = neighbours
                .take(MOST_READERS)
                .copied()
                .filter(|&twin| {
                    twins.of_trained[twin].is_none()
                        && layer_at(trained, twin).kind.value == layer.kind.value
                })
                .collect();
            // Several layers can have the same name, for example in two branches that share weights.
            let in_its_place = (alike.iter().copied())
                .find(|&twin| layer_at(trained, twin).name.value == layer.name.value)
                .filter(|_| pair.scope == Scope::Drift);
            let same_name = in_its_place.or_else(|| {
                by_name
                    .get_mut(&*layer.name.value)
                    .and_then(|queue| twins.first_free(queue))
            });
            let is_weightless = other.plans[id].weights.is_empty();
            let is_spare =
                |twin: &NodeId| !other_names.contains(&*layer_at(trained, *twin).name.value);
            let twin = match (same_name, &alike[..]) {
                (Some(same_name), _) if alike.contains(&same_name) => Some(same_name),
                (_, &[only]) if is_weightless => Some(only),
                (Some(same_name), _) => Some(same_name),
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

fn batch_norms(net: &Analysis) -> usize {
    net.layers_of(Operation::BatchNorm).count() + net.layers_of(Operation::FusedBatchNorm).count()
}

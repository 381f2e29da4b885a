use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::faults::{self, Search};
use super::{Graph, Node, NodeId, Version, VersionId};
use crate::model::{Layer, Net, State, Text};

/// Bounds the memory that a net takes which is miswired throughout.
const MOST_FAULTS: usize = 100_000;

/// A top of the file, before splitting.
struct Written<'a> {
    layer: &'a Layer<'a>,
    top: &'a Text<'a>,
    uses: usize,
    first_reader: Option<(&'a Layer<'a>, &'a Text<'a>)>,
    /// The version that the next reader gets.
    next_version: VersionId,
}

impl<'a> Graph<'a> {
    pub fn new(net: &'a Net<'a>, state: &State) -> Self {
        let layers: Vec<&Layer> = net
            .layers
            .iter()
            .filter(|layer| layer.is_in(state))
            .collect();
        // With room for the splits of a net of usual shape.
        let room = layers.len() + layers.len() / 3;
        let dag = DiGraph::with_capacity(room, room);
        let mut graph = Self {
            dag,
            versions: Vec::with_capacity(room),
            blob_count: 0,
            faults: Vec::new(),
        };
        let (mut written, links) = graph.link(net, state, &layers);
        let (mut all_sources, mut earlier_writes) =
            (&links.sources[..], links.earlier_writes.into_iter());
        let mut next_written = 0;
        for layer in layers {
            let id = graph.dag.node_count();
            let (sources, later) = all_sources.split_at(layer.bottoms.len());
            all_sources = later;
            let bottoms = layer
                .bottoms
                .iter()
                .zip(sources)
                .map(|(bottom, source)| match source {
                    Some(index) => {
                        written[*index].next_version += 1;
                        written[*index].next_version - 1
                    }
                    None => graph.add_version(bottom, None, None, None),
                });
            let bottoms: SmallVec<[VersionId; 2]> = bottoms.collect();
            let mut tops = SmallVec::new();
            for ((slot, top), earlier) in layer.tops.iter().enumerate().zip(earlier_writes.by_ref())
            {
                let names_its_bottom = layer
                    .bottoms
                    .get(slot)
                    .is_some_and(|bottom| bottom.value == top.value);
                let is_sole_reader = || sources[slot].is_none_or(|index| written[index].uses == 1);
                let is_in_place = names_its_bottom && is_sole_reader() && earlier == sources[slot];
                if let Some(earlier) = earlier
                    .map(|index| &written[index])
                    .filter(|_| !is_in_place && graph.faults.len() < MOST_FAULTS)
                {
                    let reader = earlier.first_reader.filter(|_| names_its_bottom);
                    graph.faults.extend(faults::duplicate_top(
                        layer,
                        top,
                        (earlier.layer, earlier.top),
                        reader,
                    ));
                }
                let blob = is_in_place.then(|| graph.versions[bottoms[slot]].blob);
                tops.push(graph.add_version(
                    top,
                    blob,
                    Some(id),
                    layer.loss_weights.get(slot).map(|weight| weight.value),
                ));
            }
            graph.add_node(Node {
                layer: Some(layer),
                bottoms,
                tops,
            });
            for (top, written) in (graph.versions.len() - layer.tops.len()..graph.versions.len())
                .zip(&mut written[next_written..])
            {
                written.next_version = if written.uses > 1 {
                    graph.add_split(top, written)
                } else {
                    top
                };
            }
            next_written += layer.tops.len();
        }
        graph
    }

    /// Finds what each bottom names, and counts the uses of each top.
    fn link(
        &mut self,
        net: &'a Net<'a>,
        state: &State,
        layers: &[&'a Layer<'a>],
    ) -> (Vec<Written<'a>>, Links) {
        let mut latest: FxHashMap<&str, usize> =
            FxHashMap::with_capacity_and_hasher(layers.len(), Default::default());
        let (mut written, mut links) = (
            Vec::<Written>::with_capacity(layers.len()),
            Links::default(),
        );
        let mut search = None;
        for &layer in layers {
            for bottom in &layer.bottoms {
                let source = latest.get(&*bottom.value).copied();
                match source {
                    Some(index) => {
                        written[index].uses += 1;
                        written[index].first_reader.get_or_insert((layer, bottom));
                    }
                    None if self.faults.len() >= MOST_FAULTS => {}
                    None => self.faults.extend(
                        search
                            .get_or_insert_with(|| Search::new(net, state))
                            .unknown_bottom(layer, bottom),
                    ),
                }
                links.sources.push(source);
            }
            for (slot, top) in layer.tops.iter().enumerate() {
                links
                    .earlier_writes
                    .push(latest.insert(&top.value, written.len()));
                let is_loss = layer
                    .loss_weights
                    .get(slot)
                    .is_some_and(|weight| weight.value != 0.0);
                written.push(Written {
                    layer,
                    top,
                    uses: is_loss.into(),
                    first_reader: None,
                    next_version: 0,
                });
            }
        }
        (written, links)
    }

    fn add_version(
        &mut self,
        name: &'a Text<'a>,
        blob: Option<usize>,
        producer: Option<NodeId>,
        loss_weight: Option<f32>,
    ) -> VersionId {
        let blob = blob.unwrap_or_else(|| {
            self.blob_count += 1;
            self.blob_count - 1
        });
        self.versions.push(Version {
            name: &name.value,
            span: name.span,
            blob,
            producer,
            reader: None,
            loss_weight,
        });
        self.versions.len() - 1
    }

    fn add_node(&mut self, node: Node<'a>) {
        let index = self.dag.add_node(node);
        for slot in 0..self.dag[index].bottoms.len() {
            let bottom = self.dag[index].bottoms[slot];
            self.versions[bottom].reader = Some(index.index());
            if let Some(producer) = self.versions[bottom].producer {
                self.dag.add_edge(NodeIndex::new(producer), index, bottom);
            }
        }
    }

    /// Returns the first of its tops that is for a reader.
    fn add_split(&mut self, bottom: VersionId, written: &Written<'a>) -> VersionId {
        let id = Some(self.dag.node_count());
        let loss_weight = self.versions[bottom]
            .loss_weight
            .take_if(|weight| *weight != 0.0);
        let tops: SmallVec<_> = (0..written.uses)
            .map(|slot| self.add_version(written.top, None, id, loss_weight.filter(|_| slot == 0)))
            .collect();
        let first_for_a_reader = tops[usize::from(loss_weight.is_some())];
        self.add_node(Node {
            layer: None,
            bottoms: smallvec::smallvec![bottom],
            tops,
        });
        first_for_a_reader
    }
}

/// Indices of written tops, for all bottoms and all tops in order.
#[derive(Default)]
struct Links {
    sources: Vec<Option<usize>>,
    earlier_writes: Vec<Option<usize>>,
}

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::faults::{self, Search};
use super::{Graph, Node, NodeId, Version, VersionId};
use crate::caffe::model::{Layer, Net, State, Text};

/// The maximum number of errors to record. It limits memory use when a huge net has wrong connections everywhere.
pub const MOST_FAULTS: usize = 100_000;

/// A top as it is written in the file, before Split layers are inserted.
struct Written<'a> {
    layer: &'a Layer<'a>,
    top: &'a Text<'a>,
    /// The index of the previous top with the same name.
    earlier: Option<usize>,
    uses: usize,
    first_reader: Option<(&'a Layer<'a>, &'a Text<'a>)>,
    /// The graph edge that the next layer to read this top will be connected to.
    next_version: VersionId,
}

impl<'a> Graph<'a> {
    pub fn new(net: &'a Net<'a>, state: &State) -> Self {
        let layers: Vec<&Layer> = net
            .layers
            .iter()
            .filter(|layer| layer.is_in(state))
            .collect();
        // Reserve extra room for the Split layers that a typical net needs.
        let room = layers.len() + layers.len() / 3;
        let dag = DiGraph::with_capacity(room, room);
        let mut graph = Self {
            dag,
            versions: Vec::with_capacity(room),
            blob_count: 0,
            faults: Vec::new(),
        };
        let (mut written, sources) = graph.link(net, state, &layers);
        let mut first_bottom = 0;
        let mut first_top = 0;
        for layer in layers {
            let sources = &sources[first_bottom..][..layer.bottoms.len()];
            graph.add_layer(layer, sources, first_top, &mut written);
            first_bottom += layer.bottoms.len();
            first_top += layer.tops.len();
        }
        graph
    }

    /// Adds a layer's node, and a Split for each top that is used more than once. In `written`, `sources` indexes the
    /// tops that the layer reads, and `first_top` indexes the layer's own first top.
    fn add_layer(
        &mut self,
        layer: &'a Layer<'a>,
        sources: &[Option<usize>],
        first_top: usize,
        written: &mut [Written<'a>],
    ) {
        let id = self.dag.node_count();
        let bottoms = self.take_bottoms(layer, sources, written);
        let first_version = self.versions.len();
        let mut tops = SmallVec::new();
        for (slot, top) in layer.tops.iter().enumerate() {
            let earlier = written[first_top + slot].earlier;
            let names_its_bottom = layer
                .bottoms
                .get(slot)
                .is_some_and(|bottom| bottom.value == top.value);
            let is_in_place = names_its_bottom
                && earlier == sources[slot]
                && earlier.is_none_or(|index| written[index].uses == 1);
            let mut blob = None;
            if is_in_place {
                blob = Some(self.versions[bottoms[slot]].blob);
            } else if let Some(earlier) = earlier {
                self.report_duplicate(layer, top, &written[earlier], names_its_bottom);
            }
            let loss_weight = layer.loss_weights.get(slot).map(|weight| weight.value);
            tops.push(self.add_version(top, blob, Some(id), loss_weight));
        }
        self.add_node(Node {
            layer: Some(layer),
            bottoms,
            tops,
        });
        for (slot, top) in written[first_top..][..layer.tops.len()]
            .iter_mut()
            .enumerate()
        {
            let version = first_version + slot;
            top.next_version = if top.uses > 1 {
                self.add_split(version, top)
            } else {
                version
            };
        }
    }

    fn take_bottoms(
        &mut self,
        layer: &'a Layer<'a>,
        sources: &[Option<usize>],
        written: &mut [Written<'a>],
    ) -> SmallVec<[VersionId; 2]> {
        let mut bottoms = SmallVec::with_capacity(sources.len());
        for (bottom, source) in layer.bottoms.iter().zip(sources) {
            if let Some(index) = *source {
                bottoms.push(written[index].next_version);
                written[index].next_version += 1;
            } else {
                bottoms.push(self.add_version(bottom, None, None, None));
            }
        }
        bottoms
    }

    fn report_duplicate(
        &mut self,
        layer: &Layer,
        top: &Text,
        earlier: &Written<'a>,
        is_meant_in_place: bool,
    ) {
        if self.faults.len() >= MOST_FAULTS {
            return;
        }
        let reader = if is_meant_in_place {
            earlier.first_reader
        } else {
            None
        };
        let fault = faults::duplicate_top(layer, top, (earlier.layer, earlier.top), reader);
        self.faults.extend(fault);
    }

    /// Matches bottoms with tops. Returns all tops with their use counts, and for each bottom in order, the index of
    /// the top that it reads.
    fn link(
        &mut self,
        net: &'a Net<'a>,
        state: &State,
        layers: &[&'a Layer<'a>],
    ) -> (Vec<Written<'a>>, Vec<Option<usize>>) {
        let mut latest: FxHashMap<&str, usize> =
            FxHashMap::with_capacity_and_hasher(layers.len(), Default::default());
        let mut written = Vec::<Written>::with_capacity(layers.len());
        let mut sources = Vec::with_capacity(layers.len());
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
                sources.push(source);
            }
            for (slot, top) in layer.tops.iter().enumerate() {
                let earlier = latest.insert(&top.value, written.len());
                let is_loss = layer.has_loss_weight_on(slot);
                written.push(Written {
                    layer,
                    top,
                    earlier,
                    uses: is_loss.into(),
                    first_reader: None,
                    next_version: 0,
                });
            }
        }
        (written, sources)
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

    /// Adds a Split node, and returns the first of its tops that a layer can read. If the blob is a loss, top 0 is
    /// reserved for the loss.
    fn add_split(&mut self, bottom: VersionId, written: &Written<'a>) -> VersionId {
        let id = Some(self.dag.node_count());
        let loss_weight = self.versions[bottom]
            .loss_weight
            .take_if(|weight| *weight != 0.0);
        let mut tops = SmallVec::<[VersionId; 2]>::with_capacity(written.uses);
        tops.push(self.add_version(written.top, None, id, loss_weight));
        for _ in 1..written.uses {
            tops.push(self.add_version(written.top, None, id, None));
        }
        let first_for_a_reader = tops[usize::from(loss_weight.is_some())];
        self.add_node(Node {
            layer: None,
            bottoms: smallvec::smallvec![bottom],
            tops,
        });
        first_for_a_reader
    }
}

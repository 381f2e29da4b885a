//! Walks one state's graph in Caffe's order, and gives every blob its shape.

mod gradient;
mod heads;
mod origin;
mod shared;
mod unknown_type;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use shared::WeightId;

use crate::fault::{Fault, FaultKind};
use crate::graph::{Backward, Graph, Learning, NodeId, VersionId};
use crate::layers::plan::{Plan, Role};
use crate::layers::{self, Conditions, Dim, Engine, Family, Shape};
use crate::model::{Layer, Net, State};
use crate::source::{Span, Spanned};

/// What the user, or a file that the net names, adds to the net's text.
#[derive(Clone, Default)]
pub struct Overrides {
    /// By blob. An unknown dimension keeps what the file says.
    pub shapes: FxHashMap<String, Shape>,
    pub engine: Option<Engine>,
    pub batch_size: Option<i64>,
    pub assumes_usual_data: bool,
    /// Channels, height and width of a first record, by the span of its data layer.
    pub records: FxHashMap<Span, [Dim; 3]>,
    /// Layer types that the user's own Caffe has.
    pub own_types: Vec<String>,
}

/// The batch of the net's first source.
#[derive(Clone, Copy)]
pub struct Batch {
    pub node: NodeId,
    pub size: i64,
    /// What the file says, and where.
    pub written: Spanned<i64>,
}

pub struct Analysis<'a> {
    pub net: &'a Net<'a>,
    pub state: State,
    pub overrides: Overrides,
    pub graph: Rc<Graph<'a>>,
    /// For each node.
    pub plans: Vec<Plan<'a>>,
    /// For each version.
    pub shapes: Vec<Shape>,
    pub backward: Backward,
    pub batch: Option<Batch>,
    /// Weight blobs that are an earlier layer's, each with its owner.
    pub borrowed: FxHashMap<WeightId, WeightId>,
    pub faults: Vec<Fault>,
}

pub fn analyse<'a>(net: &'a Net<'a>, state: State, overrides: Overrides) -> Analysis<'a> {
    walk(net, Rc::new(Graph::new(net, &state)), state, overrides)
}

fn walk<'a>(
    net: &'a Net<'a>,
    graph: Rc<Graph<'a>>,
    state: State,
    overrides: Overrides,
) -> Analysis<'a> {
    let mut analysis = Analysis {
        plans: Vec::with_capacity(graph.dag.node_count()),
        shapes: vec![Shape::unknown(); graph.versions.len()],
        faults: graph.faults.clone(),
        backward: Backward::default(),
        batch: None,
        borrowed: Default::default(),
        net,
        state,
        overrides,
        graph,
    };
    let mut unknown_types = unknown_type::Reporter::default();
    for id in analysis.graph.node_ids() {
        match analysis.graph.node(id).layer {
            Some(layer) => {
                analysis
                    .faults
                    .extend(unknown_types.check(layer, &analysis.overrides.own_types));
                analysis.set_up(id, layer);
            }
            None => analysis.split(id),
        }
    }
    analysis.backward = Backward::new(&analysis.graph, net.forces_backward(), |id| {
        analysis.learning(id)
    });
    shared::check(&mut analysis);
    gradient::check(&mut analysis);
    heads::check(&mut analysis);
    analysis
}

impl<'a> Analysis<'a> {
    /// The same net and state under other overrides.
    pub fn again(&self, change: impl FnOnce(&mut Overrides)) -> Self {
        let mut overrides = self.overrides.clone();
        change(&mut overrides);
        walk(self.net, self.graph.clone(), self.state.clone(), overrides)
    }

    /// The layers of the file, without Caffe's splits.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = (NodeId, &'a Layer<'a>)> + Clone + '_ {
        self.graph
            .node_ids()
            .filter_map(|id| Some((id, self.graph.node(id).layer?)))
    }

    pub fn layers_of<'s>(
        &'s self,
        kind: &'s str,
    ) -> impl Iterator<Item = (NodeId, &'a Layer<'a>)> + 's {
        let layers = self
            .net
            .kinds
            .contains(kind)
            .then(|| self.layers())
            .into_iter()
            .flatten();
        layers.filter(move |(_, layer)| layer.is(kind) && !layer.is_opaque)
    }

    /// The layer of the file that wrote a node's bottom.
    pub fn feeder(&self, id: NodeId, slot: usize) -> Option<(NodeId, &'a Layer<'a>)> {
        let writer = self.graph.writer(*self.graph.node(id).bottoms.get(slot)?)?;
        Some((writer, self.graph.node(writer).layer?))
    }

    pub fn bottom_shape(&self, id: NodeId, slot: usize) -> Shape {
        self.graph
            .node(id)
            .bottoms
            .get(slot)
            .map(|&version| self.shapes[version].clone())
            .unwrap_or_default()
    }

    pub fn top_shape(&self, id: NodeId, slot: usize) -> Shape {
        self.graph
            .node(id)
            .tops
            .get(slot)
            .map(|&version| self.shapes[version].clone())
            .unwrap_or_default()
    }

    pub fn is_training(&self) -> bool {
        self.state.phase == crate::model::Phase::Train
    }

    /// Whether it is a training net with something to train for.
    pub fn trains(&self) -> bool {
        self.is_training() && self.backward.has_loss
    }

    /// Whether Caffe computes this weight blob's gradient.
    pub fn learns(&self, id: NodeId, weight: usize) -> bool {
        let is_learned = |layer: &Layer| layer.lr_mult(weight) != 0.0 || self.net.forces_backward();
        weight < self.plans[id].weights.len() && self.graph.node(id).layer.is_some_and(is_learned)
    }

    /// Faults for which Caffe certainly aborts.
    pub fn abort_count(&self) -> usize {
        self.faults
            .iter()
            .filter(|fault| {
                fault.finding.severity.is_none() && fault.kind != FaultKind::UnknownType
            })
            .count()
    }

    /// The `--shape` flags for the blobs at which unknown sizes start, with a letter for each size to fill in.
    pub fn missing_shapes(&self) -> Vec<String> {
        let is_sized = |version: &VersionId| self.shapes[*version].count().get().is_some();
        // The number of boxes varies from batch to batch, and a faulty layer needs mending instead.
        let is_open = |&(id, layer): &(NodeId, &Layer)| {
            let plan = &self.plans[id];
            plan.family != Family::Detection
                && (plan.is_sound || !plan.is_known || layer.is_opaque)
                && self.graph.node(id).bottoms.iter().all(is_sized)
        };
        let tops = self.layers().filter(is_open).flat_map(|(id, layer)| {
            self.graph
                .node(id)
                .tops
                .iter()
                .take(if layer.is("AnnotatedData") {
                    1
                } else {
                    usize::MAX
                })
        });
        let flag = |&top: &VersionId| {
            let shape = &self.shapes[top];
            let size = |axis: usize, letter: &str| {
                shape
                    .dim(axis)
                    .get()
                    .map_or(letter.to_owned(), |size| size.to_string())
            };
            let batch = if shape.dim(0).get().is_some() {
                "N"
            } else {
                "BATCH"
            };
            format!(
                "--shape {}={batch}x{}x{}x{}",
                self.graph.versions[top].name,
                size(1, "C"),
                size(2, "H"),
                size(3, "W")
            )
        };
        tops.filter(|top| !is_sized(top) && self.graph.versions[**top].reader.is_some())
            .take(10)
            .map(flag)
            .collect()
    }

    fn learning(&self, id: NodeId) -> Learning {
        let plan = &self.plans[id];
        let learns = |layer: &Layer| {
            let stored = if plan.is_known {
                plan.weights.len()
            } else {
                layer.params.len()
            };
            (0..stored).any(|weight| layer.lr_mult(weight) != 0.0)
        };
        Learning {
            learns: self.graph.node(id).layer.is_some_and(learns),
            is_loss: plan.gradient.is_loss,
            is_transparent: plan.gradient.is_transparent,
            label: plan.gradient.label,
        }
    }

    fn split(&mut self, id: NodeId) {
        let node = self.graph.node(id);
        for &top in &node.tops {
            self.shapes[top] = self.shapes[node.bottoms[0]].clone();
        }
        self.plans.push(layers::split_plan());
    }

    fn hint(&self, version: VersionId) -> Option<&Shape> {
        let name = self.graph.versions[version].name;
        self.overrides.shapes.get(name)
    }

    fn set_up(&mut self, id: NodeId, layer: &'a Layer<'a>) {
        let node = self.graph.node(id);
        let inputs: SmallVec<[&Shape; 4]> = node
            .bottoms
            .iter()
            .map(|&bottom| &self.shapes[bottom])
            .collect();
        let hint = node.tops.first().and_then(|&top| self.hint(top));
        let mut conditions = Conditions {
            phase: crate::model::Phase::of(layer.block).unwrap_or(self.state.phase),
            engine: self.overrides.engine,
            in_place: self.graph.is_in_place(id, 0),
            keeps_loss_weights: node
                .tops
                .iter()
                .take(layer.loss_weights.len())
                .all(|&top| self.graph.versions[top].loss_weight.is_some()),
            batch: self.batch.map(|batch| (batch.written.value, batch.size)),
            hint,
            record: self.overrides.records.get(&layer.block.span()).copied(),
            assumes_usual_data: self.overrides.assumes_usual_data,
        };
        let mut set_up = layers::set_up(layer, &inputs, conditions);
        let mut batch = self.batch;
        if batch.is_none() && layer.bottoms.is_empty() {
            let hinted = hint.and_then(|shape| shape.dim(0).get());
            let written = match set_up.plan.role {
                Role::Source { batch, .. } => batch,
                _ => hinted
                    .filter(|_| !set_up.plan.is_known)
                    .map(|value| Spanned {
                        value,
                        span: layer.tops[0].span,
                    }),
            };
            batch = written.map(|written| Batch {
                node: id,
                size: self
                    .overrides
                    .batch_size
                    .or(hinted)
                    .unwrap_or(written.value),
                written,
            });
            if let Some(batch) = batch.filter(|batch| batch.size != batch.written.value) {
                conditions.batch = Some((batch.written.value, batch.size));
                set_up = layers::set_up(layer, &inputs, conditions);
            }
        }
        drop(inputs);

        for (slot, own) in set_up.tops.into_iter().enumerate() {
            let top = node.tops[slot];
            self.shapes[top] = match self.hint(top).filter(|_| !self.graph.is_in_place(id, slot)) {
                None => own,
                Some(hint) => {
                    let leads = |batch: &Batch| {
                        batch.node == id && (slot == 0 || hint.dim(0) == batch.written.value.into())
                    };
                    let hint = batch
                        .filter(leads)
                        .map_or_else(|| hint.clone(), |batch| hint.with(0, Dim::from(batch.size)));
                    if set_up.plan.is_declared {
                        hint.merged(&own)
                    } else {
                        own.merged(&hint)
                    }
                }
            };
        }
        self.batch = batch;
        self.plans.push(set_up.plan);
        let faults: Vec<Fault> = set_up
            .faults
            .into_iter()
            .map(|fault| origin::trace(self, id, fault))
            .collect();
        self.faults.extend(faults);
    }
}

//! Walks one state's graph in Caffe's order, and gives every blob its shape.

mod any_size;
mod assumed;
mod changed_sources;
mod diagnosis;
mod doubt;
mod gaps;
mod gradient;
mod head_counts;
mod origin;
mod shared;
mod sizes;
mod sweep;
mod trial_size;
mod unknown_type;
mod walk;
mod wording;
mod working_sides;
mod wrong_heads;

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use assumed::{AssumedSize, AssumedSizes, SizeSource};
pub use gaps::described;
pub use shared::WeightId;
pub use sweep::{Sweep, Trial};

use crate::base::fault::{Fault, FaultKind};
use crate::base::gap::WantedShape;
use crate::base::shape::Shape;
use crate::base::source::{Span, Spanned};
use crate::caffe::forks::Fork;
use crate::caffe::graph::{Backward, Graph, NodeId, VersionId};
use crate::caffe::layers::facts::{DataSource, Sample};
use crate::caffe::layers::plan::Plan;
use crate::caffe::layers::{Engine, Family, Operation, data_source};
use crate::caffe::model::{Block, Layer, Net, State};
use diagnosis::Diagnosis;
use walk::walk;

/// What the user, or a file that the net names, adds to the net's text.
#[derive(Clone, Default)]
pub struct Overrides {
    /// By blob. An unknown dimension keeps what the file says.
    pub shapes: FxHashMap<String, Shape>,
    pub engine: Option<Engine>,
    pub batch_size: Option<i64>,
    pub assumes_usual_data: bool,
    /// For the tops of data layers. They fit only the graph that they were found for.
    pub assumed: AssumedSizes,
    /// By the span of their data layer.
    pub samples: FxHashMap<Span, Sample>,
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
    /// For each node. Layers that are alike share one.
    pub plans: Vec<Rc<Plan>>,
    /// For each version.
    pub shapes: Vec<Shape>,
    /// What the losses settle, if the data are taken to be the usual.
    pub targets: AssumedSizes,
    pub backward: Backward,
    pub batch: Option<Batch>,
    /// Weight blobs that are an earlier layer's, each with its owner.
    pub borrowed: FxHashMap<WeightId, WeightId>,
    pub faults: Vec<Fault>,
    /// For each version, the one that set its channels. `roles/` works it out when a detector first asks.
    pub(super) channel_origins: OnceCell<Vec<VersionId>>,
    /// The first shape mismatch and its index in `faults`, until the working sizes are added to it.
    first_mismatch: Option<(usize, Box<Diagnosis<'a>>)>,
}

pub fn analyse<'a>(net: &'a Net<'a>, state: State, overrides: Overrides) -> Analysis<'a> {
    walk(net, Rc::new(Graph::new(net, &state)), state, overrides)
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

    /// The layers that compute this, and whose settings could be read.
    pub fn layers_of(
        &self,
        operation: Operation,
    ) -> impl Iterator<Item = (NodeId, &'a Layer<'a>)> + '_ {
        self.layers()
            .filter(move |&(id, layer)| self.computes(id, operation) && !layer.is_opaque)
    }

    /// The data layers that read an LMDB or a LevelDB, and whose settings could be read.
    pub fn databases(&self) -> impl Iterator<Item = (&'a Layer<'a>, DataSource<'a>)> + '_ {
        let readable = self.layers().filter(|(_, layer)| !layer.is_opaque);
        readable.filter_map(|(_, layer)| {
            Some((layer, data_source(layer).filter(DataSource::is_database)?))
        })
    }

    pub fn computes(&self, id: NodeId, operation: Operation) -> bool {
        self.plans[id].operation == operation
    }

    /// The block that gives one of a layer's blobs its first values, whether or not it is written.
    pub fn filler(&self, id: NodeId, index: usize) -> Option<Block<'a>> {
        let weight = self.plans[id].weights.get(index)?;
        weight.filler_in(self.graph.node(id).layer?)
    }

    pub fn fork(&self) -> &'a Fork {
        &self.net.block.document.fork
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
        self.state.phase == crate::caffe::model::Phase::Train
    }

    /// Whether it is a training net with something to train for.
    pub fn trains(&self) -> bool {
        self.is_training() && self.backward.has_loss
    }

    /// Whether it is fed by its caller, with no labels, and computes no loss.
    pub fn is_deployed(&self) -> bool {
        let sources = || {
            self.layers()
                .filter(|(_, layer)| layer.bottoms.is_empty())
                .map(|(id, _)| id)
        };
        let is_read = |&top: &VersionId| self.graph.versions[top].reader.is_some();
        let is_used_input = |id: NodeId| {
            self.computes(id, Operation::Input) && self.graph.node(id).tops.iter().all(is_read)
        };
        !self.backward.has_loss && sources().next().is_some() && sources().all(is_used_input)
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
            .filter(|fault| fault.aborts() && fault.kind != FaultKind::UnknownType)
            .count()
    }

    pub fn missing_shapes(&self) -> Vec<String> {
        self.open_blobs()
            .into_iter()
            .map(|top| self.shape_flag(top))
            .collect()
    }

    /// The blobs at which unknown sizes start.
    pub fn open_blobs(&self) -> Vec<VersionId> {
        let is_sized = |version: &VersionId| self.is_sized(*version);
        // The number of boxes varies from batch to batch, and a faulty layer needs fixing instead.
        let is_open = |&(id, layer): &(NodeId, &Layer)| {
            let plan = &self.plans[id];
            plan.family != Family::Detection
                && (plan.is_sound || !plan.is_known || layer.is_opaque)
                && self.graph.node(id).bottoms.iter().all(is_sized)
        };
        let tops = self.layers().filter(is_open).flat_map(|(id, _)| {
            self.graph.node(id).tops.iter().take(
                if self.computes(id, Operation::BoxData)
                    || self.plans[id].facts.detector.is_some()
                    || self.plans[id].facts.has_rcnn_scale
                {
                    1
                } else {
                    usize::MAX
                },
            )
        });
        tops.filter(|top| !is_sized(top) && self.graph.versions[**top].reader.is_some())
            .take(10)
            .copied()
            .collect()
    }

    /// The `--shape` for a blob, with a letter for each size to fill in.
    pub fn shape_flag(&self, top: VersionId) -> String {
        let WantedShape { blob, sizes } = self.wanted_shape(top);
        format!("--shape {blob}={sizes}")
    }

    pub fn wanted_shape(&self, top: VersionId) -> WantedShape {
        const LETTERS: [&str; 4] = ["N", "C", "H", "W"];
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
        let mut sizes = vec![batch.to_owned()];
        for axis in 1..shape.rank().unwrap_or(LETTERS.len()) {
            sizes.push(size(axis, LETTERS.get(axis).unwrap_or(&"D")));
        }
        WantedShape {
            blob: self.graph.versions[top].name.to_owned(),
            sizes: sizes.join("x"),
        }
    }
}

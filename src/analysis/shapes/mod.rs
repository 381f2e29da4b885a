//! Computes the shape of every blob of a net for one phase and set of stages, visiting the layers in Caffe's order.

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
pub use sweep::{Sweep, Trial, first_that_works};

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

/// Facts that are not in the net's text. They come from the user, or from data files that the net names.
#[derive(Clone, Default)]
pub struct Overrides {
    /// Shapes by blob name. For an unknown dimension, the size in the file is used.
    pub shapes: FxHashMap<String, Shape>,
    pub engine: Option<Engine>,
    pub batch_size: Option<i64>,
    pub assumes_usual_data: bool,
    /// Assumed shapes for the tops of data layers. The keys are valid only for the graph that they were computed for.
    pub assumed: AssumedSizes,
    /// A sample of each data layer's data, keyed by the layer's span.
    pub samples: FxHashMap<Span, Sample>,
}

/// The batch size of the net's first data or input layer.
#[derive(Clone, Copy)]
pub struct Batch {
    pub node: NodeId,
    pub size: i64,
    /// The batch size in the file, with its position.
    pub written: Spanned<i64>,
}

pub struct Analysis<'a> {
    pub net: &'a Net<'a>,
    pub state: State,
    pub overrides: Overrides,
    pub graph: Rc<Graph<'a>>,
    /// What is known about each node's layer, such as its weight shapes. Identical layers share one `Plan`.
    pub plans: Vec<Rc<Plan>>,
    /// The shape of each blob version. Each write to a blob, including an in-place write, creates a new version.
    pub shapes: Vec<Shape>,
    /// The label shapes that are inferred from the losses. It is empty unless `assumes_usual_data` is set.
    pub targets: AssumedSizes,
    pub backward: Backward,
    pub batch: Option<Batch>,
    /// Maps each shared weight blob to the blob of the earlier layer that owns it.
    pub borrowed: FxHashMap<WeightId, WeightId>,
    pub faults: Vec<Fault>,
    /// For each blob, the earlier blob that decided its channel count. It is computed on first use, by the checks for
    /// detection nets.
    pub(super) channel_origins: OnceCell<Vec<VersionId>>,
    /// The first shape mismatch and its index in `faults`. `with_working_sizes` later adds valid input sizes to its message.
    first_mismatch: Option<(usize, Box<Diagnosis<'a>>)>,
}

pub fn analyse<'a>(net: &'a Net<'a>, state: State, overrides: Overrides) -> Analysis<'a> {
    walk(net, Rc::new(Graph::new(net, &state)), state, overrides)
}

impl<'a> Analysis<'a> {
    /// Analyses the same net and state again, with changed overrides.
    pub fn again(&self, change: impl FnOnce(&mut Overrides)) -> Self {
        let mut overrides = self.overrides.clone();
        change(&mut overrides);
        walk(self.net, self.graph.clone(), self.state.clone(), overrides)
    }

    /// Returns the layers in the file, without the Split layers that Caffe inserts.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = (NodeId, &'a Layer<'a>)> + Clone + '_ {
        self.graph
            .node_ids()
            .filter_map(|id| Some((id, self.graph.node(id).layer?)))
    }

    /// Returns the layers that compute `operation`, except those with unreadable settings.
    pub fn layers_of(
        &self,
        operation: Operation,
    ) -> impl Iterator<Item = (NodeId, &'a Layer<'a>)> + '_ {
        self.layers()
            .filter(move |&(id, layer)| self.computes(id, operation) && !layer.is_opaque)
    }

    /// Returns the data layers that read an LMDB or a LevelDB, except those with unreadable settings.
    pub fn databases(&self) -> impl Iterator<Item = (&'a Layer<'a>, DataSource<'a>)> + '_ {
        let readable = self.layers().filter(|(_, layer)| !layer.is_opaque);
        readable.filter_map(|(_, layer)| {
            Some((layer, data_source(layer).filter(DataSource::is_database)?))
        })
    }

    pub fn computes(&self, id: NodeId, operation: Operation) -> bool {
        self.plans[id].operation == operation
    }

    /// Returns the filler block of one of a layer's weight blobs. The block may be absent from the file.
    pub fn filler(&self, id: NodeId, index: usize) -> Option<Block<'a>> {
        let weight = self.plans[id].weights.get(index)?;
        weight.filler_in(self.graph.node(id).layer?)
    }

    pub fn fork(&self) -> &'a Fork {
        &self.net.block.document.fork
    }

    /// Returns the layer that wrote a node's bottom, skipping the Split layers that Caffe inserts.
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

    /// Returns true if the net is in TRAIN and has a loss.
    pub fn trains(&self) -> bool {
        self.is_training() && self.backward.has_loss
    }

    /// Returns true if this is a deploy net: it has no loss, and all of its data comes from inputs that some layer
    /// reads.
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

    /// Returns the number of errors on which Caffe certainly aborts, not counting unknown layer types.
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

    /// Returns the blobs whose size is unknown although their layer's inputs are known.
    pub fn open_blobs(&self) -> Vec<VersionId> {
        let is_sized = |version: &VersionId| self.is_sized(*version);
        // Skip detection layers, whose number of boxes varies, and layers with errors, which need a fix instead of a
        // size.
        let is_open = |&(id, layer): &(NodeId, &Layer)| {
            let plan = &self.plans[id];
            plan.family != Family::Detection
                && (plan.is_valid || !plan.is_known || layer.is_opaque)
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

    /// Returns the `--shape` flag to suggest for a blob, with a letter for each unknown size.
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

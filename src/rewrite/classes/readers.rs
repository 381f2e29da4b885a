//! Finds the layers that read class scores: losses, metrics, a final Softmax, and detection output layers.

use rustc_hash::FxHashSet;

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::facts::{Detector, Grid};
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::{Layer, Text};

/// The class count of a class-agnostic detector: background and object.
pub const AGNOSTIC_CLASSES: i64 = 2;
/// The bottom in which RefineDet's second stage reads the box offsets of its first stage.
const FIRST_STAGE_OFFSETS: usize = 5;

pub struct Reader<'a> {
    pub id: NodeId,
    pub layer: &'a Layer<'a>,
    pub kind: ReaderKind,
    pub classes: Option<i64>,
    pub labels: Option<Labels>,
    /// The layers that produce the scores, each with its `num_output`.
    pub heads: Vec<(&'a Layer<'a>, Option<i64>)>,
    pub is_per_region: bool,
    /// The layer only separates objects from the background for each anchor, as in a region proposal net.
    pub is_proposal: bool,
}

impl<'a> Reader<'a> {
    pub fn is_detector(&self) -> bool {
        self.is_per_region || matches!(self.kind, ReaderKind::Boxes(_) | ReaderKind::Grid(_))
    }

    pub fn label_bottom(&self) -> Option<&'a Text<'a>> {
        self.labels
            .as_ref()
            .and(self.layer.bottoms.get(self.kind.label_slot()?))
    }
}

#[derive(Clone, Copy)]
pub enum ReaderKind {
    /// SSD's MultiBoxLoss or DetectionOutput, with the name of its settings block.
    Boxes(&'static str),
    Grid(Grid),
    Softmax,
    /// A layer that compares the scores with class labels.
    Labels,
    /// A layer that has one target value for each score, such as a sigmoid loss.
    Targets,
}

impl ReaderKind {
    fn label_slot(self) -> Option<usize> {
        match self {
            Self::Softmax => None,
            Self::Boxes(_) => Some(3),
            Self::Grid(grid) => Some(grid.heads),
            Self::Labels | Self::Targets => Some(1),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Labels {
    /// A label blob, identified by its name in the layer that first produces it. That name is the same in every phase and stage.
    Blob(String),
    /// The classes of the ground-truth boxes. Each stage of a detector samples them again.
    Regions,
}

pub fn find<'a>(analysis: &Analysis<'a>) -> Vec<Reader<'a>> {
    let is_inner = analysis.feeds_weights();
    let is_per_region = analysis.per_region();
    let has_regions = is_per_region.contains(&true)
        || analysis
            .detectors()
            .any(|(.., detector)| !matches!(detector, Detector::Grid(_)));
    let writer = |id, slot| analysis.feeder(id, slot).map(|(writer, _)| writer);
    let first_stages: FxHashSet<NodeId> = analysis
        .layers()
        .filter(|&(id, _)| box_settings(analysis, id).is_some())
        .filter_map(|(id, _)| writer(id, FIRST_STAGE_OFFSETS))
        .collect();
    let mut readers = Vec::new();
    for (id, layer) in analysis.layers() {
        let Some(kind) = kind_of(analysis, id, is_inner[id]) else {
            continue;
        };
        let score_slots = match kind {
            ReaderKind::Boxes(_) => 1..2,
            ReaderKind::Grid(grid) => 0..grid.heads,
            _ => 0..1,
        };
        let heads: Vec<_> = score_slots
            .filter_map(|slot| analysis.graph.node(id).bottoms.get(slot))
            .flat_map(|&scores| analysis.heads(scores))
            .filter_map(|head| Some((head, analysis.graph.node(head).layer?)))
            .collect();
        let classes = classes_of(analysis, id, layer, kind);
        let scores_anchors = |&(head, _): &(NodeId, &Layer)| {
            analysis.plans[head].family == Family::Convolution
                && analysis
                    .num_output(head)
                    .is_some_and(|outputs| outputs.value > AGNOSTIC_CLASSES)
        };
        let is_proposal = match kind {
            ReaderKind::Boxes(_) => {
                writer(id, 0).is_some_and(|offsets| first_stages.contains(&offsets))
            }
            ReaderKind::Grid(_) => false,
            _ if is_per_region[id] || classifies_images(analysis, id, &heads) => false,
            ReaderKind::Targets => has_regions,
            _ if has_regions => classes.is_none_or(|classes| classes == AGNOSTIC_CLASSES),
            _ => classes == Some(AGNOSTIC_CLASSES) && heads.iter().any(scores_anchors),
        };
        let with_outputs = |&(head, layer)| {
            (
                layer,
                analysis.num_output(head).map(|outputs| outputs.value),
            )
        };
        readers.push(Reader {
            id,
            layer,
            kind,
            classes,
            labels: labels_of(analysis, id, kind, is_per_region[id]),
            heads: heads.iter().map(with_outputs).collect(),
            is_per_region: is_per_region[id],
            is_proposal,
        });
    }
    readers
}

/// Returns true if InnerProduct layers produce the scores and the labels come directly from a data layer. This excludes
/// a detector's anchor labels, which are computed inside the net.
fn classifies_images(analysis: &Analysis, id: NodeId, heads: &[(NodeId, &Layer)]) -> bool {
    let is_source = |(source, _)| analysis.graph.node(source).bottoms.is_empty();
    heads
        .iter()
        .all(|&(head, _)| analysis.plans[head].family == Family::Dense)
        && analysis.label_origin(id, 1).is_some_and(is_source)
}

fn box_settings(analysis: &Analysis, id: NodeId) -> Option<&'static str> {
    match analysis.plans[id].operation {
        Operation::MultiBoxLoss => Some("multibox_loss_param"),
        Operation::DetectionOutput => Some("detection_output_param"),
        _ => None,
    }
}

fn kind_of(analysis: &Analysis, id: NodeId, is_inner: bool) -> Option<ReaderKind> {
    let plan = &analysis.plans[id];
    if let Some(settings) = box_settings(analysis, id) {
        return Some(ReaderKind::Boxes(settings));
    }
    if let Some(&Detector::Grid(grid)) = plan.facts.detector.as_deref() {
        return Some(ReaderKind::Grid(grid));
    }
    match plan.operation {
        Operation::Softmax => (!is_inner).then_some(ReaderKind::Softmax),
        Operation::SoftmaxLoss => Some(ReaderKind::Labels),
        Operation::SigmoidLoss => (!reconstructs(analysis, id)).then_some(ReaderKind::Targets),
        _ => plan.facts.classes.is_some().then_some(ReaderKind::Labels),
    }
}

/// Returns true if the loss compares the net's output with the net's own input, as in an autoencoder.
fn reconstructs(analysis: &Analysis, loss: NodeId) -> bool {
    let start = |slot| analysis.origin(loss, slot, |id| !analysis.splits_values(id));
    start(0).is_some() && start(0) == start(1)
}

fn classes_of(analysis: &Analysis, id: NodeId, layer: &Layer, kind: ReaderKind) -> Option<i64> {
    match kind {
        ReaderKind::Boxes(settings) => Some(layer.settings(settings).int("num_classes")?.value),
        ReaderKind::Grid(grid) => Some(grid.classes.value),
        _ => {
            let published = analysis.plans[id].facts.classes.as_deref();
            published
                .and_then(|classes| classes.count.get())
                .or_else(|| analysis.channels(*analysis.graph.node(id).bottoms.first()?))
        }
    }
}

fn labels_of(
    analysis: &Analysis,
    id: NodeId,
    kind: ReaderKind,
    is_per_region: bool,
) -> Option<Labels> {
    let slot = kind
        .label_slot()
        .filter(|_| !analysis.computes(id, Operation::DetectionOutput));
    let Some(slot) = slot else {
        return is_per_region.then_some(Labels::Regions);
    };
    let (source, top) = analysis.label_origin(id, slot)?;
    let plan = &analysis.plans[source];
    if is_per_region && (plan.family == Family::Detection || plan.facts.detector.is_some()) {
        return Some(Labels::Regions);
    }
    let name = &analysis.graph.node(source).layer?.tops.get(top)?.value;
    Some(Labels::Blob(name.to_string()))
}

//! Checks the prediction layers (heads) of a Faster R-CNN or YOLO against its numbers of classes and anchors. A mismatch often
//! causes a shape error in a later layer. The error found here names the cause, so it replaces that shape error.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use crate::analysis::roles::{Head, RegionHeads};
use crate::base::fault::{Certainty, Fault, FaultKind};
use crate::base::finding::{Finding, Severity};
use crate::base::shape::Dim;
use crate::base::wording::{counted, listed, quoted};
use crate::caffe::forks::Stability;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::facts::{Anchors, Detector, Grid};
use crate::caffe::layers::{LayerFault, Operation};
use crate::caffe::model::Layer;

/// The class count of class-agnostic box targets: object and background.
const SHARED_BOX_CLASSES: i64 = 2;

struct HeadMismatch {
    fault: Fault,
    /// The layers whose shape errors this mismatch causes.
    explains: Vec<NodeId>,
}

/// Returns the mismatches, and removes the shape errors that they cause from `faults`.
pub(super) fn find(analysis: &Analysis, faults: &mut Vec<(NodeId, LayerFault)>) -> Vec<Fault> {
    let mut mismatches = Vec::new();
    let mut reported_heads = FxHashSet::default();
    for (id, layer, detector) in analysis.detectors() {
        match detector {
            Detector::Grid(grid) => mismatches.extend(of_grid(analysis, id, layer, grid)),
            Detector::Anchors(anchors) => {
                mismatches.extend(of_anchors(
                    analysis,
                    id,
                    layer,
                    anchors,
                    &mut reported_heads,
                ));
            }
            Detector::Sampler(_) | Detector::Images { .. } => {}
        }
    }
    let regions = analysis.region_heads();
    mismatches.extend(regions.iter().filter_map(of_classes));
    if let [heads] = &regions[..]
        && of_classes(heads).is_none()
    {
        mismatches.extend(of_images(analysis, heads));
    }

    // We computed the shape of the box targets for the usual box format. If a net has its own format, that shape is
    // wrong, so remove the shape error that it caused.
    for heads in &regions {
        if let Some(boxes) = heads
            .boxes
            .filter(|&boxes| has_own_box_format(heads, boxes))
        {
            faults.retain(|(id, fault)| *id != boxes.reader || fault.kind != FaultKind::Shape);
        }
    }
    let mut causes = FxHashMap::default();
    for (index, mismatch) in mismatches.iter().enumerate() {
        causes.extend(mismatch.explains.iter().map(|&id| (id, index)));
    }
    faults.retain(|(id, fault)| {
        let Some(&index) = causes.get(id) else {
            return true;
        };
        // Users often edit Python layers. So the abort is certain only if the Caffe version is known, or the failing
        // layer is a Reshape.
        let layer = analysis.graph.node(*id).layer;
        let is_certain = layer.is_some_and(|layer| layer.is_sure_of(Stability::Varying))
            || analysis.computes(*id, Operation::Reshape);
        if fault.kind == FaultKind::Shape && fault.aborts() && is_certain {
            let cause = &mut mismatches[index].fault;
            cause.certainty = Certainty::Aborts;
            cause.finding = cause.finding.clone().severity(Severity::Error);
        }
        fault.kind != FaultKind::Shape
    });
    mismatches
        .into_iter()
        .map(|mismatch| mismatch.fault)
        .collect()
}

impl HeadMismatch {
    fn new(finding: Finding, kind: FaultKind, explains: Vec<NodeId>) -> Self {
        Self {
            fault: finding.of_kind(kind).with_certainty(Certainty::Depends),
            explains,
        }
    }
}

fn name(head: &Head) -> String {
    quoted(&head.layer.name.value)
}

fn of_classes(heads: &RegionHeads) -> Option<HeadMismatch> {
    let sampler = heads.sampler;
    let classes = sampler.classes.value;
    let shared_box = 4 * SHARED_BOX_CLASSES;
    let has_shared_box = heads
        .boxes
        .is_some_and(|head| head.channels == shared_box.into());
    // R-FCN sets `num_classes` to 2 to get class-agnostic boxes, however many classes it scores.
    let states_box_classes = classes == SHARED_BOX_CLASSES && has_shared_box;

    let mut wrong = Vec::new();
    if let Some(head) = heads.scores
        && head.channels.differs(classes)
        && !states_box_classes
    {
        wrong.push((head, classes, "class scores"));
    }
    if let Some(head) = heads.boxes
        && head.channels.differs(sampler.box_values)
        && !(sampler.may_share_boxes && has_shared_box)
        && !has_own_box_format(heads, head)
    {
        wrong.push((head, sampler.box_values, "box values"));
    }
    if wrong.is_empty() {
        return None;
    }
    let given = wrong
        .iter()
        .map(|(head, _, what)| format!("{} gives {} {what}", name(head), head.channels));
    let needed = wrong
        .iter()
        .map(|(head, count, _)| format!("{count} in {}", name(head)));
    let setting = sampler.setting;
    let predicate = format!("has {setting}: {classes}, but {}", listed(given, "and"));
    let mut finding = heads
        .layer
        .finding(sampler.classes.span, predicate)
        .help(format!(
            "Set num_output to {}, or correct {setting}, which includes the \
                 background class. Otherwise training aborts or learns the wrong \
                 classes.",
            listed(needed, "and")
        ));
    for (head, count, _) in &wrong {
        finding = finding.related(head.num_output, format!("must give {count}"));
    }
    let readers = wrong.iter().map(|(head, ..)| head.reader).collect();
    Some(HeadMismatch::new(
        finding,
        FaultKind::RegionClasses,
        readers,
    ))
}

/// Returns true if the box prediction layer has 2, 5 or 8 values for each class instead of 4. Modified Python code can
/// use these for a time span, a rotated box or a quadrilateral.
fn has_own_box_format(heads: &RegionHeads, boxes: Head) -> bool {
    let classes = Dim::from(heads.sampler.classes.value);
    // Require many classes. With few classes, an outdated class count could give the same number.
    heads.layer.block.has("python_param")
        && classes.is(|classes| classes > 8)
        && heads
            .scores
            .is_some_and(|scores| scores.channels == classes)
        && [2, 5, 8]
            .into_iter()
            .any(|each| boxes.channels == classes * each)
}

/// Reports a data layer whose class count differs from that of the region sampling layer and the prediction layers.
fn of_images(analysis: &Analysis, heads: &RegionHeads) -> Option<HeadMismatch> {
    let (layer, classes) =
        analysis
            .detectors()
            .find_map(|(_, layer, detector)| match detector {
                Detector::Images { classes } => Some((layer, classes?)),
                _ => None,
            })?;
    let scores = heads.scores?;
    if !scores.channels.differs(classes.value) {
        return None;
    }
    let predicate = format!(
        "has num_classes: {}, but {} gives {} class scores",
        classes.value,
        name(&scores),
        scores.channels
    );
    let finding = layer
        .finding(classes.span, predicate)
        .related(scores.num_output, "this layer uses another class count")
        .help(
            "Use the same class count everywhere, including the background. If the data has more classes than the \
             net, training reads past the end of the scores. If it does not, this number is only out of date.",
        );
    Some(HeadMismatch::new(
        finding,
        FaultKind::RegionClasses,
        Vec::new(),
    ))
}

/// Checks the region proposal heads against the number of anchors. The anchor target layer and the proposal layer read
/// the same heads, so `reported` prevents a duplicate finding.
fn of_anchors(
    analysis: &Analysis,
    id: NodeId,
    layer: &Layer,
    anchors: Anchors,
    reported: &mut FxHashSet<NodeId>,
) -> Option<HeadMismatch> {
    let scores = analysis.head_of(id, 0);
    let shifts = match anchors.shifts {
        Some(slot) => analysis.head_of(id, slot),
        None => analysis.head_regressed_to(id, 1),
    };
    // Each entry is (span of the wrong number, layer name, that number, channels needed for each anchor).
    let mut wrong = Vec::new();
    let mut explains = Vec::new();
    let mut is_new = false;
    for (head, each) in [(scores, 2), (shifts, 4)] {
        let Some(head) = head else { continue };
        let outputs = analysis.top_shape(head.id, 0).dim(1);
        if !anchors.fits(outputs, each) {
            wrong.push((head.num_output, name(&head), outputs, each));
            explains.push(head.reader);
            is_new |= reported.insert(head.id);
        }
    }
    if let Some((reshape_id, reshape)) = analysis.feeder(id, 0)
        && analysis.computes(reshape_id, Operation::Reshape)
    {
        let dims = reshape.settings("reshape_param").block("shape");
        if let Some(channels) = dims.ints("dim").nth(1)
            && channels.value > 0
            && !anchors.fits(channels.value.into(), 2)
        {
            let title = quoted(&reshape.name.value);
            wrong.push((channels.span, title, channels.value.into(), 2));
            explains.push(reshape_id);
            is_new |= reported.insert(reshape_id);
        }
    }
    if !is_new {
        return None;
    }
    let count = Dim::from(anchors.count);
    let given = wrong
        .iter()
        .map(|(_, name, channels, _)| format!("{name} has {channels}"));
    let needed = wrong
        .iter()
        .map(|(_, name, _, each)| format!("{name} {} channels", count * *each));
    let predicate = format!(
        "uses {} at each position, which does not match the number of output channels: {}",
        counted(anchors.count, "anchor"),
        listed(given, "and")
    );
    let mut finding = layer
        .finding(anchors.span, predicate)
        .help(format!(
            "Give {}, or change this layer's anchor scales. Otherwise the first \
                 forward pass fails, or pairs the scores with the wrong anchors.",
            listed(needed, "and")
        ))
        .note("Each anchor needs 2 channels for its scores and 4 for its box offsets.");
    // People often change the default anchors in their Python code. That is the likely cause if the score and box
    // layers imply the same anchor count, so report only a note.
    let stated = layer.settings("python_param").text_or_default("param_str");
    let outputs = |head: Option<Head>| analysis.top_shape(head?.id, 0).dim(1).get();
    let heads_agree =
        outputs(scores).is_some_and(|scores| scores.checked_mul(2) == outputs(shifts));
    if heads_agree
        && layer.block.has("python_param")
        && !stated.contains("scales")
        && !stated.contains("ratios")
    {
        finding = finding.severity(Severity::Note);
    }
    for (span, .., each) in wrong {
        finding = finding.related(span, format!("needs {}", count * each));
    }
    Some(HeadMismatch::new(finding, FaultKind::Anchors, explains))
}

fn of_grid(analysis: &Analysis, id: NodeId, layer: &Layer, grid: Grid) -> Option<HeadMismatch> {
    let wanted = grid.channels();
    let mut wrong = Vec::new();
    for slot in 0..grid.heads {
        // Check only 4-D bottoms, because axis 1 of a flattened blob is no longer the channel count.
        if let Some(head) = analysis.head_of(id, slot)
            && analysis.bottom_shape(id, slot).rank() == Some(4)
            && head.channels.differs(wanted)
        {
            wrong.push(head);
        }
    }
    let first = wrong.first()?;
    let Grid {
        anchors,
        other_values,
        setting,
        ..
    } = grid;
    let classes = grid.classes.value;
    let predicate = format!(
        "needs {wanted} channels, but {} has {}",
        name(first),
        first.channels
    );
    let mut finding = layer
        .finding(grid.classes.span, predicate)
        .help(format!(
            "Set num_output to {wanted} in {}, or correct {setting}. Otherwise Caffe \
             aborts, or reads the boxes from the wrong channels.",
            listed(wrong.iter().map(name), "and")
        ))
        .note(format!(
            "The layer needs {anchors} anchors × ({other_values} box values + {}) \
     channels. YOLO has no background class.",
            counted(classes, "class")
        ));
    for head in &wrong {
        finding = finding.related(head.num_output, format!("needs {wanted}"));
    }
    Some(HeadMismatch::new(finding, FaultKind::YoloHead, Vec::new()))
}

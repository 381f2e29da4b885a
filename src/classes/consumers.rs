//! Finds what takes the classes in each family of nets, and starts the trace there.

use rustc_hash::FxHashSet;

use super::draft::{Scale, settings_blocks, stated_count};
use super::trace::{Trace, channels};
use crate::analysis::Analysis;
use crate::graph::NodeId;
use crate::layers::facts::{Detector, Grid};
use crate::layers::{Family, Operation};
use crate::model::Layer;

const BOX_VALUES: i64 = 4;
/// A detector with one box for all classes counts the background and the object.
const AGNOSTIC_CLASSES: i64 = 2;
/// RefineDet's second stage reads the offsets of its first here.
const FIRST_STAGE_OFFSETS: usize = 5;

pub fn follow(trace: &mut Trace) -> Result<(), String> {
    let analysis = trace.analysis;
    let mut is_single_shot = follow_ssd(trace)?;
    for (id, layer, detector) in analysis.detectors() {
        if let Detector::Grid(grid) = detector {
            follow_grid(trace, id, layer, grid)?;
            is_single_shot = true;
        }
    }
    if is_single_shot {
        return Ok(());
    }
    let is_per_region = per_region(analysis);
    if is_per_region.contains(&true) || analysis.detectors().next().is_some() {
        return follow_regions(trace, &is_per_region);
    }
    follow_scores(trace, |_| true)
}

/// Whether the net is an SSD.
fn follow_ssd(trace: &mut Trace) -> Result<bool, String> {
    let analysis = trace.analysis;
    let mut readers = Vec::new();
    for (id, layer) in analysis.layers() {
        match analysis.plans[id].operation {
            Operation::MultiBoxLoss => readers.push((id, layer, "multibox_loss_param")),
            Operation::DetectionOutput => readers.push((id, layer, "detection_output_param")),
            _ => {}
        }
    }
    let writer = |id, slot| analysis.feeder(id, slot).map(|(writer, _)| writer);
    let first_stages: FxHashSet<NodeId> = readers
        .iter()
        .filter_map(|&(id, ..)| writer(id, FIRST_STAGE_OFFSETS))
        .collect();
    for &(id, layer, name) in &readers {
        let settings = layer.settings(name);
        let is_first_stage = writer(id, 0).is_some_and(|offsets| first_stages.contains(&offsets));
        if is_first_stage {
            continue;
        }
        let Some(classes) = settings.int("num_classes") else {
            return Err(trace
                .draft
                .refusal(layer, "has no num_classes that can be read"));
        };
        let scale = trace.scale(layer, classes.value)?;
        trace.draft.set(classes, scale.new);
        trace.consume(id, 1, scale)?;
        if !settings.flag_or_default("share_location") {
            trace.consume(id, 0, scale)?;
        }
    }
    Ok(!readers.is_empty())
}

fn follow_grid(trace: &mut Trace, id: NodeId, layer: &Layer, grid: Grid) -> Result<(), String> {
    let classes = trace.scale(layer, grid.classes.value)?;
    if let Some(stated) = stated_count(layer) {
        trace.draft.set(stated, classes.new);
    } else if classes.new != classes.old {
        let block = settings_blocks(layer).find(|block| block.head() == grid.classes.span);
        let Some(fix) =
            block.and_then(|block| block.insertion(grid.setting, &classes.new.to_string()))
        else {
            let predicate = format!("has no {}. Write it out first", grid.setting);
            return Err(trace.draft.refusal(layer, &predicate));
        };
        for edit in fix.edits {
            trace.draft.edits.insert(edit.span, edit.text);
        }
    }
    let scale = Scale {
        old: classes.old + grid.other_values,
        new: classes.new + grid.other_values,
        ..classes
    };
    for slot in 0..grid.heads {
        if trace
            .analysis
            .bottom_shape(id, slot)
            .dim(1)
            .differs(grid.channels())
        {
            let predicate = "has a class count that its bottom does not fit. Mend that first";
            return Err(trace.draft.refusal(layer, predicate));
        }
        trace.consume(id, slot, scale)?;
    }
    Ok(())
}

/// For each node, whether it works on pooled regions. What lies before those only proposes them.
fn per_region(analysis: &Analysis) -> Vec<bool> {
    let mut is_per_region = vec![false; analysis.plans.len()];
    for (id, layer) in analysis.layers() {
        let has_regions = layer.block.has("roi_pooling_param")
            || layer.block.has("psroi_pooling_param")
            || analysis
                .feeder(id, 1)
                .is_some_and(|(writer, _)| analysis.plans[writer].family == Family::Detection);
        let pools_regions = analysis.plans[id].family == Family::Pooling && has_regions;
        let mut writers = (0..layer.bottoms.len()).filter_map(|slot| analysis.feeder(id, slot));
        is_per_region[id] = pools_regions || writers.any(|(writer, _)| is_per_region[writer]);
    }
    is_per_region
}

fn follow_regions(trace: &mut Trace, is_per_region: &[bool]) -> Result<(), String> {
    let analysis = trace.analysis;
    trace.draft.only_proposes = !is_per_region.contains(&true);
    follow_scores(trace, |id| is_per_region[id])?;
    for (_, layer, detector) in analysis.detectors() {
        let stated = match detector {
            Detector::Images {
                classes: Some(classes),
            } => classes,
            Detector::Sampler(sampler) => sampler.classes,
            _ => continue,
        };
        // R-FCN tells its sampler of two classes, to get one box for all.
        if stated.value == AGNOSTIC_CLASSES && trace.draft.counts.last() > Some(&AGNOSTIC_CLASSES) {
            continue;
        }
        let scale = trace.scale(layer, stated.value)?;
        trace.draft.set(stated, scale.new);
    }
    let Some(&classes) = trace.draft.counts.first() else {
        return Ok(());
    };
    for (id, layer) in analysis.layers() {
        if !is_per_region[id] || trace.has_reached(id) {
            continue;
        }
        let graph = &analysis.graph;
        let is_output = graph
            .node(id)
            .tops
            .iter()
            .any(|&top| graph.versions[top].reader.is_none());
        if analysis.computes(id, Operation::BoxLoss) {
            if let Some((writer, _)) = analysis.feeder(id, 0) {
                follow_boxes(trace, writer, layer, classes)?;
            }
        } else if is_output && analysis.plans[id].family != Family::Loss {
            follow_boxes(trace, id, layer, classes)?;
        }
    }
    Ok(())
}

/// Resizes what a node writes, if that is a box for each class.
fn follow_boxes(trace: &mut Trace, id: NodeId, layer: &Layer, classes: i64) -> Result<(), String> {
    let scale = Scale {
        old: classes.saturating_mul(BOX_VALUES),
        new: trace.draft.count * BOX_VALUES,
        classes,
    };
    if channels(trace.analysis, id) != Some(scale.old) {
        return Ok(());
    }
    if classes == AGNOSTIC_CLASSES && trace.analysis.plans[id].family != Family::Dense {
        if scale.old == scale.new {
            return Ok(());
        }
        let predicate = "has two boxes for each region, which may be one for each class or one for \
                         all. With two classes, the net does not show which";
        return Err(trace.draft.refusal(layer, predicate));
    }
    trace.back(id, scale)
}

/// Losses and metrics on labels, and each softmax that no further layer learns from.
fn follow_scores(trace: &mut Trace, is_wanted: impl Fn(NodeId) -> bool) -> Result<(), String> {
    let analysis = trace.analysis;
    let is_inner = feeds_weights(analysis);
    for (id, layer) in analysis.layers() {
        let plan = &analysis.plans[id];
        let takes_classes = match plan.operation {
            Operation::Softmax => !is_inner[id],
            Operation::SoftmaxLoss => true,
            _ => plan.facts.classes.is_some(),
        };
        if !takes_classes || !is_wanted(id) {
            continue;
        }
        let published = plan
            .facts
            .classes
            .as_deref()
            .and_then(|classes| classes.count.get());
        let Some(classes) = published.or_else(|| channels(analysis, analysis.feeder(id, 0)?.0))
        else {
            return Err(trace
                .draft
                .refusal(layer, "reads scores whose number is not known"));
        };
        let scale = trace.scale(layer, classes)?;
        if plan.operation == Operation::Softmax {
            trace.back(id, scale)?;
        } else {
            trace.consume(id, 0, scale)?;
        }
    }
    Ok(())
}

/// For each node, whether a convolution or an inner product lies after it.
fn feeds_weights(analysis: &Analysis) -> Vec<bool> {
    let mut feeds = vec![false; analysis.plans.len()];
    for (id, layer) in analysis.layers().rev() {
        let family = analysis.plans[id].family;
        let passes_on = feeds[id] && family != Family::Detection;
        if !passes_on && !matches!(family, Family::Convolution | Family::Dense) {
            continue;
        }
        for (writer, _) in (0..layer.bottoms.len()).filter_map(|slot| analysis.feeder(id, slot)) {
            feeds[writer] = true;
        }
    }
    feeds
}

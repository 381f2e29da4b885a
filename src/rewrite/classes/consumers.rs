//! Finds the layers to resize for a new class count, starting from the chosen losses and output layers. Classifiers,
//! SSD, YOLO and Faster R-CNN each need different steps.

use super::draft::{Scale, stated_count};
use super::readers::{AGNOSTIC_CLASSES, Labels, Reader, ReaderKind};
use super::targets;
use super::trace::Trace;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::facts::{Detector, Grid};
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::Layer;

const BOX_VALUES: i64 = 4;

/// Resizes the layers that feed `readers`. `is_default` is true if the user gave no `--layer`.
pub fn follow(trace: &mut Trace, readers: &[&Reader], is_default: bool) -> Result<(), String> {
    // Handle detection layers first. They state the class count, which a Softmax before them may not show.
    for reader in readers {
        match reader.kind {
            ReaderKind::Boxes(settings) => follow_ssd(trace, reader, settings)?,
            ReaderKind::Grid(grid) => follow_grid(trace, reader.id, reader.layer, grid)?,
            _ => continue,
        }
        trace.box_classes = reader.classes;
    }
    for reader in readers {
        trace.tie(reader.layer, reader.classes);
        trace.draft.has_background |= reader.labels == Some(Labels::Regions);
        if !trace.has_reached(reader.id) {
            follow_scores(trace, reader)?;
        }
    }
    let region_reader = readers.iter().find(|reader| reader.is_per_region);
    let region_classes = region_reader.and_then(|reader| reader.classes);
    if region_classes.is_some() || is_default {
        follow_samplers(trace, region_classes)?;
    }
    region_classes.map_or(Ok(()), |classes| follow_regions(trace, classes))
}

fn follow_ssd(trace: &mut Trace, reader: &Reader, settings: &str) -> Result<(), String> {
    let settings = reader.layer.settings(settings);
    let Some(classes) = settings.int("num_classes") else {
        let predicate = "has no number in num_classes, so caffelint cannot compute the sizes of its heads. Write the \
            current class count there first";
        return Err(trace.draft.refusal(reader.layer, predicate));
    };
    let scale = trace.scale(reader.layer, classes.value)?;
    trace.draft.set(classes, scale.new);
    let background = settings.int("background_label_id");
    trace.draft.has_background |= background.is_none_or(|label| label.value >= 0);
    trace.consume(reader.id, 1, scale)?;
    if !settings.flag_or_default("share_location") {
        trace.consume(reader.id, 0, scale)?;
    }
    Ok(())
}

fn follow_grid(trace: &mut Trace, id: NodeId, layer: &Layer, grid: Grid) -> Result<(), String> {
    let classes = trace.scale(layer, grid.classes.value)?;
    if let Some(stated) = stated_count(layer) {
        trace.draft.set(stated, classes.new);
    } else if classes.new != classes.old {
        let block = layer
            .settings_blocks()
            .find(|block| block.head() == grid.classes.span);
        let Some(fix) =
            block.and_then(|block| block.insertion(grid.setting, &classes.new.to_string()))
        else {
            let predicate = format!(
                "has no {}. Add that field with the current class count first",
                grid.setting
            );
            return Err(trace.draft.refusal(layer, &predicate));
        };
        for edit in fix.into_edits() {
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
            let predicate =
                "has a class count that does not match the channels of its bottom. Fix that first";
            return Err(trace.draft.refusal(layer, predicate));
        }
        trace.consume(id, slot, scale)?;
    }
    Ok(())
}

fn follow_scores(trace: &mut Trace, reader: &Reader) -> Result<(), String> {
    let Reader { id, layer, .. } = *reader;
    let Some(classes) = reader.classes else {
        // Walk back with a dummy class count, so that the error names the layer that causes the problem, if there is one.
        let any = Scale {
            old: 1,
            new: 1,
            classes: 1,
        };
        trace.consume(id, 0, any)?;
        return Err(trace
            .draft
            .refusal(layer, "reads an unknown number of class scores"));
    };
    let scale = trace.scale(layer, classes)?;
    if matches!(reader.kind, ReaderKind::Softmax) {
        return trace.back(id, scale);
    }
    if matches!(reader.kind, ReaderKind::Targets) {
        targets::resize(trace, id, layer, scale)?;
    }
    trace.consume(id, 0, scale)
}

/// Sets the class count in a Faster R-CNN's data layer and region sampler.
fn follow_samplers(trace: &mut Trace, scored: Option<i64>) -> Result<(), String> {
    let analysis = trace.analysis;
    for (_, layer, detector) in analysis.detectors() {
        let stated = match detector {
            Detector::Images {
                classes: Some(classes),
            } => classes,
            Detector::Sampler(sampler) => sampler.classes,
            _ => continue,
        };
        if let Some(scored) = scored.filter(|scored| *scored != stated.value) {
            // R-FCN gives its sampler `num_classes: 2` to get class-agnostic boxes, so that number must stay.
            if stated.value == AGNOSTIC_CLASSES {
                continue;
            }
            let predicate = format!(
                "states {} classes, but the net scores {scored}. Make them agree first",
                stated.value
            );
            return Err(trace.draft.refusal(layer, &predicate));
        }
        let scale = trace.scale(layer, stated.value)?;
        trace.draft.set(stated, scale.new);
    }
    Ok(())
}

/// Resizes the layers that predict boxes for each region, such as `bbox_pred`.
fn follow_regions(trace: &mut Trace, classes: i64) -> Result<(), String> {
    let analysis = trace.analysis;
    let is_per_region = analysis.per_region();
    trace.box_classes = Some(classes);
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
        } else if is_output
            && analysis.plans[id].family != Family::Loss
            && !analysis.computes(id, Operation::Softmax)
        {
            follow_boxes(trace, id, layer, classes)?;
        }
    }
    Ok(())
}

/// Resizes a node's output if it holds one box for each class.
fn follow_boxes(trace: &mut Trace, id: NodeId, layer: &Layer, classes: i64) -> Result<(), String> {
    let scale = Scale {
        old: classes.saturating_mul(BOX_VALUES),
        new: trace.draft.count * BOX_VALUES,
        classes,
    };
    let top = trace.analysis.graph.node(id).tops.first();
    if top.and_then(|&top| trace.analysis.channels(top)) != Some(scale.old) {
        return Ok(());
    }
    if classes == AGNOSTIC_CLASSES && trace.analysis.plans[id].family != Family::Dense {
        if scale.old == scale.new {
            return Ok(());
        }
        let predicate = "predicts two boxes for each region in a net with two classes. caffelint cannot tell whether \
            it predicts one box for each class or is class-agnostic, so change this net by hand";
        return Err(trace.draft.refusal(layer, predicate));
    }
    trace.back(id, scale)
}

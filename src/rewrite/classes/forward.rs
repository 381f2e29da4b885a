//! Updates the other layers that read a resized blob.

use super::draft::{Scale, stated_count};
use super::targets;
use super::trace::Trace;
use crate::base::wording::counted;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::Layer;

/// The settings blocks whose `top_k` must not exceed the class count.
const RANKING_SETTINGS: [&str; 3] = ["accuracy_param", "eltwise_accuracy_param", "argmax_param"];

pub fn adapt_readers(trace: &mut Trace) -> Result<(), String> {
    let analysis = trace.analysis;
    for (id, layer) in analysis.layers() {
        let mut read = analysis.read_bottoms(id).iter();
        let resized = read.find_map(|&bottom| trace.scales[analysis.graph.writer(bottom)?]);
        if let Some(scale) = resized {
            lower_top_k(trace, id, layer, scale);
        }
        if trace.has_reached(id) {
            continue;
        }
        let shared = layer.params.iter().find_map(|spec| {
            trace
                .shared_weights
                .get(&*spec.shared_name.as_ref()?.value)
                .copied()
        });
        if analysis.computes(id, Operation::DetectionEvaluate) {
            adapt_evaluation(trace, layer);
        } else if let Some(scale) = shared {
            trace.back(id, scale)?;
        } else if let Some(scale) = resized {
            trace
                .draft
                .tied_layers
                .insert(layer.block.span(), scale.classes);
            adapt(trace, id, layer, scale)?;
        }
    }
    Ok(())
}

/// Caffe aborts on a `top_k` above the number of classes.
fn lower_top_k(trace: &mut Trace, id: NodeId, layer: &Layer, scale: Scale) {
    let count = trace.draft.count;
    let mut given = RANKING_SETTINGS
        .iter()
        .filter_map(|name| layer.settings(name).int("top_k"));
    // Leave a `top_k` above the old class count unchanged: it must be ranking all values of a feature map, not classes.
    let Some(top_k) = given.find(|top_k| top_k.value > count && top_k.value <= scale.classes)
    else {
        return;
    };
    trace.draft.set(top_k, count);
    let mut predicate = format!(
        "has its top_k lowered from {} to {count}, because Caffe allows no larger value for {}",
        top_k.value,
        counted(count, "class")
    );
    if trace.analysis.plans[id].family == Family::Loss {
        predicate +=
            ". The layer now always reports an accuracy of 1, so you may want to remove it";
    }
    trace.draft.remark(layer, top_k.span, &predicate);
}

/// Updates the class count of a DetectionEvaluate. That count includes the background, but YOLO's own counts do not.
fn adapt_evaluation(trace: &mut Trace, layer: &Layer) {
    if let Some(stated) = stated_count(layer)
        && let Some(old) = trace.box_classes
    {
        let background = i64::from(trace.is_detector && stated.value == old + 1);
        trace.draft.set(stated, trace.draft.count + background);
        trace.draft.tied_layers.insert(layer.block.span(), old);
    }
}

fn adapt(trace: &mut Trace, id: NodeId, layer: &Layer, scale: Scale) -> Result<(), String> {
    let analysis = trace.analysis;
    let plan = &analysis.plans[id];
    if analysis.num_output(id).is_some() {
        if analysis.reads_scores(id) {
            return trace.resize(id, layer, scale).map(drop);
        }
        return trace.note_weights(id, layer, scale);
    }
    if plan.operation == Operation::Eltwise {
        return trace.back(id, scale);
    }
    if analysis.passes_channels(id) {
        return trace.resize(id, layer, scale).map(drop);
    }
    if let Some(stated) = stated_count(layer)
        && stated.value == scale.classes
    {
        trace.draft.set(stated, trace.draft.count);
        return Ok(());
    }
    if scale.old == scale.new || plan.operation == Operation::ArgMax {
        return Ok(());
    }
    let is_fed_scores = analysis
        .feeder(id, 0)
        .is_some_and(|(writer, _)| trace.scales[writer].is_some());
    if plan.operation == Operation::EuclideanLoss && is_fed_scores {
        return targets::resize(trace, id, layer, scale);
    }
    let is_indifferent = if plan.is_known && matches!(plan.family, Family::Loss | Family::Detection)
    {
        plan.weights.is_empty()
    } else {
        // A final layer without weights is a metric, a loss or a file writer. `leftovers` reports any of its settings
        // that may be the class count.
        analysis.graph.layer_readers(id).next().is_none()
            && layer.params.is_empty()
            && plan.family != Family::Plumbing
    };
    if is_indifferent {
        return Ok(());
    }
    let predicate = "reads a resized blob, and caffelint does not know how this layer depends on the class count";
    Err(trace.draft.refusal(layer, predicate))
}

//! Questions about the way that scores and labels take through a graph.

use rustc_hash::FxHashSet;

use super::draft::settings_blocks;
use crate::analysis::shapes::Analysis;
use crate::base::source::Spanned;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::{Block, Layer};

/// Whether it is a convolution or an inner product, which sets its own number of outputs.
pub fn sets_channels(analysis: &Analysis, id: NodeId) -> bool {
    matches!(
        analysis.plans[id].family,
        Family::Convolution | Family::Dense
    )
}

/// The block in which a layer has its `num_output`.
pub fn sizing_block<'a>(layer: &Layer<'a>) -> Option<Block<'a>> {
    settings_blocks(layer).find(|block| block.has("num_output"))
}

pub fn num_output(analysis: &Analysis, id: NodeId) -> Option<Spanned<i64>> {
    let layer = analysis
        .graph
        .node(id)
        .layer
        .filter(|_| sets_channels(analysis, id))?;
    let usual = match analysis.plans[id].family {
        Family::Convolution => "convolution_param",
        _ => "inner_product_param",
    };
    let in_own_block = || sizing_block(layer)?.int("num_output");
    layer
        .settings(usual)
        .int("num_output")
        .or_else(in_own_block)
}

/// Whether what it writes grows with the channels that it reads.
pub fn passes_channels(analysis: &Analysis, id: NodeId, layer: &Layer) -> bool {
    let plan = &analysis.plans[id];
    let is_passing = match plan.family {
        Family::Pooling | Family::Activation | Family::Normalization => true,
        // With several tops it is a Slice or a Filter.
        Family::Plumbing => match plan.operation {
            Operation::Split => true,
            Operation::ArgMax => false,
            _ => layer.tops.len() < 2,
        },
        _ => false,
    };
    is_passing && plan.is_known
}

/// How many of a passing layer's bottoms, from the first on, make up its top.
pub fn merged_bottoms(analysis: &Analysis, id: NodeId, layer: &Layer) -> usize {
    match analysis.plans[id].operation {
        Operation::Concat | Operation::Eltwise => layer.bottoms.len(),
        _ => 1,
    }
}

/// Whether each output is made from the input channel of its own number.
pub fn is_depthwise(layer: &Layer, outputs: i64) -> bool {
    let groups = layer.settings("convolution_param").int("group");
    outputs > 1 && groups.is_some_and(|groups| groups.value == outputs)
}

/// Whether a convolution only reworks scores, so that the layer before it makes scores too.
pub fn reads_scores(analysis: &Analysis, id: NodeId, layer: &Layer) -> bool {
    num_output(analysis, id).is_some_and(|outputs| {
        is_depthwise(layer, outputs.value) || enlarges_scores(analysis, id, layer, outputs.value)
    })
}

/// Whether it is a deconvolution of what are scores already, and not of features that happen to be as many. Features
/// come through an activation, and a deconvolution that does not learn cannot make scores of them.
fn enlarges_scores(analysis: &Analysis, id: NodeId, layer: &Layer, outputs: i64) -> bool {
    let Some(writer) = analysis.feeder(id, 0) else {
        return false;
    };
    if !analysis.computes(id, Operation::Deconvolution)
        || channels(analysis, writer.0) != Some(outputs)
    {
        return false;
    }
    let learns = layer.lr_mult(0) != 0.0;
    let mut seen = FxHashSet::default();
    let mut pending = vec![writer];
    while let Some((id, layer)) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        if sets_channels(analysis, id) {
            // Narrower layers that add up to the count are features.
            if num_output(analysis, id).is_some_and(|own| own.value < outputs) {
                return false;
            }
            continue;
        }
        let plan = &analysis.plans[id];
        let is_activation = plan.family == Family::Activation
            && !matches!(plan.operation, Operation::Dropout | Operation::Softmax);
        if layer.bottoms.is_empty() || is_activation && learns {
            return false;
        }
        let slots = 0..merged_bottoms(analysis, id, layer);
        pending.extend(slots.filter_map(|slot| analysis.feeder(id, slot)));
    }
    true
}

/// The convolutions and inner products whose outputs are the scores in a bottom, the nearest first.
pub fn heads_of<'a>(
    analysis: &Analysis<'a>,
    reader: NodeId,
    slot: usize,
) -> Vec<(NodeId, &'a Layer<'a>)> {
    let mut heads = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending = Vec::from_iter(analysis.feeder(reader, slot));
    while let Some((id, layer)) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        if sets_channels(analysis, id) {
            heads.push((id, layer));
            if !reads_scores(analysis, id, layer) {
                continue;
            }
        }
        let slots = (0..merged_bottoms(analysis, id, layer)).rev();
        pending.extend(slots.filter_map(|slot| analysis.feeder(id, slot)));
    }
    heads
}

/// The node and the top at which a bottom starts, before the layers that `is_passed` accepts.
pub fn origin(
    analysis: &Analysis,
    mut id: NodeId,
    mut slot: usize,
    is_passed: impl Fn(NodeId, &Layer) -> bool,
) -> Option<(NodeId, usize)> {
    let graph = &analysis.graph;
    loop {
        let (writer, layer) = analysis.feeder(id, slot)?;
        if layer.bottoms.is_empty() || !is_passed(writer, layer) {
            let version = graph.unsplit(*graph.node(id).bottoms.get(slot)?);
            let top = graph
                .node(writer)
                .tops
                .iter()
                .position(|&top| top == version)?;
            return Some((writer, top));
        }
        (id, slot) = (writer, 0);
    }
}

/// The same for labels, which may be reshaped, cropped or shrunk and stay the same labels.
pub fn label_origin(analysis: &Analysis, id: NodeId, slot: usize) -> Option<(NodeId, usize)> {
    origin(analysis, id, slot, |id, layer| {
        matches!(
            analysis.plans[id].family,
            Family::Plumbing | Family::Pooling
        ) && passes_channels(analysis, id, layer)
            && merged_bottoms(analysis, id, layer) == 1
    })
}

/// For each node, whether a later convolution or inner product takes what it writes for features.
pub fn feeds_weights(analysis: &Analysis) -> Vec<bool> {
    let mut feeds = vec![false; analysis.plans.len()];
    for (id, layer) in analysis.layers().rev() {
        let plan = &analysis.plans[id];
        let passes_on = feeds[id] && plan.family != Family::Detection;
        let takes_features = sets_channels(analysis, id) && !reads_scores(analysis, id, layer);
        if !passes_on && !takes_features {
            continue;
        }
        let read = plan.flow.shape_only_from.unwrap_or(layer.bottoms.len());
        for (writer, _) in (0..read).filter_map(|slot| analysis.feeder(id, slot)) {
            feeds[writer] = true;
        }
    }
    feeds
}

/// The convolutions and inner products that feed no others, with their `num_output`.
pub fn last_heads<'a>(analysis: &Analysis<'a>) -> Vec<(NodeId, &'a Layer<'a>, i64)> {
    let is_inner = feeds_weights(analysis);
    let last = analysis.layers().filter(|&(id, _)| !is_inner[id]);
    last.filter_map(|(id, layer)| Some((id, layer, num_output(analysis, id)?.value)))
        .collect()
}

/// For each node, whether it works on pooled regions. What lies before those only proposes them.
pub fn per_region(analysis: &Analysis) -> Vec<bool> {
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

/// The channels that a node writes, which the layers before it show even where the input's shape is open.
pub fn channels(analysis: &Analysis, mut id: NodeId) -> Option<i64> {
    loop {
        if let Some(known) = analysis.top_shape(id, 0).dim(1).get() {
            return Some(known);
        }
        if sets_channels(analysis, id) {
            return num_output(analysis, id).map(|outputs| outputs.value);
        }
        let plan = &analysis.plans[id];
        if !plan.is_known || matches!(plan.operation, Operation::Concat | Operation::Reshape) {
            return None;
        }
        id = analysis.feeder(id, 0)?.0;
    }
}

/// Whether no layer reads any of its tops.
pub fn is_output(analysis: &Analysis, id: NodeId) -> bool {
    let graph = &analysis.graph;
    graph
        .node(id)
        .tops
        .iter()
        .all(|&top| graph.versions[top].reader.is_none())
}

//! The interactive graph's data for each layer that is active in one phase and set of stages, in file order.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::memory::Share;
use crate::analysis::shapes::Analysis;
use crate::base::source::Span;
use crate::base::wording::clipped;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::Family;
use crate::caffe::model::{Format, Layer};
use crate::report::graph::caption;
use crate::report::{spelled_out, summary};

const LONGEST_SETTINGS: usize = 8000;

/// Returns each layer's index in the list. The Split layers that Caffe inserts are not counted.
pub fn numbers(net: &Analysis) -> FxHashMap<NodeId, usize> {
    net.layers().map(|(id, _)| id).zip(0..).collect()
}

pub fn entries(net: &Analysis, shares: &[Share]) -> Value {
    let numbers = numbers(net);
    let source = &net.net.block.document.source;
    let entry = |(number, (id, layer)): (usize, (NodeId, &Layer))| {
        let plan = &net.plans[id];
        let node = net.graph.node(id);
        let share = shares.get(number).copied().unwrap_or_default();
        let weight_shapes = plan.weights.iter().map(|weight| weight.shape.to_string());
        let mut entry = json!({
            "name": spelled_out(&layer.name.value),
            "type": spelled_out(&layer.kind.value),
            "caption": caption::description(net, id, layer).join(", "),
            "family": family(plan.family),
            "line": source.position(layer.name.span.start()).line,
            "from": source.utf16_offset(layer.span().start()),
            "settings": settings(layer),
            "isInPlace": node.bottoms.len() == 1 && node.tops.len() == 1 && net.graph.is_in_place(id, 0),
            "isStrided": plan.facts.windows.iter().any(|window| window.stride > 1),
            "weights": summary::own_weights(net, id),
            "weightShapes": Vec::from_iter(weight_shapes),
            "multiplyAdds": summary::macs(net, id),
            "bufferBytes": share.buffers,
            "cudnnBytes": share.cudnn,
            "isMemoryWhole": share.is_whole,
        });
        let blob = |&version: &VersionId| {
            json!({
                "name": spelled_out(net.graph.versions[version].name),
                "shape": net.shapes[version].to_string(),
            })
        };
        let bottom = |&version: &VersionId| {
            let mut bottom = blob(&version);
            let writer = net.graph.writer(version);
            let written = net.graph.unsplit(version);
            let slot = writer.and_then(|id| net.graph.node(id).tops.binary_search(&written).ok());
            bottom["writer"] = json!(writer.and_then(|id| numbers.get(&id)));
            bottom["slot"] = json!(slot);
            bottom
        };
        entry["bottoms"] = node.bottoms.iter().map(bottom).collect();
        entry["tops"] = node.tops.iter().map(blob).collect();
        entry
    };
    net.layers().enumerate().map(entry).collect()
}

fn family(family: Family) -> &'static str {
    match family {
        Family::Data => "data",
        Family::Convolution => "convolution",
        Family::Dense => "dense",
        Family::Pooling => "pooling",
        Family::Activation => "activation",
        Family::Normalization => "normalization",
        Family::Plumbing => "plumbing",
        Family::Detection => "detection",
        Family::Loss => "loss",
        Family::Other => "other",
    }
}

/// Returns the layer's text from the file. It is empty for a net-level `input`, which has no block.
fn settings(layer: &Layer) -> String {
    if layer.format == Format::NetInput {
        return String::new();
    }
    let text = layer.block.document.source.text(layer.block.span());
    shown(&clipped(&text, LONGEST_SETTINGS))
}

/// Converts a span of the file to a range in the layer's text, in UTF-16 units.
pub fn range_in_settings(layer: &Layer, span: Span) -> Option<[usize; 2]> {
    let whole = layer.block.span();
    let offset = |at: usize| {
        let is_shown = whole.touches(at) && at - whole.start() <= LONGEST_SETTINGS;
        (is_shown && layer.format != Format::NetInput).then(|| {
            let source = &layer.block.document.source;
            let before = source.text(Span::new(whole.start(), at));
            shown(&before).encode_utf16().count()
        })
    };
    Some([offset(span.start())?, offset(span.end())?])
}

fn shown(text: &str) -> String {
    let text = text.replace('\t', "  ").replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).map(spelled_out);
    Vec::from_iter(lines).join("\n")
}

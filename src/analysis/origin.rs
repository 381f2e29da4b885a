//! Follows a size upstream to the layer that decided it.

use super::Analysis;
use crate::fault::Fault;
use crate::graph::{NodeId, VersionId};
use crate::layers::LayerFault;
use crate::wording::quoted;

/// Keeps a fault in every layer of a long chain from costing quadratic time.
const MOST_STEPS: usize = 64;

pub(super) fn trace(analysis: &Analysis, id: NodeId, fault: LayerFault) -> Fault {
    let (node, mut finding) = (analysis.graph.node(id), fault.finding);
    for (slot, axis) in fault.involves {
        let bottom = node.bottoms[slot];
        let (version, shape) = (decided_by(analysis, bottom, axis), &analysis.shapes[bottom]);
        match node.layer.map(|layer| layer.bottoms[slot].span) {
            Some(span) if span == finding.span => finding.label = shape.to_string(),
            Some(span) => finding = finding.related(span, shape.to_string()),
            None => {}
        }
        let made = &analysis.graph.versions[version];
        if let Some(layer) = made.producer.and_then(|id| analysis.graph.node(id).layer) {
            let text = format!(
                "{} makes {} {}",
                layer.title(),
                quoted(made.name),
                analysis.shapes[version]
            );
            if finding.related.iter().all(|label| label.span != made.span) {
                finding = finding.related(made.span, text);
            }
        }
    }
    finding.of_kind(fault.kind)
}

/// The earliest version upstream from which this axis, or the whole shape, comes through unchanged.
fn decided_by(analysis: &Analysis, start: VersionId, axis: Option<usize>) -> VersionId {
    let (graph, wanted) = (&analysis.graph, &analysis.shapes[start]);
    let mut version = graph.unsplit(start);
    for _ in 0..MOST_STEPS {
        let Some((id, &earlier)) = graph.versions[version]
            .producer
            .and_then(|id| Some((id, graph.node(id).bottoms.first()?)))
        else {
            break;
        };
        let shape = &analysis.shapes[earlier];
        // A layer with a matrix sets its channels itself, even if they equal its input's.
        let sets_it = axis.is_none_or(|axis| axis == 1) && analysis.plans[id].macs.is_some();
        if sets_it || axis.map_or(shape != wanted, |axis| shape.dim(axis) != wanted.dim(axis)) {
            break;
        }
        version = graph.unsplit(earlier);
    }
    version
}

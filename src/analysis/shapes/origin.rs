//! Follows a size upstream to the layer that decided it.

use super::Analysis;
use crate::base::fault::Fault;
use crate::base::wording::quoted;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::LayerFault;

/// Keeps a fault in every layer of a long chain from costing quadratic time.
const MOST_STEPS: usize = 64;

/// Adds labels for the shapes that the fault involves, and for where each was decided.
pub(super) fn trace(
    analysis: &Analysis,
    id: NodeId,
    LayerFault {
        fault, involves, ..
    }: LayerFault,
) -> Fault {
    let node = analysis.graph.node(id);
    let mut finding = fault.finding;
    for (slot, axis) in involves {
        let bottom = node.bottoms[slot];
        let shape = analysis.shapes[bottom].to_string();
        match node.layer.map(|layer| layer.bottoms[slot].span) {
            Some(span) if span == finding.span => finding.label = shape,
            Some(span) => finding = finding.related(span, shape),
            None => {}
        }
        let version = decided_by(analysis, bottom, axis);
        let made = &analysis.graph.versions[version];
        let maker = analysis
            .graph
            .writer(version)
            .and_then(|id| analysis.graph.node(id).layer);
        if let Some(layer) = maker
            && finding.related.iter().all(|label| label.span != made.span)
        {
            let text = format!(
                "{} makes {} {}",
                layer.title(),
                quoted(made.name),
                analysis.shapes[version]
            );
            finding = finding.related(made.span, text);
        }
    }
    Fault { finding, ..fault }
}

/// The earliest version upstream from which this axis, or the whole shape, comes through unchanged.
fn decided_by(analysis: &Analysis, start: VersionId, axis: Option<usize>) -> VersionId {
    let graph = &analysis.graph;
    let wanted = &analysis.shapes[start];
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

//! Follows a size upstream to the layer that decided it.

use super::Analysis;

use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::fault::{BottomAxis, LayerFault};

/// Keeps a fault in every layer of a long chain from costing quadratic time.
const MOST_STEPS: usize = 64;

/// Where a bottom got the size that a fault is about.
pub(super) struct Origin {
    pub slot: usize,
    pub version: VersionId,
}

pub(super) fn trace(analysis: &Analysis, id: NodeId, fault: &LayerFault) -> Vec<Origin> {
    let bottoms = &analysis.graph.node(id).bottoms;
    let origin = |&(slot, axis): &BottomAxis| Origin {
        slot,
        version: decided_by(analysis, bottoms[slot], axis),
    };
    fault.involves.iter().map(origin).collect()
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

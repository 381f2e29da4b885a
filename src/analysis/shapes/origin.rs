//! Traces a blob's size back to the layer that set it.

use rustc_hash::FxHashMap;

use super::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::fault::{BottomAxis, LayerFault};

/// The blob from which a bottom got the mismatched size.
pub(super) struct Origin {
    pub slot: usize,
    pub version: VersionId,
}

/// Caches which blob decided each blob's size, for each axis (`None` is the whole shape). This avoids walking the net
/// again for every error.
#[derive(Default)]
pub(super) struct Tracer(FxHashMap<Option<usize>, Vec<VersionId>>);

impl Tracer {
    pub fn trace(&mut self, analysis: &Analysis, id: NodeId, fault: &LayerFault) -> Vec<Origin> {
        let origin = |&(slot, axis): &BottomAxis| {
            let walk = || analysis.origins(|id, top| keeps_size(analysis, id, top, axis));
            let version =
                self.0.entry(axis).or_insert_with(walk)[analysis.graph.node(id).bottoms[slot]];
            Origin { slot, version }
        };
        fault.involves.iter().map(origin).collect()
    }
}

fn keeps_size(analysis: &Analysis, id: NodeId, top: usize, axis: Option<usize>) -> bool {
    let node = analysis.graph.node(id);
    let [before, after] =
        [node.bottoms[0], node.tops[top]].map(|version| &analysis.shapes[version]);
    // A convolution or inner product sets its own channel count, even if that equals its input's.
    let sets_it = axis.is_none_or(|axis| axis == 1) && analysis.plans[id].macs.is_some();
    !sets_it && axis.map_or(before == after, |axis| before.dim(axis) == after.dim(axis))
}

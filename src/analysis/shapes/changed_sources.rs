//! Marks errors as uncertain if they depend on a layer whose C++ code is modified in the user's Caffe source tree.

use std::path::Path;

use super::Analysis;
use crate::base::fault::FaultKind;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::LayerFault;
use crate::caffe::layers::fault::{BottomAxis, Caveat, Problem, Stage};

const CHANNELS: usize = 1;

/// The modified Caffe source files that a blob's shape depends on.
#[derive(Clone, Copy, Default)]
struct Upstream<'a> {
    of_channels: Option<&'a Path>,
    of_any_axis: Option<&'a Path>,
}

pub(super) fn soften(analysis: &Analysis, faults: &mut [(NodeId, LayerFault)]) {
    let changes = analysis.fork().changes();
    if faults.is_empty() || changes.set_ups.is_empty() && changes.blob.is_none() {
        return;
    }
    let upstream = trace(analysis);
    for (id, fault) in faults {
        let node = analysis.graph.node(*id);
        let of_blob = changes.blob.as_deref();
        let of_bottom = |&(slot, axis): &BottomAxis| {
            let sources = upstream[*node.bottoms.get(slot)?];
            match axis {
                Some(CHANNELS) => sources.of_channels,
                _ => sources.of_any_axis,
            }
        };
        let is_huge = fault.kind == FaultKind::HugeBlob;
        let source = (of_blob.filter(|_| is_huge))
            .or_else(|| node.layer?.changed_source().filter(|_| is_of_set_up(fault)))
            .or_else(|| fault.involves.iter().find_map(of_bottom))
            .or_else(|| of_bottom(&(0, None)).filter(|_| is_huge));
        if let Some(source) = source {
            fault.soften(Caveat::ChangedSource(source.to_owned()));
        }
    }
}

/// Returns true if the error comes from a check in the layer's own .cpp file. Checks in the net loader, the fillers,
/// the layer factory and the layer's header (bottom and top counts) do not count.
fn is_of_set_up(fault: &LayerFault) -> bool {
    let is_elsewhere = matches!(
        fault.problem,
        Problem::Refused {
            stage: Stage::Loading | Stage::Filling | Stage::Build(_),
            ..
        }
    );
    !is_elsewhere && fault.kind != FaultKind::BlobCount
}

/// Returns, for each blob, the modified Caffe source files that its shape depends on.
fn trace<'a>(analysis: &Analysis<'a>) -> Vec<Upstream<'a>> {
    let mut upstream = vec![Upstream::default(); analysis.graph.versions.len()];
    for id in analysis.graph.node_ids() {
        let node = analysis.graph.node(id);
        let own = node.layer.and_then(|layer| {
            // A layer with modified C++ code does not affect shapes if that code clearly copies the bottom's shape to the top.
            let source = layer.fork().source_layer(&layer.kind.value);
            let keeps_shape = source.is_some_and(|source| source.copies_bottom == Some(0));
            layer.changed_source().filter(|_| !keeps_shape)
        });
        let bottoms = || node.bottoms.iter().map(|&bottom| upstream[bottom]);
        // A convolution or inner product sets its own channel count.
        let passes_channels = analysis.plans[id].macs.is_none();
        let channels = bottoms().find_map(|bottom| bottom.of_channels);
        let of_tops = Upstream {
            of_channels: own.or(channels.filter(|_| passes_channels)),
            of_any_axis: own.or(bottoms().find_map(|bottom| bottom.of_any_axis)),
        };
        for &top in &node.tops {
            upstream[top] = of_tops;
        }
    }
    upstream
}

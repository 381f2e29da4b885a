//! Resizes the declared target blob of a loss that needs one target for each score.

use super::draft::Scale;
use super::trace::Trace;
use crate::base::source::Spanned;
use crate::base::wording::{counted, quoted};
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Operation;
use crate::caffe::model::{Format, Layer};

/// The number of `input_dim` values for each input.
const LEGACY_AXES: usize = 4;

pub fn resize(trace: &mut Trace, loss: NodeId, layer: &Layer, scale: Scale) -> Result<(), String> {
    let analysis = trace.analysis;
    let Some((origin, top)) = analysis
        .label_origin(loss, 1)
        .filter(|_| scale.old != scale.new)
    else {
        return Ok(());
    };
    let graph = &analysis.graph;
    let path = analysis.path_back(graph.node(loss).bottoms[1], |id| analysis.passes_labels(id));
    for id in path.filter_map(|version| graph.versions[version].producer) {
        if let Some(passing) = graph.node(id).layer
            && analysis.computes(id, Operation::Reshape)
        {
            trace.resize_reshape(passing, scale)?;
        }
    }
    let Some(source) = graph.node(origin).layer else {
        return Ok(());
    };
    // The targets are already resized, for example because they are a teacher net's scores.
    if trace.scales[origin].is_some() {
        return Ok(());
    }
    let dims = declared_dims(source, top);
    if let Some(&dim) = dims.iter().skip(1).find(|dim| dim.value == scale.old) {
        trace.draft.set(dim, scale.new);
    }
    if let Some(bottom) = layer.bottoms.get(1) {
        let predicate = format!(
            "needs one target for each class, so the data in {} must now have {} instead of {}",
            quoted(&bottom.value),
            counted(scale.new, "value"),
            scale.old
        );
        trace.draft.remark(layer, bottom.span, &predicate);
    }
    Ok(())
}

/// Returns the dims that an Input or DummyData layer declares for this top. It is empty if several tops share one
/// shape.
fn declared_dims(source: &Layer, top: usize) -> Vec<Spanned<i64>> {
    let shapes: Vec<_> = if source.format == Format::NetInput {
        if source.block.has("input_dim") {
            let dims = source.block.ints("input_dim");
            return dims.skip(top * LEGACY_AXES).take(LEGACY_AXES).collect();
        }
        source.block.blocks("input_shape").collect()
    } else {
        let settings = ["input_param", "dummy_data_param"].map(|name| source.settings(name));
        settings
            .iter()
            .flat_map(|block| block.blocks("shape"))
            .collect()
    };
    let own = shapes
        .get(top)
        .filter(|_| shapes.len() == source.tops.len());
    own.map_or(Vec::new(), |shape| shape.ints("dim").collect())
}

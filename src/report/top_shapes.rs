//! The shapes that an editor shows beside the tops.

use std::collections::BTreeMap;

use crate::base::shape::Shape;
use crate::base::source::Span;
use crate::caffe::model::Document;
use crate::project::Model;

/// Returns the span and a shape label for each top in `file` with a known shape. If the shape differs between phases or
/// stages, the label lists each shape.
pub fn top_shapes(model: &Model, file: &Document) -> Vec<(Span, String)> {
    let mut shapes = BTreeMap::<Span, Vec<&Shape>>::new();
    for analysis in &model.analyses {
        if analysis.net.block.document.id != file.id {
            continue;
        }
        for (id, layer) in analysis.layers() {
            for (top, &version) in layer.tops.iter().zip(&analysis.graph.node(id).tops) {
                let shape = &analysis.shapes[version];
                if *shape != Shape::unknown() {
                    let known = shapes.entry(top.span).or_default();
                    if !known.contains(&shape) {
                        known.push(shape);
                    }
                }
            }
        }
    }
    let label =
        |shapes: Vec<&Shape>| Vec::from_iter(shapes.iter().map(ToString::to_string)).join(" | ");
    let labelled = shapes
        .into_iter()
        .map(|(span, shapes)| (span, label(shapes)));
    labelled.filter(|(_, label)| !label.is_empty()).collect()
}

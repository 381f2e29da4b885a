//! Builds the shapes, graph and memory estimate that the web page shows for the open file. It reuses the analyses that
//! were computed for the lint rules.

use std::path::Path;

use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::Value;

use super::memory::Memory;
use crate::caffe::model::{Document, Layer};
use crate::lint::FileReport;
use crate::project::Model;
use crate::report;

#[derive(Default, Serialize)]
pub struct Views {
    shapes: Vec<TopShape>,
    layers: Vec<LayerPlace>,
    memory: Option<Memory>,
    picture: Option<Value>,
}

#[derive(Serialize)]
struct TopShape {
    at: usize,
    label: String,
}

#[derive(Serialize)]
struct LayerPlace {
    name: String,
    /// The line number of the layer's name. The graph view uses this number to identify the layer.
    line: usize,
    from: usize,
    to: usize,
}

impl Views {
    /// Builds the views of the file whose canonical path is `identity`. Each of `models` must include that file.
    pub fn of(models: &[Model], identity: &Path, reports: &[FileReport]) -> Self {
        let Some(first) = models.first() else {
            return Self::default();
        };
        let mut files = first.set.files.iter().enumerate();
        let Some((id, file)) = files.find(|(_, file)| file.identity() == identity) else {
            return Self::default();
        };
        let document = file.document();
        let own = models
            .iter()
            .find(|model| model.document().id == document.id);
        let analysed_again;
        let model = match own {
            Some(model) => model,
            None if models.len() == 1 && runs_all_of(first, document) => first,
            None => {
                analysed_again = first.related(id);
                &analysed_again
            }
        };
        Self {
            shapes: top_shapes(model, document),
            layers: layer_places(model, document),
            memory: Memory::of(model),
            picture: (!model.analyses.is_empty())
                .then(|| report::graph::picture_data(model, reports)),
        }
    }
}

/// Returns true if the solver runs only this net and uses all of its layers. The solver's analyses
/// can then be reused for the net.
fn runs_all_of(solver: &Model, net: &Document) -> bool {
    let loaded = solver
        .analyses
        .iter()
        .flat_map(|analysis| analysis.layers());
    let loaded = FxHashSet::from_iter(loaded.map(|(_, layer)| layer.block.span()));
    solver.settings.model.mode.is_none()
        && solver
            .analyses
            .iter()
            .all(|analysis| analysis.net.block.document.id == net.id)
        && solver
            .nets_in(net)
            .flat_map(|net| &net.layers)
            .all(|layer| loaded.contains(&layer.block.span()))
}

fn top_shapes(model: &Model, document: &Document) -> Vec<TopShape> {
    let shapes = report::top_shapes(model, document).into_iter();
    shapes
        .map(|(top, label)| TopShape {
            at: document.source.utf16_offset(top.end()),
            label,
        })
        .collect()
}

fn layer_places(model: &Model, document: &Document) -> Vec<LayerPlace> {
    let source = &document.source;
    let place = |layer: &Layer| {
        let span = layer.span();
        LayerPlace {
            name: layer.name.value.to_string(),
            line: source.position(layer.name.span.start()).line,
            from: source.utf16_offset(span.start()),
            to: source.utf16_offset(span.end()),
        }
    };
    let layers = model.nets_in(document).flat_map(|net| &net.layers);
    layers.map(place).collect()
}

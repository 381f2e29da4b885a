//! The answer to a keystroke: the project's findings, and all that is shown of the file in the editor.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::findings::{Finding, utf16_offset};
use super::memory::Memory;
use super::not_checked::{self, NotChecked};
use super::workspace::{Contents, Workspace};
use crate::caffe::model::{Format, Layer};
use crate::lint::{self, FileReport, Filter, located};
use crate::project::Model;
use crate::report;

#[derive(Serialize)]
pub struct Checked {
    findings: Vec<Finding>,
    #[serde(rename = "notChecked")]
    not_checked: Vec<NotChecked>,
    /// What a clean verdict of the chosen targets holds for.
    #[serde(rename = "targetVersions")]
    target_versions: Vec<String>,
    problems: Vec<String>,
    kind: Contents,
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
    /// Of its name, as in the picture.
    line: usize,
    from: usize,
    to: usize,
}

pub fn run(workspace: &Workspace, active: &Path) -> Result<Checked, String> {
    let project = workspace.project();
    let (kind, set) = Contents::of(&project, active)?;
    if project.is_excluded(active) {
        project.report_error(format!(
            "{} is excluded by caffelint.toml",
            active.display()
        ));
    }
    let inputs = workspace.inputs(&project, Some((active, kind)));
    let reports = lint::check(&project, &inputs, &Filter::default(), false).reports;
    let nets = set.as_ref().map(|set| set.nets());
    let model = set
        .as_ref()
        .zip(nets.as_ref())
        .map(|(set, nets)| Model::new(set, nets));
    let model = model.as_ref();
    let memory = model.and_then(Memory::of);
    let problems = project.take_errors().into_iter();
    Ok(Checked {
        findings: located(&reports)
            .map(|(source, diagnostic)| Finding::new(source, diagnostic))
            .collect(),
        not_checked: not_checked::of_all(&reports),
        target_versions: report::target_versions(&reports),
        problems: problems
            .chain(project.take_remarks())
            .chain(project.unused_shapes())
            .collect(),
        kind,
        shapes: model.map(top_shapes).unwrap_or_default(),
        layers: model.map(layer_places).unwrap_or_default(),
        memory,
        picture: model.and_then(|model| picture(model, reports)),
    })
}

fn top_shapes(model: &Model) -> Vec<TopShape> {
    let source = &model.document().source;
    let shapes = report::top_shapes(model).into_iter();
    shapes
        .map(|(top, label)| TopShape {
            at: utf16_offset(source, top.end()),
            label,
        })
        .collect()
}

fn layer_places(model: &Model) -> Vec<LayerPlace> {
    let source = &model.document().source;
    let layers = model.nets_in(model.document()).flat_map(|net| &net.layers);
    let place = |layer: &Layer| {
        // The layer that stands for a net's `input` fields has no block of its own.
        let span = match layer.tops.first().zip(layer.tops.last()) {
            Some((first, last)) if layer.format == Format::NetInput => first.span.to(last.span),
            _ => layer.block.span(),
        };
        LayerPlace {
            name: layer.name.value.to_string(),
            line: source.position(layer.name.span.start()).line,
            from: utf16_offset(source, span.start()),
            to: utf16_offset(source, span.end()),
        }
    };
    layers.map(place).collect()
}

/// Without the findings of the project's other models.
fn picture(model: &Model, mut reports: Vec<FileReport>) -> Option<Value> {
    let is_related = |report: &FileReport| {
        model
            .set
            .files
            .iter()
            .any(|file| file.identity() == report.identity)
    };
    reports.retain(is_related);
    (!model.analyses.is_empty()).then(|| report::graph::picture_data(model, &reports))
}

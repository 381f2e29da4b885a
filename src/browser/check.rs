//! The answer to a keystroke: the project's findings, and all that is shown of the file in the editor.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::workspace::Workspace;
use super::{findings, memory};
use crate::base::source::Source;
use crate::caffe::model::Kind;
use crate::lint::{self, FileReport, Filter};
use crate::project::{Model, ModelSet};
use crate::report;
use crate::triage::{Evidence, has_glog_line};

pub fn run(workspace: &Workspace, active: &Path) -> Result<Value, String> {
    let project = workspace.project();
    let source = Arc::new(project.read(active)?);
    let mut is_log = has_glog_line(&source.bytes);
    let set = if is_log {
        None
    } else {
        let set = ModelSet::around(&project, source.clone());
        set.map_err(|error| project.report_error(error)).ok()
    };
    let set = set.filter(|set| set.first().kind != Kind::Other);
    is_log = is_log || set.is_none() && tells_of_a_run(&source);

    let mut inputs = workspace.inputs(&project, set.is_some().then_some(active));
    inputs.retain(|input| !is_log || input.path != active);
    let reports = lint::check(&project, &inputs, &Filter::default(), false).reports;

    let mut answer = json!({
        "kind": if is_log { "log" } else { "other" },
        "shapes": [], "layers": [], "memory": null, "picture": null,
    });
    if let Some(set) = &set {
        let nets = set.nets();
        describe(&Model::new(set, &nets), &reports, &mut answer)?;
    }
    answer["findings"] = findings::all(&reports);
    let errors = project.take_errors().into_iter();
    let problems = errors
        .chain(project.take_remarks())
        .chain(project.unused_shapes());
    answer["problems"] = problems.collect();
    Ok(answer)
}

/// A traceback, or a log whose prefixes were cut off.
fn tells_of_a_run(source: &Source) -> bool {
    Evidence::gather(&source.bytes[..]).is_ok_and(|evidence| {
        !evidence.failures.is_empty() || !evidence.curves.loss.points.is_empty()
    })
}

fn describe(model: &Model, reports: &[FileReport], answer: &mut Value) -> Result<(), String> {
    let source = &model.document().source;
    let at = |offset| findings::utf16_offset(source, offset);
    answer["kind"] = json!(if model.solver.is_some() {
        "solver"
    } else {
        "net"
    });
    answer["shapes"] = report::top_shapes(model)
        .into_iter()
        .map(|(top, label)| json!({ "at": at(top.end()), "label": label }))
        .collect();
    answer["layers"] = model
        .nets_in(model.document())
        .flat_map(|net| &net.layers)
        .map(|layer| {
            let span = layer.block.span();
            json!({ "name": &*layer.name.value, "from": at(span.start()), "to": at(span.end()) })
        })
        .collect();
    answer["memory"] = memory::of(model).map_err(|error| error.to_string())?;
    if !model.analyses.is_empty() {
        answer["picture"] = report::graph::picture_data(model, reports);
    }
    Ok(())
}

//! Exports the net or solver that is open in caffelint's web page to ONNX, as `caffelint export` does.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::findings::Finding;
use super::workspace::Workspace;
use crate::export::{self, Request};
use crate::lint;
use crate::project::{Model, ModelSet};
use crate::report::{self, Terminal};

#[derive(Serialize)]
pub struct Exported {
    name: String,
    findings: Vec<Finding>,
    report: String,
}

/// Exports the model. Returns the report and the bytes of the ONNX file, which are empty if the
/// export was refused.
pub fn run(
    workspace: &Workspace,
    active: &Path,
    is_dynamic: bool,
) -> Result<(Exported, Vec<u8>), String> {
    let project = lint::project(&workspace.files, workspace.settings_for(active));
    let set = ModelSet::alone(&project, Arc::new(project.read(active)?))?;
    let nets = set.nets();
    let model = Model::new(&set, &nets);
    let request = Request {
        is_dynamic,
        ends: &[],
        how_to_give_weights: "Add the .caffemodel to the page, and choose it in the list of weights",
    };
    let mut outcome = export::run(&model, &request)?;

    // Name the file after the weights, because a name such as `deploy` does not identify the model.
    let name_source = model.weights.last().map_or(active, |weights| &weights.path);
    let name = format!(
        "{}.onnx",
        name_source
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
    );
    let mut file = Vec::new();
    if let Some(exported) = &mut outcome.exported {
        file.reserve_exact(exported.length() as usize);
        exported
            .write(&mut file)
            .map_err(|error| format!("cannot read the weights: {error}"))?;
    }
    let mut report = Vec::new();
    let terminal = Terminal {
        has_colour: false,
        width: usize::MAX,
    };
    report::export::details(&mut report, &outcome, &name, terminal)
        .expect("writing to memory cannot fail");
    let findings = lint::located(&outcome.reports)
        .map(|(source, found)| Finding::new(source, found).without_fixes());
    let exported = Exported {
        name,
        findings: findings.collect(),
        report: String::from_utf8_lossy(&report).trim_start().to_owned(),
    };
    Ok((exported, file))
}

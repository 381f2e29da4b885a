//! Handles the `check` request that caffelint's web page sends after each edit. It returns the findings for all files,
//! and the shapes, graph and memory estimate for the open file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::contents::Contents;
use super::findings::Finding;
use super::not_checked::{self, NotChecked};
use super::views::Views;
use super::workspace::Workspace;
use crate::lint::{self, FileReport, Filter, Viewer, located};
use crate::project::{Input, Model, ModelSet, Project};
use crate::report;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    findings: Vec<Finding>,
    not_checked: Vec<NotChecked>,
    /// For each deployment target (such as OpenCV), a sentence that says which version of it the nets were checked for.
    target_versions: Vec<String>,
    problems: Vec<String>,
    shape_problems: Vec<String>,
    weights: Weights,
    kind: Contents,
    #[serde(flatten)]
    views: Views,
}

#[derive(Serialize)]
struct Weights {
    choices: Vec<PathBuf>,
    used: Option<PathBuf>,
}

pub fn run(workspace: &Workspace, active: &Path) -> Result<Checked, String> {
    let plain = workspace.project();
    let kind = Contents::of(&plain, active)?;
    if plain.is_excluded(active) {
        plain.report_error(format!(
            "{} is excluded by caffelint.toml",
            active.display()
        ));
    }
    let inputs = workspace.inputs(&plain, Some((active, kind)));

    // Use the weights file only for the model that is open in the editor. The other models are checked without weights.
    let settings = workspace.settings_for(active);
    let chosen = settings.model.weights.clone().filter(|_| kind.is_model());
    let weighted = chosen
        .as_ref()
        .map(|_| lint::project(&workspace.files, settings));
    let project = weighted.as_ref().unwrap_or(&plain);
    let (own, others) = match &weighted {
        Some(_) => split(&plain, active, inputs)?,
        None => (inputs, Vec::new()),
    };

    let (views, found_weights) = (OnceLock::new(), OnceLock::new());
    let identity = project.identity(active);
    let view = |models: &[Model], reports: &[FileReport]| {
        views.get_or_init(|| Views::of(models, &identity, reports));
        let files = models.iter().flat_map(|model| &model.weights);
        if let Some(file) = files.into_iter().find(|file| file.layers.is_ok()) {
            found_weights.get_or_init(|| project.identity(&file.path));
        }
    };
    let viewer = Viewer {
        identity: &identity,
        view: &view,
    };
    let filter = Filter::default();
    let mut reports = lint::check_and_view(project, &own, &filter, false, Some(viewer)).reports;
    if !others.is_empty() {
        reports.extend(lint::check(&plain, &others, &filter, false).reports);
    }

    let choices = workspace.weights_files();
    let is_found = |path: &&&PathBuf| found_weights.get() == Some(&project.identity(path));
    let used = chosen.or_else(|| choices.iter().find(is_found).map(|&path| path.clone()));
    let projects = [&plain].into_iter().chain(&weighted);
    Ok(Checked {
        findings: located(&reports)
            .map(|(source, diagnostic)| Finding::new(source, diagnostic))
            .collect(),
        not_checked: not_checked::of_all(&reports),
        target_versions: report::target_versions(&reports),
        problems: projects
            .flat_map(|one| one.take_errors().into_iter().chain(one.take_remarks()))
            .collect(),
        shape_problems: project.unused_shapes("the shapes field"),
        weights: Weights {
            choices: choices.into_iter().cloned().collect(),
            used,
        },
        kind,
        views: views
            .into_inner()
            .filter(|_| kind.is_model())
            .unwrap_or_default(),
    })
}

/// Splits the inputs into those that belong to the active file's model, and all others.
fn split(
    project: &Project,
    active: &Path,
    inputs: Vec<Input>,
) -> Result<(Vec<Input>, Vec<Input>), String> {
    let set = ModelSet::around(project, Arc::new(project.read(active)?))?;
    let is_own = |input: &Input| {
        let identity = project.identity(&input.path);
        set.files.iter().any(|file| file.identity() == identity)
    };
    Ok(inputs.into_iter().partition(is_own))
}

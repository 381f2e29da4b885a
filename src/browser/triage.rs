//! The report of `caffelint triage --plot`, as JSON data for caffelint's web page.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::findings::Finding;
use super::workspace::Workspace;
use crate::base::keyword::Keyword;
use crate::base::source::Source;
use crate::lint::{self, Diagnostic};
use crate::project::{ModelSet, Project};
use crate::report::{chart, spelled_out};
use crate::triage::causes::Culprit;
use crate::triage::{self, Diagnosis, Evidence, Outcome, Tool, Verdict};

#[derive(Serialize)]
pub struct Triaged {
    outcome: Outcome,
    failures: Vec<Failure>,
    summary: Advice,
    remarks: Vec<String>,
    curves: Option<String>,
}

#[derive(Serialize)]
struct Failure {
    cause: &'static str,
    fault: Culprit,
    excerpt: Vec<(usize, String)>,
    #[serde(flatten)]
    advice: Advice,
}

#[derive(Serialize)]
struct Advice {
    message: String,
    heading: &'static str,
    steps: Vec<Step>,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Step {
    text: String,
    tool: Option<Tool>,
    target: Option<&'static str>,
    command: Option<String>,
}

pub fn run(workspace: &Workspace, log: &Path, model: Option<&Path>) -> Result<Triaged, String> {
    let evidence = Evidence::gather(&workspace.project().read(log)?.bytes[..])
        .map_err(|error| format!("cannot read the log: {error}"))?;
    let mut settings = model.map_or_else(
        || workspace.settings.clone(),
        |model| workspace.settings_for(model),
    );
    evidence.complete(&mut settings.model);
    let project = lint::project(&workspace.files, settings.clone());
    let model = model
        .map(|path| solver_or_net(&project, path))
        .transpose()?;
    let verdict = Verdict::of(&evidence, log, model, &project, &settings.model)?;
    let advice = |message: &str,
                  heading,
                  steps: &[triage::Step],
                  found: &[(Arc<Source>, Diagnostic)]| Advice {
        message: spelled_out(message).to_string(),
        heading,
        steps: steps.iter().map(Step::new).collect(),
        findings: found
            .iter()
            .map(|(source, one)| finding(source, one, log))
            .collect(),
    };
    let failure = |found: &Diagnosis| Failure {
        cause: &found.cause.name,
        fault: found.fault,
        excerpt: found
            .excerpt
            .iter()
            .map(|(line, text)| (*line, spelled_out(text).to_string()))
            .collect(),
        advice: advice(
            &found.message,
            found.heading_of_steps(),
            &found.steps,
            &found.diagnostics,
        ),
    };
    let remarks = verdict.judged_run.iter().chain(&verdict.left_out).cloned();
    Ok(Triaged {
        outcome: verdict.outcome,
        failures: verdict.findings.iter().map(failure).collect(),
        summary: advice(
            &verdict.message,
            Verdict::HEADING_OF_STEPS,
            &verdict.steps,
            &verdict.diagnostics,
        ),
        remarks: remarks.chain(project.take_errors()).collect(),
        curves: chart::svg::draw(&evidence.curves, &verdict.findings),
    })
}

/// Returns the net's solver if the net has exactly one, and otherwise the file itself.
fn solver_or_net(project: &Project, path: &Path) -> Result<Arc<Source>, String> {
    let source = Arc::new(project.read(path)?);
    let set = ModelSet::around(project, source.clone())?;
    Ok(match set.files[0].solvers[..] {
        [only] => set.files[only].document().source.clone(),
        _ => source,
    })
}

/// Converts a finding for the web page. If the finding is in a net that Caffe printed in the log, its fixes are
/// removed, because they would edit the log.
fn finding(source: &Arc<Source>, diagnostic: &Diagnostic, log: &Path) -> Finding {
    let finding = Finding::new(source, diagnostic);
    if source.path == log {
        finding.without_fixes()
    } else {
        finding
    }
}

impl Step {
    fn new(step: &triage::Step) -> Self {
        Self {
            text: step.plain_text.as_ref().unwrap_or(&step.text).clone(),
            tool: step.tool,
            target: step.target.map(Keyword::word),
            command: step.command(),
        }
    }
}

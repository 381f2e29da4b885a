//! Decides whether a run is healthy, failed, or cannot be judged. A run counts as healthy only if
//! its log shows evidence of that.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::diagnose::{Context, Diagnosis};
use super::evidence::Evidence;
use super::linted::Linted;
use super::named_file::NamedFiles;
use super::steps::Step;
use crate::base::files::Locator;
use crate::base::source::Source;
use crate::base::wording::{grouped, quoted};
use crate::lint::Diagnostic;
use crate::project::Project;
use crate::project::settings::ModelOptions;

const WHAT_TO_PROVIDE: [&str; 2] = [
    "Give the program's whole output, up to its last line. Caffe writes to standard error, so save it with `2>&1 | tee run.log`.",
    "For training, set `display` in the solver, so that Caffe prints the loss.",
];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Healthy,
    Failed,
    CannotTell,
}

pub struct Verdict {
    pub outcome: Outcome,
    /// The diagnoses. Empty unless the run failed.
    pub findings: Vec<Diagnosis>,
    /// The reason for the outcome. It is empty for a failed run.
    pub message: String,
    /// The information that the user should provide. Only set for [`Outcome::CannotTell`].
    pub steps: Vec<Step>,
    /// The model's most severe findings. Only set for [`Outcome::CannotTell`].
    pub diagnostics: Vec<(Arc<Source>, Diagnostic)>,
    /// Says which run was judged, if the log has several.
    pub judged_run: Option<String>,
    /// Remarks about parts of the log that were skipped because of caffelint's limits.
    pub left_out: Vec<String>,
    /// The canonical paths of the files that were checked.
    pub inputs: Vec<PathBuf>,
}

impl Verdict {
    pub const HEADING_OF_STEPS: &str = "What to provide:";

    /// Judges a run. Pass `options` through [`Evidence::complete`] first. `model` is the solver or
    /// net that the user named, if any.
    pub fn of(
        evidence: &Evidence,
        log: &Path,
        model: Option<Arc<Source>>,
        project: &Project,
        options: &ModelOptions,
    ) -> Result<Self, String> {
        let here = NamedFiles {
            files: project.files,
            locator: Locator::new(
                project.files,
                options.root.as_deref(),
                &[&project.identity(log)],
            ),
        };
        let refused = || {
            let path = evidence
                .failures
                .all()
                .find_map(|failure| here.refused_prototxt(failure))?;
            project.read(&path).ok().map(Arc::new)
        };
        let is_model_named = model.is_some();
        let linted = match model.or_else(refused) {
            Some(model) => Linted::of(project, vec![model], false),
            None => Linted::of(project, evidence.printed.sources(log), true),
        }?;
        let context = Context {
            evidence,
            options,
            linted: &linted,
            here: &here,
        };
        let mut verdict = Self {
            outcome: Outcome::Failed,
            findings: context.diagnose(),
            message: String::new(),
            steps: Vec::new(),
            diagnostics: Vec::new(),
            judged_run: evidence.place.describe(),
            left_out: left_out(evidence, is_model_named),
            inputs: linted
                .reports
                .iter()
                .map(|report| report.identity.clone())
                .collect(),
        };
        if !verdict.findings.is_empty() {
            return Ok(verdict);
        }
        if let Some(message) = sign_of_health(evidence) {
            verdict.outcome = Outcome::Healthy;
            verdict.message = message;
        } else {
            verdict.outcome = Outcome::CannotTell;
            let sentences = ["Cannot tell whether the run worked. The text shows neither a failure nor progress with a loss.".to_owned()];
            let sentences = sentences
                .into_iter()
                .chain(where_it_ends(evidence))
                .chain(linted.describe());
            verdict.message = sentences.collect::<Vec<_>>().join(" ");
            verdict.steps = WHAT_TO_PROVIDE.map(Step::new).into();
            verdict.steps.extend(linted.step_to_name_the_model());
            verdict.diagnostics = linted.worst_findings();
        }
        Ok(verdict)
    }
}

/// Returns a message if the log shows that the run is healthy. Call this only if no failure was
/// found, since it assumes that the last loss is usable.
fn sign_of_health(evidence: &Evidence) -> Option<String> {
    let (_, line) = evidence.losses.last.as_ref()?;
    // A resumed run prints one loss at its end, even if it trained nothing.
    let curves = &evidence.curves;
    if evidence.resumed.is_some() && curves.rate.points.is_empty() && curves.loss.points.len() < 2 {
        return None;
    }
    Some(match line.iteration.map(grouped) {
        Some(iteration) if evidence.is_done => {
            format!(
                "No failure found. Training finished, and its loss at iteration {iteration} is finite."
            )
        }
        Some(iteration) => format!(
            "No failure found up to iteration {iteration}, where the loss is finite. The log ends before training finished."
        ),
        None => format!(
            "No failure found. The last loss, at line {}, is finite.",
            grouped(line.line)
        ),
    })
}

fn where_it_ends(evidence: &Evidence) -> Option<String> {
    if let Some(layer) = evidence.printed.layer_in_set_up(0) {
        return Some(format!(
            "It ends while Caffe sets up layer {}. If the program stopped there, it hung or crashed in that layer.",
            quoted(&layer)
        ));
    }
    if evidence.is_testing && !evidence.is_done {
        return Some("It ends during a test. Caffe prints nothing until all test_iter batches have run, which can take long on a CPU.".to_owned());
    }
    evidence
        .is_done
        .then(|| "The solver did reach its end.".to_owned())
}

fn left_out(evidence: &Evidence, is_model_named: bool) -> Vec<String> {
    let mut remarks = Vec::new();
    if evidence.failures.has_more {
        let count = evidence.failures.certain.len();
        remarks.push(format!(
            "only the first {count} different failures in the log were read"
        ));
    }
    if evidence.printed.is_cut_short && !is_model_named {
        remarks.push("the log prints more nets, or a longer net, than were checked; name the model's file to check all of it".to_owned());
    }
    remarks
}

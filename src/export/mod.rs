//! Checks a model, and turns it into an ONNX file. `analysis/onnx/` translates the layers.

mod weights;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use crate::analysis::onnx::{self, Axis, Encoded, Graph};
use crate::analysis::shapes::{Analysis, analyse};
use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::caffe::graph::{StateChoice, intended_states};
use crate::caffe::model::Phase;
use crate::lint::rules::Category;
use crate::lint::{self, Diagnostic, FileReport};
use crate::project::{Model, ModelSet};
use crate::rewrite::deploy;

pub struct Request<'r> {
    pub is_dynamic: bool,
    /// The layers that the net is to end in, as for `make-deploy`.
    pub ends: &'r [String],
}

pub struct Outcome {
    /// The errors that stop the export, or else the warnings that matter for the exported model.
    pub reports: Vec<FileReport>,
    /// `None` if there are errors.
    pub exported: Option<Exported>,
    /// What was decided for the user, and what a caller of the model must know.
    pub notes: Vec<String>,
}

pub struct Exported {
    pub graph: Graph,
    /// How the training net prepared its input. Empty if that is not known.
    pub preprocessing: Vec<String>,
    /// The shape of each input in the net, whether or not its sizes are free.
    pub input_shapes: Vec<Vec<i64>>,
    weights: weights::Store,
}

impl Exported {
    pub fn length(&self) -> u64 {
        Encoded::new(&self.graph).length
    }

    pub fn write(&mut self, out: &mut dyn Write) -> io::Result<()> {
        Encoded::new(&self.graph).write(out, &mut self.weights)
    }
}

/// Fails where there is nothing to point at in the net: a file cannot be read, or no deploy net can be derived.
pub fn run(model: &Model, request: &Request) -> Result<Outcome, String> {
    let net = inference_net(model);
    let is_deploy_net = |net: &Analysis| {
        model.solver.is_none() && request.ends.is_empty() && !onnx::is_for_training(net)
    };
    if let Some(net) = net.filter(is_deploy_net) {
        return export(model, &net, request);
    }
    let deployed = deploy::make(model, &lint::run_rules(model), request.ends)?;
    let path = &model.analyses[0].net.block.document.source.path;
    let set = ModelSet::alone(
        model.project,
        Arc::new(Source::new(path, deployed.text.clone())),
    )?;
    let nets = set.nets();
    let derived = Model::new(&set, &nets);
    let net = inference_net(&derived).ok_or("the derived deploy net has no layers")?;
    let mut outcome = export(&derived, &net, request)?;

    // The lines of a finding are those of the derived text.
    let shown = Arc::new(Source::new(
        PathBuf::from(format!("{} (deploy net)", path.display())),
        deployed.text,
    ));
    for report in &mut outcome.reports {
        report.source = shown.clone();
    }
    let origin = format!(
        "The deploy net was derived from {}, as `caffelint make-deploy` does it.",
        path.display()
    );
    outcome
        .notes
        .splice(0..0, [origin].into_iter().chain(deployed.notes));
    Ok(outcome)
}

fn export(model: &Model, net: &Analysis, request: &Request) -> Result<Outcome, String> {
    let mut translation = if request.is_dynamic {
        onnx::translate_dynamic(net)
    } else {
        onnx::translate(net)
    };
    let found = weights::find(model, net, &translation.graph)?;
    translation.refusals.extend(found.refusals);
    let mut reports = lint::run_rules(model);
    reports.truncate(1);
    let diagnostics = &mut reports[0].diagnostics;
    diagnostics.retain(matters);
    // No setting or comment can hide a refusal, since the file would then be wrong.
    diagnostics.extend(translation.refusals.into_iter().map(lint::export_refusal));
    lint::drop_explained_refusals(diagnostics);
    diagnostics.sort_by_key(|found| found.finding.span.start());

    let is_error = |found: &Diagnostic| found.severity == Severity::Error;
    if diagnostics.iter().any(is_error) {
        diagnostics.retain(is_error);
        return Ok(Outcome {
            reports,
            exported: None,
            notes: Vec::new(),
        });
    }
    let sizes = |(_, axes): (usize, Vec<Axis>)| axes.iter().filter_map(Axis::fixed).collect();
    let input_shapes = onnx::declared_inputs(net).into_iter().map(sizes).collect();
    let exported = Exported {
        input_shapes,
        graph: translation.graph,
        preprocessing: Vec::new(),
        weights: found.store,
    };
    Ok(Outcome {
        reports,
        exported: Some(exported),
        notes: [translation.notes, found.notes].concat(),
    })
}

/// Leaves out what concerns only a GPU, a training run or another target, and what the export itself says better.
fn matters(found: &Diagnostic) -> bool {
    match found.rule.category {
        _ if ["weights-unreadable", "weights-missing", "weights-unused"]
            .contains(&found.rule.name) =>
        {
            false
        }
        Category::Memory | Category::Learning | Category::Target => false,
        Category::Drift | Category::Files | Category::Training => {
            found.severity >= Severity::Warning
        }
        _ => found.severity == Severity::Error,
    }
}

/// The net in TEST, with the stages that the user has named.
fn inference_net<'a>(model: &Model<'a>) -> Option<Analysis<'a>> {
    let first = model.analyses.first()?;
    let choice = StateChoice {
        phase: Some(Phase::Test),
        stages: Some(model.settings.model.stage.clone()),
        ..model.state_choice()
    };
    let state = intended_states(first.net, &choice).swap_remove(0);
    Some(analyse(first.net, state, first.overrides.clone()))
}

//! Checks a model, and turns it into an ONNX file. `analysis/onnx/` translates the layers.

mod weights;

use std::io::{self, Write};
use std::sync::Arc;

use crate::analysis::onnx::{self, Axis, Encoded, Graph, Port};
use crate::analysis::shapes::Analysis;
use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::lint::rules::{self, Category, Extra};
use crate::lint::{self, Diagnostic, FileReport};
use crate::project::{Model, ModelSet};
use crate::rewrite::deploy;

pub struct Request<'r> {
    pub is_dynamic: bool,
    /// The names of the layers at which the exported net should end (the `--layer` flag).
    pub ends: &'r [String],
    /// The advice for a user who gave no weights, as a sentence without the final full stop.
    pub how_to_give_weights: &'r str,
}

pub struct Outcome {
    /// The errors that stop the export, or else the warnings that matter for the exported model.
    pub reports: Vec<FileReport>,
    /// `None` if there are errors.
    pub exported: Option<Exported>,
    /// Notes on the choices that the export made, and on how to call the model.
    pub notes: Vec<String>,
}

pub struct Exported {
    pub graph: Graph,
    /// How the training net prepared its input. Empty if that is not known.
    pub preprocessing: Vec<String>,
    /// The shape of each input as written in the net, even if the ONNX model has dynamic sizes.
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

/// Exports a model. Problems in the net are returned as findings. `Err` is for other problems, such
/// as an unreadable file or a deploy net that cannot be derived.
pub fn run(model: &Model, request: &Request) -> Result<Outcome, String> {
    let net = model.inference_net().ok_or("there is no net to export")?;
    if model.solver.is_some() || !request.ends.is_empty() || onnx::is_for_training(&net) {
        return derive_and_export(model, &net, request);
    }
    let mut outcome = export(model, &net, request)?;
    if let Some(exported) = &mut outcome.exported {
        exported.preprocessing = preprocessing_of_partner(model, exported).unwrap_or_default();
    }
    Ok(outcome)
}

fn derive_and_export(
    model: &Model,
    training: &Analysis,
    request: &Request,
) -> Result<Outcome, String> {
    let mut deployed = deploy::make(model, &lint::run_rules(model), request.ends)?;
    let path = &training.net.block.document.source.path;
    let set = ModelSet::alone(
        model.project,
        Arc::new(Source::new(path, deployed.text.clone())),
    )?;
    let nets = set.nets();
    let derived = Model::new(&set, &nets);
    let net = derived
        .inference_net()
        .ok_or("the derived deploy net has no layers")?;
    let mut outcome = export(&derived, &net, request)?;

    // Findings refer to lines of the generated deploy net and not of the user's file, so add "(deploy net)" to the
    // name.
    let shown = Arc::new(Source::new(
        format!("{} (deploy net)", path.display()),
        deployed.text,
    ));
    for report in &mut outcome.reports {
        report.source = shown.clone();
    }
    let origin = format!(
        "The deploy net was derived from {}, as `caffelint make-deploy` does it.",
        path.display()
    );
    deployed
        .notes
        .retain(|note| !deployed.preprocessing.contains(note));
    outcome
        .notes
        .splice(0..0, [origin].into_iter().chain(deployed.notes));
    if let Some(exported) = &mut outcome.exported {
        exported.preprocessing = deployed.preprocessing;
    }
    Ok(outcome)
}

/// Describes the preprocessing in the data layers of this deploy net's training net. Returns `None`
/// unless the training net is known for certain.
fn preprocessing_of_partner(model: &Model, exported: &Exported) -> Option<Vec<String>> {
    let set = ModelSet::around(model.project, model.document().source.clone()).ok()?;
    let partner = set.files[0]
        .training_net
        .filter(|partner| partner.is_sure)?;
    let nets = set.nets();
    let training = Model::of(&set, &nets, partner.file);
    let net = training.evaluated_net()?;
    let describe = |(port, dims): (&Port, &Vec<i64>)| {
        deploy::preprocessing_of(net, &exported.graph.names[port.value], dims.clone())
    };
    let mut steps = Vec::from_iter(
        exported
            .graph
            .inputs
            .iter()
            .zip(&exported.input_shapes)
            .flat_map(describe),
    );
    if !steps.is_empty() {
        steps.insert(
            0,
            format!(
                "this follows the training net {}",
                training.document().source.path.display()
            ),
        );
    }
    Some(steps)
}

fn export(model: &Model, net: &Analysis, request: &Request) -> Result<Outcome, String> {
    let translation = if request.is_dynamic {
        onnx::translate_dynamic(net)
    } else {
        onnx::translate(net)
    };
    let found = weights::find(model, net, &translation, request)?;
    let mut reports = lint::run_rules(model);
    reports.truncate(1);
    let diagnostics = &mut reports[0].diagnostics;
    diagnostics.retain(|diagnostic| matters(diagnostic, found.store.has_files()));
    // Add the errors for layers that cannot be exported without filtering them. If a setting or comment could hide one,
    // the ONNX file would be wrong.
    diagnostics.extend(
        translation
            .refusals
            .into_iter()
            .chain(found.refusals)
            .map(lint::export_refusal),
    );
    lint::drop_explained_refusals(diagnostics);
    diagnostics.sort_by_key(|diagnostic| diagnostic.finding.span.start());

    let is_error = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Error;
    if diagnostics.iter().any(is_error) {
        diagnostics.retain(is_error);
        return Ok(Outcome {
            reports,
            exported: None,
            notes: Vec::new(),
        });
    }
    let sizes = |axes: Vec<Axis>| axes.iter().filter_map(Axis::fixed).collect();
    let exported = Exported {
        graph: translation.graph,
        input_shapes: onnx::declared_inputs(net)
            .into_values()
            .map(sizes)
            .collect(),
        preprocessing: Vec::new(),
        weights: found.store,
    };
    Ok(Outcome {
        reports,
        exported: Some(exported),
        notes: [translation.notes, found.notes].concat(),
    })
}

/// Returns true if a finding matters for the export. Findings that concern only GPU memory,
/// training or another target do not.
fn matters(diagnostic: &Diagnostic, reads_weights: bool) -> bool {
    let is_about_weights = matches!(diagnostic.rule.needs, Some(Extra::Weights));
    let least = match diagnostic.rule.category {
        // Skip this rule, because the export has its own error or note for a layer without weights.
        _ if diagnostic.rule == rules::WEIGHTS_MISSING => return false,
        _ if is_about_weights && !reads_weights => return false,
        _ if is_about_weights => Severity::Warning,
        Category::Memory | Category::Learning | Category::Target => return false,
        Category::Training => Severity::Warning,
        Category::Shape => Severity::Note,
        _ => Severity::Error,
    };
    diagnostic.severity >= least
}

//! Makes a deploy net by editing the text of a training net.

mod batch;
mod heads;
mod inputs;
mod opencv;
mod outputs;
mod preprocessing;
mod state;
mod strip;
mod tasks;
mod text;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::analysis::shapes::Analysis;

use crate::analysis::roles::{self, Predictions};
use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::base::wording::quoted;
use crate::caffe::layers::facts::Detector;
use crate::caffe::model::Format;
use crate::lint::rules::Category;
use crate::lint::{self, Diagnostic, FileReport};
use crate::project::Model;
use outputs::Outputs;
use text::Editor;

pub struct Deployed {
    pub text: Vec<u8>,
    /// Notes for the user: the preprocessing that they must now do, and the choices that caffelint made.
    pub notes: Vec<String>,
    /// The subset of `notes` that describes preprocessing.
    pub preprocessing: Vec<String>,
    /// The number of errors that the deploy net inherits from the training net.
    pub errors: usize,
}

/// Makes the deploy net. `reports` are the lint results of the model, and `ends` are the layers named by `--layer`.
pub fn make(model: &Model, reports: &[FileReport], ends: &[String]) -> Result<Deployed, String> {
    let mut notes = Vec::new();
    let analysis = state::chosen_net(model, &mut notes)?;
    check_readable(&analysis)?;
    let predictions = Predictions::new(&analysis);
    let training = state::training_net(model, &analysis);
    let scorers = roles::scorers(&predictions, &training);
    let outputs = Outputs::choose(&predictions, &scorers, &training, ends)?;
    state::check_variants(model, &analysis, &outputs.unscored)?;

    let mut editor = Editor::new(analysis.net);
    let preprocessing = inputs::replace(&predictions, &outputs, &mut editor, &mut notes)?;
    heads::replace(&predictions, &outputs, &mut editor);
    strip::strip(&analysis, &outputs, &mut editor, &mut notes);
    notes.extend(outputs.notes);

    let text = editor.finish();
    let source = Source::new(&analysis.net.block.document.source.path, text.clone());
    let own_reports = lint::lint_alone(model.project, Arc::new(source))?;
    let errors = inherited_errors(reports, &own_reports)?;
    Ok(Deployed {
        text,
        notes,
        preprocessing,
        errors,
    })
}

/// Returns the preprocessing notes for an input of an existing deploy net. The list is empty if no data layer of the
/// training net has a top with that name.
pub fn preprocessing_of(training: &Analysis, name: &str, dims: Vec<i64>) -> Vec<String> {
    let mut layers = training.layers().map(|(_, layer)| layer);
    let source = layers.find(|layer| {
        layer.bottoms.is_empty() && layer.tops.first().is_some_and(|top| top.value == name)
    });
    source.map_or(Vec::new(), |source| {
        preprocessing::describe(training, source, &inputs::Input { name, dims })
    })
}

fn check_readable(analysis: &Analysis) -> Result<(), String> {
    let net = analysis.net;
    let path = net.block.document.source.path.display();
    // Only text that certainly makes Caffe abort is an error. Fork-specific fields are copied unchanged.
    let document = net.block.document;
    if net.block.is_damaged()
        && let Some(fault) = document.faults.iter().find(|fault| fault.aborts())
    {
        let line = document.source.lines().line_of(fault.finding.span.start()) + 1;
        return Err(format!(
            "line {line} of {path} cannot be read: {}",
            fault.finding.message
        ));
    }
    if let Some(name) = state::unmade_blob(analysis) {
        return Err(format!(
            "no layer of {path} produces {} in {}. Select other layers with --phase or --stage, or run `caffelint \
             check` for details",
            quoted(name),
            analysis.state.describe()
        ));
    }
    let has_list = net
        .block
        .fields()
        .any(|(_, field, declared)| field.in_list && matches!(declared.name, "layer" | "layers"));
    if has_list {
        return Err(format!(
            "{path} writes its layers as a list in [ ]. Write each layer as a separate block"
        ));
    }
    for (id, layer) in analysis.layers() {
        if layer.format == Format::V1 && layer.block.has("layer") {
            return Err(format!(
                "{path} is in the V0 format. Convert it with Caffe's upgrade_net_proto_text first"
            ));
        }
        if matches!(
            analysis.plans[id].facts.detector.as_deref(),
            Some(Detector::Sampler(_))
        ) {
            return Err(format!(
                "{} needs the ground-truth boxes to sample regions, so this net cannot be deployed. Use the model's \
                 test net instead",
                layer.title()
            ));
        }
    }
    Ok(())
}

fn errors(reports: &[FileReport]) -> impl Iterator<Item = &Diagnostic> {
    lint::located(reports)
        .map(|(_, found)| found)
        .filter(|found| found.severity == Severity::Error)
}

/// Returns the number of errors in the deploy net. Fails if it has an error that the training net does not have.
fn inherited_errors(before: &[FileReport], after: &[FileReport]) -> Result<usize, String> {
    let known: FxHashSet<_> = errors(before)
        .map(|found| (found.rule.name, &found.finding.layer))
        .collect();
    let is_new = |found: &&Diagnostic| !known.contains(&(found.rule.name, &found.finding.layer));
    let Some(new) = errors(after).find(is_new) else {
        return Ok(errors(after).count());
    };
    let mut message = format!(
        "nothing was written, because the deploy net would have a new error: {} [{}]",
        new.finding.message, new.rule.name
    );
    if matches!(new.rule.category, Category::Shape) {
        message += ". If the net needs a specific batch size, give it with --batch-size";
    }
    Err(message)
}

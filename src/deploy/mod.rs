//! Makes a deploy net by editing the text of a training net.

mod flow;
mod heads;
mod inputs;
mod outputs;
mod strip;
mod text;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::analysis::{Analysis, analyse};
use crate::fault::{Fault, FaultKind};
use crate::finding::Severity;
use crate::layers::facts::Detector;
use crate::lint::{self, Diagnostic, FileReport};
use crate::model::{Format, Phase, State};
use crate::project::Model;
use crate::rules::Category;
use crate::source::Source;
use crate::wording::quoted;
use flow::Flow;
use outputs::Outputs;
use text::Editor;

pub struct Deployed {
    pub text: Vec<u8>,
    /// What the caller must now do, and what was decided for them.
    pub notes: Vec<String>,
    /// How many of the training net's errors it still has.
    pub errors: usize,
}

/// `reports` are those of the model itself.
pub fn make(model: &Model, reports: &[FileReport]) -> Result<Deployed, String> {
    let analysis = chosen_net(model)?;
    check_readable(&analysis)?;
    let flow = Flow::new(&analysis);
    let outputs = Outputs::choose(&flow)?;

    let mut notes = Vec::new();
    if analysis.state != State::new(Phase::Test) {
        notes.push(format!("made from the layers of {}", analysis.state));
    }
    let mut editor = Editor::new(analysis.net);
    inputs::replace(&flow, &outputs, &mut editor, &mut notes)?;
    heads::replace(&analysis, &outputs, &mut editor);
    strip::strip(&analysis, &outputs, &mut editor, &mut notes);
    notes.extend(outputs.notes);

    let text = editor.finish();
    let source = Source::new(&analysis.net.block.document.source.path, text.clone());
    let own_reports = lint::lint(model.project, Arc::new(source), true, None)?;
    let errors = inherited_errors(reports, &own_reports)?;
    Ok(Deployed {
        text,
        notes,
        errors,
    })
}

/// The net in TEST, or in TRAIN if that is asked for or TEST has no data.
fn chosen_net<'a>(model: &Model<'a>) -> Result<Rc<Analysis<'a>>, String> {
    let options = &model.settings.model;
    let phase = options.phase.unwrap_or(Phase::Test);
    let in_phase = |analysis: &&Rc<Analysis>| analysis.state.phase == phase;
    let mut analyses = model.analyses.clone();
    let has_own_state = !options.stage.is_empty() || options.level.is_some();
    if model.solver.is_some()
        && has_own_state
        && let Some(named) = model
            .analyses
            .iter()
            .find(in_phase)
            .or(model.analyses.first())
    {
        analyses = model.analyse_alone(named.net);
    }
    let mut candidates = analyses.iter().filter(in_phase);
    if let Some(found) = candidates.find(|analysis| is_fed(analysis)) {
        return Ok(found.clone());
    }
    let first = analyses.first().ok_or("there is no net to deploy")?;
    let state = State {
        phase,
        ..first.state.clone()
    };
    let other = analyse(first.net, state, first.overrides.clone());
    if is_fed(&other) {
        return Ok(Rc::new(other));
    }
    Ok(first.clone())
}

/// Whether it has layers, and every bottom of theirs is made by one.
fn is_fed(analysis: &Analysis) -> bool {
    analysis.layers().next().is_some() && unmade_blob(analysis).is_none()
}

fn unmade_blob<'a>(analysis: &Analysis<'a>) -> Option<&'a str> {
    let mut versions = analysis.graph.versions.iter();
    Some(versions.find(|version| version.producer.is_none())?.name)
}

fn check_readable(analysis: &Analysis) -> Result<(), String> {
    let net = analysis.net;
    let path = net.block.document.source.path.display();
    // What only a fork can read is passed on as it is.
    let is_beyond_any_fork = |fault: &Fault| {
        fault.aborts()
            || !matches!(
                fault.kind,
                FaultKind::UnknownField | FaultKind::UnknownEnumValue | FaultKind::DuplicateField
            )
    };
    if net.block.is_damaged() && net.block.document.faults.iter().any(is_beyond_any_fork) {
        return Err(format!(
            "part of {path} cannot be read; `caffelint check` explains"
        ));
    }
    if let Some(name) = unmade_blob(analysis) {
        return Err(format!(
            "no layer of {path} makes {} in {}; choose other layers with --phase or --stage, or \
             see `caffelint check`",
            quoted(name),
            analysis.state
        ));
    }
    let has_list = net
        .block
        .fields()
        .any(|(_, field, declared)| field.in_list && matches!(declared.name, "layer" | "layers"));
    if has_list {
        return Err(format!(
            "{path} gives its layers as a list in [ ]; write each as a block of its own"
        ));
    }
    for (id, layer) in analysis.layers() {
        if layer.format == Format::V1 && layer.block.has("layer") {
            return Err(format!(
                "{path} is in the V0 format; convert it with Caffe's upgrade_net_proto_text first"
            ));
        }
        if matches!(
            analysis.plans[id].facts.detector.as_deref(),
            Some(Detector::Sampler(_))
        ) {
            return Err(format!(
                "{} picks its regions by the true boxes, so this net cannot run without them; \
                 start from the model's test net",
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

/// Counts the errors of the deploy net, and refuses one that the training net lacks.
fn inherited_errors(before: &[FileReport], after: &[FileReport]) -> Result<usize, String> {
    let known: FxHashSet<_> = errors(before)
        .map(|found| (found.rule.name, &found.finding.layer))
        .collect();
    let is_new = |found: &&Diagnostic| !known.contains(&(found.rule.name, &found.finding.layer));
    let Some(new) = errors(after).find(is_new) else {
        return Ok(errors(after).count());
    };
    let mut message = format!(
        "nothing is written, since the deploy net would have a new error: {} [{}]",
        new.finding.message, new.rule.name
    );
    if matches!(new.rule.category, Category::Shape) {
        message += ". If the net needs a certain batch, give it with --batch-size";
    }
    Err(message)
}

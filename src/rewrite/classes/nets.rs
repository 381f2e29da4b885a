//! Loads the given nets, and analyses each net in enough phases and stages to cover all of its layers.

use std::rc::Rc;
use std::sync::Arc;

use super::draft::described;
use super::readers::{self, Reader};
use crate::analysis::shapes::{Analysis, analyse};
use crate::base::fault::{Fault, FaultKind};
use crate::base::source::Source;
use crate::caffe::model::{Kind, Layer, Net, Phase, State};
use crate::project::{Model, ModelSet, Project};

/// The maximum number of layers for which to search for an extra phase and stage combination. The command fails if a
/// layer beyond this limit uses a resized blob.
const MOST_TRIED_LAYERS: usize = 64;

pub struct NetFile<'a> {
    pub source: Arc<Source>,
    pub net: &'a Net<'a>,
    pub model: Model<'a>,
    pub states: Vec<NetState<'a>>,
}

pub struct NetState<'a> {
    pub analysis: Rc<Analysis<'a>>,
    pub readers: Vec<Reader<'a>>,
}

impl<'a> NetFile<'a> {
    pub fn readers(&self) -> impl Iterator<Item = &Reader<'a>> {
        self.states.iter().flat_map(|state| &state.readers)
    }
}

/// Loads the nets and calls `look` with them. Files that are not nets are skipped.
pub fn with_files<T>(
    project: &Project,
    sources: &[Arc<Source>],
    look: impl FnOnce(&[NetFile]) -> Result<T, String>,
) -> Result<T, String> {
    let mut sets = Vec::new();
    for source in sources {
        let set = ModelSet::alone(project, source.clone())?;
        if is_net(&set)? {
            sets.push(set);
        }
    }
    let all_nets: Vec<_> = sets.iter().map(ModelSet::nets).collect();
    let mut files = Vec::new();
    for (set, nets) in sets.iter().zip(&all_nets) {
        let Some(net) = nets.of(0).first() else {
            continue;
        };
        let model = Model::new(set, nets);
        let mut states = Vec::new();
        for (index, analysis) in analyses_of(&model, net)?.into_iter().enumerate() {
            let mut readers = readers::find(&analysis);
            // In a phase and stage combination that caffelint made up, a loss can lack the layers that feed it. Ignore that loss.
            if index >= model.analyses.len() {
                readers.retain(|reader| !reader.heads.is_empty());
            }
            states.push(NetState { analysis, readers });
        }
        files.push(NetFile {
            source: set.first().source.clone(),
            net,
            model,
            states,
        });
    }
    look(&files)
}

fn is_net(set: &ModelSet) -> Result<bool, String> {
    let document = set.first();
    let path = document.source.path.display();
    if document.kind != Kind::Net {
        if !set.nets().of(0).is_empty() {
            return Err(format!(
                "{path} is a solver with an inline net. Move the net to its own file"
            ));
        }
        return Ok(false);
    }
    if document.source.was_utf16 {
        return Err(format!(
            "{path} is UTF-16, which Caffe cannot read. Convert it with `caffelint check --fix` first"
        ));
    }
    Ok(true)
}

/// Analyses the net in its normal phases and stages, and then once more for each layer that those leave out.
fn analyses_of<'a>(model: &Model<'a>, net: &'a Net<'a>) -> Result<Vec<Rc<Analysis<'a>>>, String> {
    let document = net.block.document;
    let refusal = |fault: &Fault| {
        format!(
            "{}. Fix that first",
            described(&document.source, &fault.finding)
        )
    };
    if let Some(fault) = first_telling(&document.faults) {
        return Err(refusal(fault));
    }
    let mut analyses = Vec::new();
    for analysis in &model.analyses {
        let Some(fault) = first_telling(&analysis.faults) else {
            analyses.push(analysis.clone());
            continue;
        };
        // The data on disk may already have the new number of targets, so try again without the data.
        let without_data = analysis.again(|overrides| overrides.samples.clear());
        if first_telling(&without_data.faults).is_some() {
            return Err(refusal(fault));
        }
        analyses.push(Rc::new(without_data));
    }
    let mut tried = 0;
    for layer in &net.layers {
        let is_held = analyses.iter().any(|analysis| layer.is_in(&analysis.state));
        if !is_held && tried < MOST_TRIED_LAYERS {
            tried += 1;
            let found = analyses
                .first()
                .and_then(|first| analysis_with(layer, first));
            analyses.extend(found.map(Rc::new));
        }
    }
    Ok(analyses)
}

/// Returns the first syntax or shape error. Such an error makes the current class count uncertain.
fn first_telling(faults: &[Fault]) -> Option<&Fault> {
    faults.iter().find(|fault| {
        let is_telling = matches!(
            fault.kind,
            FaultKind::Syntax | FaultKind::Brace | FaultKind::Shape | FaultKind::DetectionHead
        );
        is_telling && fault.aborts()
    })
}

/// Analyses the net in a phase and stages that include `layer` and produce its input. It picks the combination with the
/// fewest connection errors.
fn analysis_with<'a>(layer: &Layer, usual: &Analysis<'a>) -> Option<Analysis<'a>> {
    let mut states = Vec::new();
    for phase in [Phase::Test, Phase::Train] {
        for base in [
            State::new(phase),
            State {
                phase,
                ..usual.state.clone()
            },
        ] {
            states.extend(layer.include.first().map(|rule| {
                let level = base.level.max(rule.min_level).min(rule.max_level);
                State {
                    level,
                    ..base.clone()
                }
                .with_stages(rule.stages.clone())
            }));
            // A layer with `exclude { not_stage: "deploy" }` exists only in the stage "deploy".
            let excused = layer
                .exclude
                .iter()
                .flat_map(|rule| rule.not_stages.first());
            states.push(base.with_stages(excused.cloned()));
        }
    }
    states.retain(|state| layer.is_in(state));
    states.dedup();
    let is_connected = |analysis: &Analysis| {
        let own = analysis
            .layers()
            .find(|(_, own)| own.block.span() == layer.block.span());
        own.is_some_and(|(id, _)| {
            layer.bottoms.is_empty()
                || analysis.sets_channels(id)
                || analysis.feeder(id, 0).is_some()
        })
    };
    states
        .into_iter()
        .map(|state| analyse(usual.net, state, usual.overrides.clone()))
        .filter(is_connected)
        .min_by_key(|analysis| analysis.graph.faults.len())
}

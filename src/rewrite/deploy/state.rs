//! Chooses the state (phase, stages and level) from which the deploy net is made.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::analysis::shapes::{Analysis, analyse};
use crate::base::wording::{listed, quoted};
use crate::caffe::graph::{NodeId, StateChoice, intended_states};
use crate::caffe::model::{Layer, Phase, State};
use crate::project::Model;

/// The stage that selects the deploy net in an all-in-one file, as used by DIGITS and Caffe's tests.
const DEPLOY_STAGE: &str = "deploy";
/// The maximum number of stage combinations to try in a file with many data layers.
const MOST_TRIED: usize = 16;

/// Returns the net in its deploy stage if it has one, and otherwise in TEST. It uses TRAIN if the user asks for that,
/// or if TEST has no data.
pub fn chosen_net<'a>(
    model: &Model<'a>,
    notes: &mut Vec<String>,
) -> Result<Rc<Analysis<'a>>, String> {
    let options = &model.settings.model;
    let usual = usual_net(model)?;
    let mut chosen = None;
    if options.stage.is_empty() && options.phase != Some(Phase::Train) {
        let mut state = State::new(Phase::Test).with_stages([DEPLOY_STAGE.to_owned()]);
        state.level = usual.state.level;
        if usual.net.layers.iter().any(knows_deploy_stage) {
            chosen = fed_net(&usual, &state);
            if chosen.is_none() {
                notes.push(format!(
                    "{} has no data or Input layer, so the deploy net does not use the \
                     layers of that stage",
                    state.describe()
                ));
            }
        }
    } else if !is_fed(&usual) {
        chosen = fed_net(&usual, &usual.state);
    }
    let chosen = chosen.map_or(usual, Rc::new);
    if chosen.state != State::new(Phase::Test) {
        notes.push(format!(
            "the deploy net is made from the layers of {}",
            chosen.state.describe()
        ));
    }
    Ok(chosen)
}

/// Returns the same net with its training phase and stages, where it can have losses that `chosen` does not have.
pub fn training_net<'a>(model: &Model<'a>, chosen: &Rc<Analysis<'a>>) -> Rc<Analysis<'a>> {
    let mut known = std::iter::once(chosen).chain(&model.analyses);
    let found = known.find(|other| std::ptr::eq(other.net, chosen.net) && other.trains());
    found.cloned().unwrap_or_else(|| {
        let choice = StateChoice {
            phase: Some(Phase::Train),
            ..StateChoice::default()
        };
        let state = intended_states(chosen.net, &choice).swap_remove(0);
        Rc::new(analyse(chosen.net, state, chosen.overrides.clone()))
    })
}

/// Returns an error if a layer to be removed belongs to some stage, and it is unknown which stages were used in training.
pub fn check_variants(
    model: &Model,
    analysis: &Analysis,
    unscored: &[NodeId],
) -> Result<(), String> {
    if model.solver.is_some() || !model.settings.model.stage.is_empty() {
        return Ok(());
    }
    let graph = &analysis.graph;
    let tops = unscored.iter().flat_map(|&id| &graph.node(id).tops);
    let blobs: FxHashSet<&str> = tops.map(|&top| graph.versions[top].name).collect();
    let layers = analysis.net.layers.iter();
    let stages: BTreeSet<&String> = layers
        .filter(|layer| !layer.is_in(&analysis.state))
        .filter(|layer| {
            layer
                .bottoms
                .iter()
                .any(|bottom| blobs.contains(&*bottom.value))
        })
        .flat_map(|layer| layer.include.iter().flat_map(|rule| &rule.stages))
        .collect();
    if stages.is_empty() {
        return Ok(());
    }
    Err(format!(
        "the net has several variants: some layers are used only in stage {}. Use --stage to name the stages that \
         you trained, or give the solver instead of the net",
        listed(stages.iter().map(|stage| quoted(stage)), "or")
    ))
}

fn knows_deploy_stage(layer: &Layer) -> bool {
    let rules = layer.include.iter().chain(&layer.exclude);
    rules
        .flat_map(|rule| rule.stages.iter().chain(&rule.not_stages))
        .any(|stage| stage == DEPLOY_STAGE)
}

/// Analyses the net in `state`. If that state has no data layer, it tries adding the stages of each data layer.
fn fed_net<'a>(usual: &Analysis<'a>, state: &State) -> Option<Analysis<'a>> {
    let sources = usual.net.layers.iter();
    let rules = sources
        .filter(|layer| layer.bottoms.is_empty())
        .flat_map(|layer| &layer.include)
        .filter(|rule| rule.phase.is_none_or(|phase| phase == state.phase));
    let tested = (usual.state.phase == state.phase).then_some(&usual.state.stages);
    let added = tested.into_iter().chain(rules.map(|rule| &rule.stages));
    let widened = added.map(|stages| state.clone().with_stages(stages.clone()));
    std::iter::once(state.clone())
        .chain(widened)
        .take(MOST_TRIED)
        .map(|state| analyse(usual.net, state, usual.overrides.clone()))
        .find(|analysis| is_fed(analysis) && analysis.graph.faults.is_empty())
}

fn usual_net<'a>(model: &Model<'a>) -> Result<Rc<Analysis<'a>>, String> {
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

/// Returns true if the net has layers, and some layer produces every bottom.
fn is_fed(analysis: &Analysis) -> bool {
    analysis.layers().next().is_some() && unmade_blob(analysis).is_none()
}

pub fn unmade_blob<'a>(analysis: &Analysis<'a>) -> Option<&'a str> {
    let mut versions = analysis.graph.versions.iter();
    Some(versions.find(|version| version.producer.is_none())?.name)
}

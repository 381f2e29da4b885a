//! A file does not say which states it is meant for, so this works them out from its rules.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Graph;
use crate::model::{Layer, Net, Phase, State, StateRule};

/// Bounds the work on a file with very many stages.
const MOST_STATES: usize = 16;
const MOST_FREE_STAGES: usize = 6;

/// The parts of the state that the user has fixed.
#[derive(Clone, Default)]
pub struct StateChoice {
    pub phase: Option<Phase>,
    pub stages: Option<Vec<String>>,
    pub level: Option<i64>,
}

/// Never empty, and training states come first.
pub fn intended_states<'a>(net: &'a Net<'a>, choice: &StateChoice) -> Vec<State> {
    let own = net.block.block("state");
    let fixed_phase = choice.phase.or(Phase::of(own));
    let state_for = |phase, rule: Option<&StateRule>| {
        let mut state = State {
            phase,
            ..State::new(phase).merged(own)
        };
        let level = rule.map_or(state.level, |rule| {
            state.level.max(rule.min_level).min(rule.max_level)
        });
        state.level = choice.level.unwrap_or(level);
        state.with_stages(
            choice
                .stages
                .clone()
                .or(rule.map(|rule| rule.stages.clone()))
                .unwrap_or_default(),
        )
    };
    let likely_phase = |rule: Option<&StateRule>| {
        let state = state_for(Phase::Train, rule);
        let is_for_testing = |stage: &String| {
            ["val", "test", "deploy"]
                .iter()
                .any(|word| stage.to_lowercase().starts_with(word))
        };
        let trains = net
            .layers
            .iter()
            .any(|layer| is_loss(layer) && layer.is_in(&state))
            && !state.stages.iter().any(is_for_testing);
        if trains { Phase::Train } else { Phase::Test }
    };

    let mut states = Vec::new();
    let sources = net
        .layers
        .iter()
        .filter(|layer| layer.bottoms.is_empty() && layer.has_rules());
    for source in sources.take(4 * MOST_STATES) {
        let mut candidates = Vec::new();
        for rule in source.include.iter().take(MOST_STATES) {
            candidates.push(state_for(
                fixed_phase
                    .or(rule.phase)
                    .unwrap_or_else(|| likely_phase(Some(rule))),
                Some(rule),
            ));
        }
        if source.exclude.iter().any(|rule| rule.phase.is_some()) {
            candidates.extend(
                [Phase::Train, Phase::Test]
                    .map(|phase| state_for(fixed_phase.unwrap_or(phase), None)),
            );
        } else if source.include.is_empty() {
            candidates.push(state_for(
                fixed_phase.unwrap_or_else(|| likely_phase(None)),
                None,
            ));
        }
        states.extend(candidates.into_iter().filter(|state| source.is_in(state)));
    }
    if states.is_empty() {
        states.push(state_for(
            fixed_phase.unwrap_or_else(|| likely_phase(None)),
            None,
        ));
        // A layer that is only for testing, such as Accuracy, shows that the net is tested too.
        let test = state_for(Phase::Test, None);
        let is_tested = fixed_phase.is_none()
            && net
                .layers
                .iter()
                .any(|layer| layer.is_in(&test) && !layer.is_in(&states[0]));
        if is_tested && Graph::new(net, &test).faults.is_empty() {
            states.push(test);
        }
    }
    states.sort();
    states.dedup();
    states.truncate(MOST_STATES);
    let mut states: Vec<State> = states
        .into_iter()
        .map(|state| completed(net, state, choice))
        .collect();
    states.dedup();
    states
}

fn is_loss(layer: &Layer) -> bool {
    match layer.loss_weights[..] {
        [] => layer.is_named_like_a_loss(),
        _ => layer.loss_weights.iter().any(|weight| weight.value != 0.0),
    }
}

/// Stages and levels of inner layers choose between variants of a net, and the solver supplies them. If the net does
/// not connect without any, this adds the fewest with which it does.
fn completed<'a>(net: &'a Net<'a>, state: State, choice: &StateChoice) -> State {
    let inner = net.layers.iter().filter(|layer| !layer.bottoms.is_empty());
    let rules = inner.flat_map(|layer| layer.include.iter().chain(&layer.exclude));
    let sources = net.layers.iter().filter(|layer| layer.bottoms.is_empty());
    let of_sources: FxHashSet<&String> = sources
        .flat_map(|layer| &layer.include)
        .flat_map(|rule| &rule.stages)
        .collect();
    let named = rules
        .clone()
        .flat_map(|rule| rule.stages.iter().chain(&rule.not_stages));
    let free: BTreeSet<&String> = named
        .filter(|stage| choice.stages.is_none() && !of_sources.contains(stage))
        .collect();
    let stages: Vec<&String> = free.into_iter().take(MOST_FREE_STAGES).collect();
    let bounds = rules
        .flat_map(|rule| [rule.min_level, rule.max_level])
        .filter(|level| i32::try_from(*level).is_ok());
    let levels: Vec<i64> = std::iter::once(state.level)
        .chain(bounds.filter(|_| choice.level.is_none()).take(3))
        .collect();
    if stages.is_empty() && levels.len() == 1 {
        return state;
    }
    let mut subsets: Vec<u32> = (0..1 << stages.len()).collect();
    subsets.sort_by_key(|subset| subset.count_ones());
    let variants = subsets.iter().flat_map(|subset| {
        let chosen = stages
            .iter()
            .enumerate()
            .filter(move |(index, _)| subset >> index & 1 == 1)
            .map(|(_, stage)| (*stage).clone());
        levels
            .iter()
            .map(|&level| State {
                level,
                ..state.clone()
            })
            .map(move |variant| variant.with_stages(chosen.clone()))
    });
    { variants }
        .find(|variant| Graph::new(net, variant).faults.is_empty())
        .unwrap_or(state.clone())
}

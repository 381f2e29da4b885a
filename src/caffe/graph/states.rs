//! Infers which states (phase, stages and level) a net is meant for from its `include` and `exclude` rules.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Graph;

use crate::caffe::model::{Layer, Net, Phase, State, StateRule};

/// The maximum number of combinations of phase, stages and level to check. A net can have very many stages.
const MOST_STATES: usize = 16;
const MOST_FREE_STAGES: usize = 6;
const MOST_FREE_LEVELS: usize = 3;
const MOST_SOURCES: usize = 4 * MOST_STATES;

/// The phase, stages and level that the user has chosen explicitly, if any.
#[derive(Clone, Default)]
pub struct StateChoice {
    pub phase: Option<Phase>,
    pub stages: Option<Vec<String>>,
    pub level: Option<i64>,
}

/// The reason why caffelint did not check every combination of a net's phases, stages and levels.
pub enum StateLimit {
    States(usize),
    /// The net's non-data layers use too many stages or levels to try every combination.
    Variants,
}

/// Returns the combinations of phase, stages and level in which to check the net. There is at least one, and TRAIN comes first.
pub fn intended_states<'a>(net: &'a Net<'a>, choice: &StateChoice) -> Vec<State> {
    let states = asked_states(net, choice).into_iter().take(MOST_STATES);
    let mut states: Vec<State> = states.map(|state| completed(net, state, choice)).collect();
    states.dedup();
    states
}

pub fn state_limit<'a>(net: &'a Net<'a>, choice: &StateChoice) -> Option<StateLimit> {
    let mut sources = sources_with_rules(net).peekable();
    let has_sources = sources.peek().is_some();
    let has_unread_rules = sources
        .enumerate()
        .any(|(index, source)| index >= MOST_SOURCES || source.include.len() > MOST_STATES);
    if has_unread_rules || has_sources && asked_states(net, choice).len() > MOST_STATES {
        return Some(StateLimit::States(MOST_STATES));
    }
    let has_too_many = choice.stages.is_none() && free_stages(net).len() > MOST_FREE_STAGES
        || choice.level.is_none() && free_levels(net).len() > MOST_FREE_LEVELS;
    has_too_many.then_some(StateLimit::Variants)
}

fn sources_with_rules<'a>(net: &'a Net<'a>) -> impl Iterator<Item = &'a Layer<'a>> {
    net.layers
        .iter()
        .filter(|layer| layer.bottoms.is_empty() && layer.has_rules())
}

fn asked_states<'a>(net: &'a Net<'a>, choice: &StateChoice) -> Vec<State> {
    let guesser = Guesser {
        net,
        choice,
        fixed_phase: choice.phase.or(Phase::of(net.block.block("state"))),
    };
    let mut states: Vec<State> = sources_with_rules(net)
        .take(MOST_SOURCES)
        .flat_map(|source| guesser.states_of(source))
        .collect();
    if states.is_empty() {
        states = guesser.plain_states();
    }
    states.sort();
    states.dedup();
    states
}

struct Guesser<'a, 'b> {
    net: &'a Net<'a>,
    choice: &'b StateChoice,
    /// The phase that the user or the net's own `state` field has set.
    fixed_phase: Option<Phase>,
}

impl Guesser<'_, '_> {
    /// Returns each `NetState` that the rules of `source` select. `source` is a layer without bottoms, such as Data.
    fn states_of(&self, source: &Layer) -> Vec<State> {
        let mut states = Vec::new();
        for rule in source.include.iter().take(MOST_STATES) {
            states.push(self.likely_state(Some(rule)));
        }
        if source.exclude.iter().any(|rule| rule.phase.is_some()) {
            for phase in [Phase::Train, Phase::Test] {
                states.push(self.state(self.fixed_phase.unwrap_or(phase), None));
            }
        } else if source.include.is_empty() {
            states.push(self.likely_state(None));
        }
        states.retain(|state| source.is_in(state));
        states
    }

    /// Returns each `NetState` to check when no data layer has a rule that selects a phase, stage or level.
    fn plain_states(&self) -> Vec<State> {
        let likely = self.likely_state(None);
        // A layer that is only for testing, such as Accuracy, shows that the net is tested too.
        let test = self.state(Phase::Test, None);
        let is_tested = self.fixed_phase.is_none()
            && self
                .net
                .layers
                .iter()
                .any(|layer| layer.is_in(&test) && !layer.is_in(&likely));
        if is_tested && Graph::new(self.net, &test).faults.is_empty() {
            vec![likely, test]
        } else {
            vec![likely]
        }
    }

    fn likely_state(&self, rule: Option<&StateRule>) -> State {
        let stated = self.fixed_phase.or(rule.and_then(|rule| rule.phase));
        self.state(stated.unwrap_or_else(|| self.likely_phase(rule)), rule)
    }

    fn likely_phase(&self, rule: Option<&StateRule>) -> Phase {
        let state = self.state(Phase::Train, rule);
        let has_loss = self
            .net
            .layers
            .iter()
            .any(|layer| layer.is_active_loss() && layer.is_in(&state));
        if has_loss && !state.stages.iter().any(|stage| is_for_testing(stage)) {
            Phase::Train
        } else {
            Phase::Test
        }
    }

    /// Returns the net's own `state`, changed as little as possible to satisfy the `include` rule. A phase, stage or
    /// level that the user has chosen takes priority.
    fn state(&self, phase: Phase, rule: Option<&StateRule>) -> State {
        let mut state = State::new(phase).merged(self.net.block.block("state"));
        state.phase = phase;
        let mut stages = Vec::new();
        if let Some(rule) = rule {
            state.level = state.level.max(rule.min_level).min(rule.max_level);
            stages.clone_from(&rule.stages);
        }
        state.level = self.choice.level.unwrap_or(state.level);
        state.with_stages(self.choice.stages.clone().unwrap_or(stages))
    }
}

fn is_for_testing(stage: &str) -> bool {
    let stage = stage.to_lowercase();
    ["val", "test", "deploy"]
        .iter()
        .any(|word| stage.starts_with(word))
}

/// Adds to `state` the fewest stages, and a level, with which every bottom has a producer. Normally the solver would
/// supply these stages and the level.
fn completed<'a>(net: &'a Net<'a>, state: State, choice: &StateChoice) -> State {
    let mut stages = if choice.stages.is_none() {
        free_stages(net)
    } else {
        Vec::new()
    };
    stages.truncate(MOST_FREE_STAGES);
    let mut levels = vec![state.level];
    if choice.level.is_none() {
        levels.extend(free_levels(net).into_iter().take(MOST_FREE_LEVELS));
    }
    if stages.is_empty() && levels.len() == 1 {
        return state;
    }
    let mut subsets: Vec<u32> = (0..1 << stages.len()).collect();
    subsets.sort_by_key(|subset| subset.count_ones());
    for subset in subsets {
        for &level in &levels {
            let chosen = (0..stages.len())
                .filter(|index| subset >> index & 1 == 1)
                .map(|index| stages[index].clone());
            let variant = State {
                level,
                ..state.clone()
            }
            .with_stages(chosen);
            if Graph::new(net, &variant).faults.is_empty() {
                return variant;
            }
        }
    }
    state
}

fn inner_rules<'a>(net: &'a Net<'a>) -> impl Iterator<Item = &'a StateRule> {
    let inner = net.layers.iter().filter(|layer| !layer.bottoms.is_empty());
    inner.flat_map(|layer| layer.include.iter().chain(&layer.exclude))
}

/// Returns the stages that appear in the rules of non-data layers, but in no `include` rule of a data layer.
fn free_stages<'a>(net: &'a Net<'a>) -> Vec<&'a String> {
    let sources = net.layers.iter().filter(|layer| layer.bottoms.is_empty());
    let of_sources: FxHashSet<&String> = sources
        .flat_map(|layer| &layer.include)
        .flat_map(|rule| &rule.stages)
        .collect();
    let named = inner_rules(net).flat_map(|rule| rule.stages.iter().chain(&rule.not_stages));
    let free: BTreeSet<&String> = named.filter(|stage| !of_sources.contains(stage)).collect();
    free.into_iter().collect()
}

fn free_levels<'a>(net: &'a Net<'a>) -> Vec<i64> {
    let bounds = inner_rules(net).flat_map(|rule| [rule.min_level, rule.max_level]);
    let mut seen = FxHashSet::default();
    bounds
        .filter(|level| i32::try_from(*level).is_ok() && seen.insert(*level))
        .collect()
}

//! Lists the net states (phase, level and stages) in which to compare two nets: one for each distinct set of included layers.

use std::collections::BTreeSet;

use crate::caffe::graph::{Graph, StateChoice};
use crate::caffe::model::{Net, Phase, State, StateRule};

/// The maximum number of phase, level and stage combinations to compare. Each stage name doubles their number.
pub const MOST_STATES: usize = 4096;

/// Returns each distinct choice of phase, level and stages for loading the two nets. Returns `None` if there are more
/// than [`MOST_STATES`] choices.
pub fn shared_states(nets: [&Net; 2], choice: &StateChoice) -> Option<Vec<[State; 2]>> {
    let mut states = Vec::new();
    let mut seen = BTreeSet::new();
    for asked in asked_states(nets, choice)? {
        // Caffe always adds the stages in a net's `state { }` block. It uses that block's phase and level only when a
        // solver loads the net.
        let under_solver = nets.map(|net| {
            let own = asked.clone().merged(net.block.block("state"));
            State {
                phase: choice.phase.unwrap_or(own.phase),
                level: choice.level.unwrap_or(own.level),
                ..own
            }
        });
        let under_caller = under_solver.clone().map(|own| State {
            stages: own.stages,
            ..asked.clone()
        });
        for both in [under_caller, under_solver] {
            if seen.insert([0, 1].map(|side| selection(nets[side], &both[side]))) {
                states.push(both);
            }
        }
    }
    // Skip the phase and stage combinations in which neither net can be loaded.
    let connects = |both: &[State; 2]| {
        [0, 1]
            .iter()
            .any(|&side| is_connected(nets[side], &both[side]))
    };
    let loadable: Vec<_> = states
        .iter()
        .filter(|both| connects(both))
        .cloned()
        .collect();
    Some(if loadable.is_empty() {
        states
    } else {
        loadable
    })
}

/// Returns the phase, level and stage combinations to try. The simplest come first, so they are kept when duplicates are removed.
fn asked_states(nets: [&Net; 2], choice: &StateChoice) -> Option<Vec<State>> {
    let layers = nets.iter().flat_map(|net| &net.layers);
    let rules: Vec<&StateRule> = layers
        .flat_map(|layer| layer.include.iter().chain(&layer.exclude))
        .collect();
    let phases = choice
        .phase
        .map_or(vec![Phase::Train, Phase::Test], |phase| vec![phase]);
    let levels = choice
        .level
        .map_or_else(|| levels(&rules), |level| vec![level]);
    let mut stage_sets = vec![choice.stages.clone().unwrap_or_default()];
    let named = rules
        .iter()
        .flat_map(|rule| rule.stages.iter().chain(&rule.not_stages));
    let mut free = named
        .filter(|_| choice.stages.is_none())
        .collect::<BTreeSet<_>>()
        .into_iter();
    loop {
        if phases.len() * levels.len() * stage_sets.len() > MOST_STATES {
            return None;
        }
        let Some(stage) = free.next() else { break };
        for mut set in stage_sets.clone() {
            set.push(stage.clone());
            stage_sets.push(set);
        }
    }
    stage_sets.sort_by_key(Vec::len);
    let mut states = Vec::new();
    for &phase in &phases {
        for stages in &stage_sets {
            for &level in &levels {
                states.push(
                    State {
                        level,
                        ..State::new(phase)
                    }
                    .with_stages(stages.clone()),
                );
            }
        }
    }
    Some(states)
}

/// Returns the levels to try: 0, and the levels on both sides of each `min_level` and `max_level`.
fn levels(rules: &[&StateRule]) -> Vec<i64> {
    let mut levels = BTreeSet::from([0]);
    for rule in rules {
        let (least, most) = (rule.min_level, rule.max_level);
        let near = [least.saturating_sub(1), least, most, most.saturating_add(1)];
        levels.extend(
            near.into_iter()
                .filter(|&level| i32::try_from(level).is_ok()),
        );
    }
    let mut levels = Vec::from_iter(levels);
    levels.sort_by_key(|level| level.abs());
    levels
}

/// Returns the phase and, for each layer, whether `state` includes it.
fn selection(net: &Net, state: &State) -> (Phase, Vec<bool>) {
    let ruled = net.layers.iter().filter(|layer| layer.has_rules());
    (state.phase, ruled.map(|layer| layer.is_in(state)).collect())
}

fn is_connected(net: &Net, state: &State) -> bool {
    let graph = Graph::new(net, state);
    !graph.node_ids().is_empty() && !graph.faults.iter().any(|fault| fault.aborts())
}

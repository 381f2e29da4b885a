use std::fmt;

use super::Block;
use crate::base::keyword::Keyword;
use crate::base::wording::{listed, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Train,
    Test,
}

impl Keyword for Phase {
    const ALL: &'static [Self] = &[Self::Train, Self::Test];

    fn word(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Test => "test",
        }
    }
}

impl Phase {
    pub fn of(block: Block) -> Option<Self> {
        block.choice("phase").map(|phase| {
            if phase.value == "TRAIN" {
                Self::Train
            } else {
                Self::Test
            }
        })
    }
}

/// The phase, stages and level that decide which layers are part of a net.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct State {
    pub phase: Phase,
    pub stages: Vec<String>,
    pub level: i64,
}

impl State {
    pub fn new(phase: Phase) -> Self {
        Self {
            phase,
            stages: Vec::new(),
            level: 0,
        }
    }

    /// Returns this state with a `NetState` block applied. The block overrides the phase and level, and adds its
    /// stages.
    pub fn merged(mut self, block: Block) -> Self {
        self.phase = Phase::of(block).unwrap_or(self.phase);
        self.level = block.int("level").map_or(self.level, |given| given.value);
        self.with_stages(block.texts("stage").map(|stage| stage.value.into_owned()))
    }

    pub fn with_stages(mut self, stages: impl IntoIterator<Item = String>) -> Self {
        self.stages.extend(stages);
        self.stages.sort();
        self.stages.dedup();
        self
    }
}

impl State {
    /// Describes the state for use in a sentence, as in `the TRAIN phase with stage "a" and level 1`.
    pub fn describe(&self) -> String {
        let stages = self
            .stages
            .iter()
            .map(|stage| format!("stage {}", quoted(stage)));
        let level = (self.level != 0).then(|| format!("level {}", self.level));
        let details = listed(stages.chain(level), "and");
        let with = if details.is_empty() { "" } else { " with " };
        format!("the {} phase{with}{details}", Self::new(self.phase))
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.phase == Phase::Train {
            "TRAIN"
        } else {
            "TEST"
        })?;
        for stage in &self.stages {
            write!(f, " stage {}", quoted(stage))?;
        }
        if self.level != 0 {
            write!(f, " level {}", self.level)
        } else {
            Ok(())
        }
    }
}

/// An `include` or `exclude` block.
#[derive(PartialEq)]
pub struct StateRule {
    pub phase: Option<Phase>,
    pub min_level: i64,
    pub max_level: i64,
    pub stages: Vec<String>,
    pub not_stages: Vec<String>,
}

impl StateRule {
    pub(super) fn new(block: Block) -> Self {
        let names = |field| {
            block
                .texts(field)
                .map(|stage| stage.value.into_owned())
                .collect()
        };
        Self {
            phase: Phase::of(block),
            min_level: block.int("min_level").map_or(i64::MIN, |given| given.value),
            max_level: block.int("max_level").map_or(i64::MAX, |given| given.value),
            stages: names("stage"),
            not_stages: names("not_stage"),
        }
    }

    pub fn is_only_a_phase(&self) -> bool {
        self.stages.is_empty()
            && self.not_stages.is_empty()
            && (self.min_level, self.max_level) == (i64::MIN, i64::MAX)
    }

    pub fn is_met_by(&self, state: &State) -> bool {
        self.phase.is_none_or(|phase| phase == state.phase)
            && (self.min_level..=self.max_level).contains(&state.level)
            && self.stages.iter().all(|stage| state.stages.contains(stage))
            && !self
                .not_stages
                .iter()
                .any(|stage| state.stages.contains(stage))
    }
}

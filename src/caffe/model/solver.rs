use std::borrow::Cow;

use super::{Block, Phase, State, Text};
use crate::base::gap::{Cause, Gap};

#[derive(Clone)]
pub enum NetSource<'a> {
    File(Text<'a>),
    Inline(Block<'a>),
}

/// One of the nets that a solver builds.
#[derive(Clone)]
pub struct SolverNet<'a> {
    pub source: NetSource<'a>,
    pub phase: Phase,
    state: Block<'a>,
}

impl SolverNet<'_> {
    /// Returns the phase, stages and level in which the net runs. The solver's settings override the net's own `state`.
    pub fn state(&self, net: Block) -> State {
        State::new(self.phase)
            .merged(net.block("state"))
            .merged(self.state)
    }
}

#[derive(Clone, Copy)]
pub struct Solver<'a> {
    pub block: Block<'a>,
}

impl<'a> Solver<'a> {
    pub const TRAIN_SOURCES: [&'static str; 4] =
        ["net", "net_param", "train_net", "train_net_param"];
    pub const TYPES: [&'static str; 6] =
        ["SGD", "Nesterov", "AdaGrad", "RMSProp", "AdaDelta", "Adam"];

    fn sources(self, field: &'static str) -> Vec<NetSource<'a>> {
        if field.ends_with("_param") {
            self.block.blocks(field).map(NetSource::Inline).collect()
        } else {
            self.block.texts(field).map(NetSource::File).collect()
        }
    }

    /// Returns the training net, then the test nets in Caffe's order. Each `test_iter` without its own test net adds a
    /// test copy of `net`.
    pub fn nets(self) -> Vec<SolverNet<'a>> {
        let first_of =
            |fields: &[&'static str]| fields.iter().flat_map(|field| self.sources(field)).next();
        let mut tests = [self.sources("test_net_param"), self.sources("test_net")].concat();
        let spare = self.block.count("test_iter").saturating_sub(tests.len());
        tests.extend(
            first_of(&["net", "net_param"])
                .into_iter()
                .cycle()
                .take(spare),
        );
        let mut states = self.block.blocks("test_state");
        let mut next_state = || {
            states
                .next()
                .unwrap_or(self.block.absent("test_state", self.block.head()))
        };
        let train = first_of(&Self::TRAIN_SOURCES).map(|source| SolverNet {
            source,
            phase: Phase::Train,
            state: self.block.block("train_state"),
        });
        train
            .into_iter()
            .chain(tests.into_iter().map(|source| SolverNet {
                source,
                phase: Phase::Test,
                state: next_state(),
            }))
            .collect()
    }

    /// Returns the solver type as the `type` field spells it, even if the file uses the older `solver_type`.
    pub fn method(self) -> Cow<'a, str> {
        let old = self.block.choice_or_default("solver_type");
        let upgraded = Self::TYPES
            .into_iter()
            .find(|name| name.eq_ignore_ascii_case(old))
            .unwrap_or(old);
        self.block
            .text("type")
            .map_or(Cow::Borrowed(upgraded), |given| given.value)
    }

    /// Whether the solver has an invalid or unknown field. If so, a setting that seems to be missing could be that field.
    pub fn is_opaque(self) -> bool {
        self.block
            .has_damage_outside(&["net_param", "train_net_param", "test_net_param"])
            || self.has_unknown_fields()
    }

    /// Returns `Ok` if caffelint understands every field of the solver. Otherwise returns the reason for skipping a check.
    pub fn understood(self) -> Result<(), Gap> {
        if self.has_unknown_fields() {
            Err(Cause::UnknownSolverField.into())
        } else if self.is_opaque() {
            Err(Cause::Faulty.into())
        } else {
            Ok(())
        }
    }

    pub fn runs_on_cpu(self) -> bool {
        self.block.choice_or_default("solver_mode") == "CPU"
    }

    /// Whether the solver has a top-level field whose effect caffelint does not know.
    pub fn has_unknown_fields(self) -> bool {
        self.block
            .unknown_fields()
            .iter()
            .any(|unknown_field| unknown_field.within.is_none())
    }
}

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
    /// The solver's word outranks the net's own `state`.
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

    /// The training net, then the test nets in Caffe's order. `net` is tested once for each spare `test_iter`.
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

    /// As `type` spells it, whether that or the older `solver_type` gives it.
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

    /// Whether one of its own fields could not be read, so that what seems absent may be there.
    pub fn is_opaque(self) -> bool {
        self.block
            .has_damage_outside(&["net_param", "train_net_param", "test_net_param"])
            || self.has_unknown_fields()
    }

    /// The reason why the solver is opaque, if it is.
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

    /// Whether it has a fork's field whose effect is not known.
    pub fn has_unknown_fields(self) -> bool {
        self.block
            .unknown_fields()
            .iter()
            .any(|unknown_field| unknown_field.within.is_none())
    }
}

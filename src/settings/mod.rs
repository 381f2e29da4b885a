//! What the user says about a file, beyond its text.

mod config;
pub mod directives;
mod values;

use std::path::PathBuf;

pub use config::Config;
pub use values::{Bytes, DialectChoice, ShapeHint, Vram};

use crate::finding::Severity;
use crate::layers::Engine;
use crate::memory::Mode;
use crate::model::Phase;
use crate::rules::{Rule, Selector};

// Not a doc comment, which clap would take for the help of each command.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "The model")]
pub struct ModelOptions {
    /// Which Caffe will load the file [default: auto]
    #[arg(long, ignore_case = true)]
    pub dialect: Option<DialectChoice>,
    /// A fork's own caffe.proto, in place of a built-in schema
    #[arg(long, value_name = "FILE")]
    pub proto: Option<PathBuf>,
    /// The net's phase [default: those that the file is written for]
    #[arg(long, ignore_case = true)]
    pub phase: Option<Phase>,
    /// A stage of the net's state. Repeatable
    #[arg(long, value_name = "NAME")]
    pub stage: Vec<String>,
    /// The level of the net's state
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub level: Option<i32>,
    /// The shape of a blob that the file leaves open; N keeps the layer's batch size. Repeatable
    #[arg(long, value_name = "BLOB=Nx3x224x224")]
    pub shape: Vec<ShapeHint>,
    /// How Caffe was built [default: memory assumes cuDNN, and what aborts in only one build is a warning]
    #[arg(long, ignore_case = true)]
    pub engine: Option<Engine>,
    /// The GPU's memory, such as 8GiB, or auto to ask nvidia-smi
    #[arg(long, value_name = "SIZE")]
    pub vram: Option<Vram>,
    /// GPU memory that other processes hold, such as 300MiB
    #[arg(long, value_name = "SIZE")]
    pub reserved: Option<Bytes>,
    /// What the memory is for [default: train for a solver or a net with a loss]
    #[arg(long, ignore_case = true)]
    pub mode: Option<Mode>,
    /// Try another batch size for the training net, or for the only net
    #[arg(long, value_name = "N")]
    pub batch_size: Option<std::num::NonZeroU32>,
    /// A .caffemodel that will be loaded into the net
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// The folder that Caffe is started in, against which paths in the files resolve
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
}

impl ModelOptions {
    /// Takes over what a source of higher rank gives.
    fn lay_over(&mut self, higher: &Self) {
        // Either one says which Caffe it is, so it replaces both.
        if higher.dialect.is_some() || higher.proto.is_some() {
            (self.dialect, self.proto) = (higher.dialect, higher.proto.clone());
        }
        if !higher.stage.is_empty() {
            self.stage.clone_from(&higher.stage);
        }
        self.shape.extend_from_slice(&higher.shape);
        self.phase = higher.phase.or(self.phase);
        self.level = higher.level.or(self.level);
        self.engine = higher.engine.or(self.engine);
        self.vram = higher.vram.or(self.vram);
        self.reserved = higher.reserved.or(self.reserved);
        self.mode = higher.mode.or(self.mode);
        self.batch_size = higher.batch_size.or(self.batch_size);
        self.weights = higher.weights.clone().or(self.weights.take());
        self.root = higher.root.clone().or(self.root.take());
    }
}

/// The bounds of `confidence-threshold`.
#[derive(Clone, Copy)]
pub struct Thresholds {
    pub too_high: f32,
    pub too_high_when_evaluated: f32,
    pub too_low: f32,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            too_high: 0.25,
            too_high_when_evaluated: 0.1,
            too_low: 0.001,
        }
    }
}

#[derive(Clone, Default)]
pub struct Settings {
    pub model: ModelOptions,
    /// `None` selects every rule.
    pub select: Option<Vec<Selector>>,
    pub ignore: Vec<Selector>,
    pub severities: Vec<(Selector, Severity)>,
    pub thresholds: Thresholds,
    /// Types that the user's own Caffe has.
    pub layer_types: Vec<String>,
    /// If given, the only types that the deployment target has.
    pub allowed_layer_types: Option<Vec<String>>,
}

impl Settings {
    /// Takes over the model and the choice of rules from a source of higher rank.
    pub fn lay_over(&mut self, higher: &Self) {
        self.model.lay_over(&higher.model);
        if higher.select.is_some() {
            (self.select, self.ignore) = (higher.select.clone(), Vec::new());
        }
        self.ignore.extend_from_slice(&higher.ignore);
    }

    /// A rule's own name outranks its category, and otherwise ignoring outranks selecting.
    pub fn enables(&self, rule: &Rule) -> bool {
        let strength = |selectors: &[Selector]| {
            selectors
                .iter()
                .filter_map(|selector| selector.strength(rule))
                .max()
        };
        self.select.as_deref().map_or(Some(0), strength) > strength(&self.ignore)
    }

    pub fn severity(&self, rule: &Rule) -> Option<Severity> {
        let matching = self
            .severities
            .iter()
            .filter_map(|(selector, severity)| Some((selector.strength(rule)?, *severity)));
        matching
            .max_by_key(|(strength, _)| *strength)
            .map(|(_, severity)| severity)
    }
}

//! What a set-up finds wrong with its layer. Later passes add to it, and `analysis::shapes` words it last.

use std::path::PathBuf;

use smallvec::SmallVec;

use super::mismatch::ShapeMismatch;
use super::{Engine, Shape};
use crate::base::fault::{Certainty, FaultKind};
use crate::base::finding::Fix;
use crate::base::source::Span;

/// The slot of a bottom, and the axis that matters if one does.
pub type BottomAxis = (usize, Option<usize>);

#[derive(Clone)]
pub struct LayerFault {
    pub kind: FaultKind,
    pub span: Span,
    pub problem: Problem,
    /// The bottoms whose shapes are part of it. The last is the one at fault.
    pub involves: SmallVec<[BottomAxis; 2]>,
    pub certainty: Certainty,
    /// Why it is not certain.
    pub caveat: Option<Caveat>,
    /// Forks are known to differ in this check, so it is sure only of a fork that is known exactly.
    pub forks_differ: bool,
    /// A setting is absent.
    pub is_omission: bool,
    /// What a fork would have to have, if the file shows one that more likely has it than not.
    pub need: Option<String>,
    pub fix: Option<Fix>,
    pub guess: Option<Fix>,
}

#[derive(Clone)]
pub enum Problem {
    Shape(ShapeMismatch),
    /// Of this top, or else of the weights.
    EmptyBlob {
        top: Option<usize>,
        shape: Shape,
    },
    HugeBlob {
        top: Option<usize>,
        shape: Shape,
    },
    /// A convolution's buffer for one image.
    HugeColumns {
        columns: Shape,
    },
    /// A failed check of the layer's settings or counts. `predicate` follows the layer's title.
    Refused {
        stage: Stage,
        predicate: String,
        advice: String,
    },
}

/// When Caffe aborts.
#[derive(Clone, Copy)]
pub enum Stage {
    Loading,
    /// While it hands out the `param` blocks.
    Params,
    SetUp,
    Filling,
    /// In this build only.
    Build(Engine),
}

#[derive(Clone)]
pub enum Caveat {
    /// It rests on a set-up that the net's own Caffe has changed, in this file.
    ChangedSource(PathBuf),
    /// The user has not said how Caffe was built.
    UnknownBuild,
    /// The repository has its own pooling or convolution.
    OwnWindows,
    /// The net is as old as the Caffe in which every blob had four axes.
    FourAxisBlobs,
    /// The check was read from a source near the file.
    FoundSource,
    /// The user's fork may have changed this type. `known_from` names the Caffe that has the check.
    ChangedType {
        name: &'static str,
        known_from: Option<&'static str>,
    },
}

impl LayerFault {
    pub(super) fn new(kind: FaultKind, span: Span, problem: Problem) -> Self {
        Self {
            kind,
            span,
            problem,
            involves: SmallVec::new(),
            certainty: Certainty::Aborts,
            caveat: None,
            forks_differ: matches!(
                kind,
                FaultKind::BlobCount | FaultKind::Weights | FaultKind::DetectionHead
            ),
            is_omission: false,
            need: None,
            fix: None,
            guess: None,
        }
    }

    pub(super) fn refused(
        kind: FaultKind,
        span: Span,
        stage: Stage,
        predicate: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        let problem = Problem::Refused {
            stage,
            predicate: predicate.into(),
            advice: advice.into(),
        };
        Self::new(kind, span, problem)
    }

    pub fn aborts(&self) -> bool {
        self.certainty == Certainty::Aborts
    }

    pub fn soften(&mut self, caveat: Caveat) {
        self.certainty = Certainty::Depends;
        self.caveat = Some(caveat);
    }
}

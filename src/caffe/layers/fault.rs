//! The errors found while checking one layer. Later passes add details, and `analysis::shapes` turns them into messages.

use std::path::PathBuf;

use smallvec::SmallVec;

use super::mismatch::ShapeMismatch;
use super::{Engine, Shape};
use crate::base::fault::{Certainty, FaultKind};
use crate::base::finding::Fix;
use crate::base::source::Span;

/// The index of a bottom, and optionally the axis that has the wrong size.
pub type BottomAxis = (usize, Option<usize>);

#[derive(Clone)]
pub struct LayerFault {
    pub kind: FaultKind,
    pub span: Span,
    pub problem: Problem,
    /// The bottoms whose shapes conflict. The error is reported at the last of them.
    pub involves: SmallVec<[BottomAxis; 2]>,
    pub certainty: Certainty,
    /// Why Caffe might accept the layer after all, or `None` if there is no such reason.
    pub caveat: Option<Caveat>,
    /// True if some forks do not make this check. The error is then certain only if the user's exact fork is known.
    pub forks_differ: bool,
    /// True if the error is that a required setting is missing.
    pub is_omission: bool,
    /// A feature of some forks that would make the layer valid. Set only if the net is probably written for one of them.
    pub need: Option<String>,
    pub fix: Option<Fix>,
    pub guess: Option<Fix>,
}

#[derive(Clone)]
pub enum Problem {
    Shape(ShapeMismatch),
    /// A blob has no values. `top` is the index of the top, or `None` for a weight blob.
    EmptyBlob {
        top: Option<usize>,
        shape: Shape,
    },
    HugeBlob {
        top: Option<usize>,
        shape: Shape,
    },
    /// A convolution's column buffer for one image is too large.
    HugeColumns {
        columns: Shape,
    },
    /// The layer has an invalid setting, or a wrong number of bottoms or tops. The message is the layer's type and name,
    /// followed by `predicate`.
    Refused {
        stage: Stage,
        predicate: String,
        advice: String,
    },
}

/// The point at which Caffe aborts.
#[derive(Clone, Copy)]
pub enum Stage {
    Loading,
    /// While Caffe assigns the `param` blocks to the layer's weight blobs.
    Params,
    SetUp,
    Filling,
    /// Only if Caffe was built with this engine.
    Build(Engine),
}

#[derive(Clone)]
pub enum Caveat {
    /// The user's Caffe has changed the C++ code that makes the failed check. Holds the path of the changed file.
    ChangedSource(PathBuf),
    /// The user has not said how Caffe was built.
    UnknownBuild,
    /// The user's repository has its own pooling or convolution code, whose output sizes might differ from Caffe's.
    OwnWindows,
    /// The net may be for an old Caffe, in which every blob had four axes.
    FourAxisBlobs,
    /// The check was inferred from a C++ source file near the prototxt.
    FoundSource,
    /// The user's fork might have changed this layer type. `known_from` names the Caffe version known to reject the layer.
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

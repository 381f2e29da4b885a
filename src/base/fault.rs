//! Defines `Fault`: an error in a prototxt that caffelint finds while it parses the file or analyses the net.

use crate::base::finding::{Finding, Severity};

/// An error found in the prototxt during parsing or analysis. Later, the lint rule for its `kind` reports it to the user.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub finding: Finding,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// The Caffe version that the file is written for is certain to abort.
    Aborts,
    /// Caffe might still load the file: the result depends on the fork or build, or Caffe accepts the text but misreads it.
    Depends,
}

impl Certainty {
    pub fn of(is_sure: bool) -> Self {
        if is_sure { Self::Aborts } else { Self::Depends }
    }
}

impl Fault {
    pub fn with_certainty(self, certainty: Certainty) -> Self {
        Self { certainty, ..self }
    }

    pub fn aborts(&self) -> bool {
        self.certainty == Certainty::Aborts
    }

    /// Returns the kind that decides which lint rule reports this error. It is `OtherForks` if a Caffe fork would accept the
    /// text.
    pub fn reported_as(&self) -> FaultKind {
        match self.finding.need {
            Some(_) => FaultKind::OtherForks,
            None => self.kind,
        }
    }

    pub fn to_finding(&self) -> Finding {
        match self.certainty {
            _ if self.reported_as() == FaultKind::OtherForks => self.finding.clone(),
            Certainty::Aborts => self.finding.clone(),
            Certainty::Depends => {
                let severity = self
                    .finding
                    .severity
                    .map_or(Severity::Warning, |own| own.min(Severity::Warning));
                self.finding.clone().severity(severity)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    Syntax,
    Brace,
    Encoding,
    StandIn,
    Character,
    Comment,
    Backslash,
    Placeholder,
    UnknownField,
    UnknownEnumValue,
    ValueType,
    DuplicateField,
    MissingField,
    LegacyFormat,
    StateRule,
    UnknownBottom,
    DuplicateTop,
    UnknownType,
    /// A layer type or field that exists only in other Caffe forks than the one that the file is checked against.
    OtherForks,
    BlobCount,
    Setting,
    Engine,
    Weights,
    Backward,
    Shape,
    EmptyBlob,
    HugeBlob,
    DetectionHead,
    RegionClasses,
    Anchors,
    YoloHead,
}

impl Finding {
    pub fn of_kind(self, kind: FaultKind) -> Fault {
        Fault {
            kind,
            finding: self,
            certainty: Certainty::Aborts,
        }
    }
}

//! What the passes that build the analysis find.

use crate::finding::Finding;

/// A finding of one of the passes that build the analysis. The rule that claims its kind reports it.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub finding: Finding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    Syntax,
    Brace,
    Encoding,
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
    BlobCount,
    Setting,
    Engine,
    Weights,
    Backward,
    Shape,
    EmptyBlob,
    HugeBlob,
    DetectionHead,
}

impl Finding {
    pub fn of_kind(self, kind: FaultKind) -> Fault {
        Fault {
            kind,
            finding: self,
        }
    }
}

//! The few types and numbers of the protocol that are not written as plain JSON.

use serde::{Deserialize, Serialize};

use crate::base::finding::Severity;

pub const CLASS_SYMBOL: u8 = 5;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TextEdit {
    pub range: Range,
    pub new_text: String,
}

/// Of a completion.
#[derive(Clone, Copy, Serialize)]
#[serde(into = "u8")]
pub enum ItemKind {
    Field = 5,
    Value = 12,
    EnumMember = 20,
}

impl From<ItemKind> for u8 {
    fn from(kind: ItemKind) -> Self {
        kind as Self
    }
}

pub fn severity_number(severity: Severity) -> u8 {
    match severity {
        Severity::Error => 1,
        Severity::Warning => 2,
        Severity::Note => 3,
    }
}

//! What tells a finding from the others of its file. Neither a line nor a message is part of it,
//! since edits move the one and releases reword the other.

use serde::{Deserialize, Serialize};

use crate::base::source::{Span, decode};
use crate::base::wording::clipped;
use crate::caffe::model::Document;
use crate::lint::Diagnostic;
use crate::text::syntax::{Field, ValueKind, literal};

const LONGEST_VALUE: usize = 200;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    pub rule: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub layer: String,
    /// The field that it points at, with its value.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub field: String,
    /// Which of several faults at that place it is.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl Identity {
    pub fn of(document: &Document, diagnostic: &Diagnostic) -> Self {
        let finding = &diagnostic.finding;
        let mut identity = Self {
            rule: diagnostic.rule.name.to_owned(),
            layer: String::new(),
            field: String::new(),
            detail: clipped(&finding.detail, LONGEST_VALUE),
        };
        // It is about the whole file, and not about whatever stands first in it.
        if finding.span == Span::at(0) {
            return identity;
        }
        identity.layer = finding.layer.clone().unwrap_or_default();
        if let Some(field) = field_at(&document.tree.fields, finding.span.start()) {
            identity.field = spelling(&document.source.bytes, field);
        }
        identity
    }

    pub fn without_detail(&self) -> Self {
        Self {
            detail: String::new(),
            ..self.clone()
        }
    }
}

fn field_at(fields: &[Field], offset: usize) -> Option<&Field> {
    let next = fields.partition_point(|field| field.value.start() <= offset);
    let named = fields.get(next).filter(|field| field.name.touches(offset));
    let previous = fields[..next].last();
    named.or(previous.filter(|field| field.value.touches(offset)))
}

/// The same for every way to write one value.
fn spelling(bytes: &[u8], field: &Field) -> String {
    let name = decode(&bytes[field.name.range()]);
    let written = &bytes[field.value.range()];
    let value = match field.kind {
        ValueKind::Block | ValueKind::EmptyList => return name.into_owned(),
        ValueKind::Text => decode(&literal::string(written)).into_owned(),
        ValueKind::Number => match (literal::integer(written), literal::float(written)) {
            (Some(integer), _) => integer.to_string(),
            (None, Some(float)) => (float as f32).to_string(),
            (None, None) => decode(written).into_owned(),
        },
        ValueKind::Word | ValueKind::Broken => decode(written).into_owned(),
    };
    format!("{name}: {}", clipped(&value, LONGEST_VALUE))
}

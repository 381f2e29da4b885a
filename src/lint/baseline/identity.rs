//! The key that identifies a finding within its file. It has no line number, because edits move lines. It has no
//! message, because releases reword messages.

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
    /// The field that the finding points at, with its value.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub field: String,
    /// Distinguishes several findings of one rule at the same field.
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
        // An empty span at offset 0 means the whole file, and not the first field or layer in it.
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

/// Returns `name: value` in a normalised form, so that different spellings of one value, such as `1e-1` and `0.1`,
/// match.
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

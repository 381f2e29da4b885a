//! Reads every field of a block, including unknown fields, with each value in one canonical spelling.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::base::source::{Span, decode};
use crate::caffe::model::Block;
use crate::text::schema::{FieldKind, FieldType};
use crate::text::syntax::{Field, ValueKind, literal};

/// The placeholder for an omitted field that has no default. It differs from every real value, because Caffe often
/// checks whether a field is set.
pub const UNSET: &str = "unset";
/// The placeholder value for a nested block that is present. Even an empty block can enable a feature.
pub const GIVEN: &str = "given";

#[derive(Clone)]
pub struct Setting {
    /// The value as text. The values of a list are joined by commas.
    pub text: String,
    pub span: Span,
    /// The field's schema entry. It is `None` if no schema has the field, or if the value was derived from other
    /// fields.
    pub declared: Option<&'static FieldType>,
    pub is_written: bool,
    /// True if the field is part of a weight filler.
    pub is_filler: bool,
}

/// Settings by path, such as `pooling_param.pad`. The second block with the same name is `name[1]`.
pub type Settings = BTreeMap<String, Setting>;

/// Reads the fields of a layer or a net, except those named in `left_out`.
pub fn read(block: Block, left_out: &[&str]) -> Settings {
    let mut settings = Settings::new();
    collect(block, "", left_out, false, &mut settings);
    settings
}

fn collect(block: Block, prefix: &str, left_out: &[&str], in_filler: bool, found: &mut Settings) {
    let document = block.document;
    let mut blocks_seen = FxHashMap::default();
    for id in block.field_ids() {
        let field = document.tree.field(id);
        let declared = document.types[id as usize];
        let name = document.source.text(field.name);
        if left_out.contains(&&*name) || field.kind == ValueKind::EmptyList {
            continue;
        }
        let is_filler = in_filler || declared.is_some_and(fills_weights);
        let setting = |text| Setting {
            text,
            span: if field.kind == ValueKind::Block {
                field.name
            } else {
                field.span()
            },
            declared,
            is_written: true,
            is_filler,
        };
        let mut path = format!("{prefix}{name}");
        if field.kind != ValueKind::Block {
            let text = spelling(&document.source.bytes, field, declared);
            found
                .entry(path)
                .and_modify(|list| list.text.extend([", ", &text]))
                .or_insert_with(|| setting(text));
            continue;
        }
        let seen = blocks_seen.entry(name).or_insert(0_usize);
        if *seen > 0 {
            path = format!("{path}[{seen}]");
        }
        *seen += 1;
        collect(block.child(id), &format!("{path}."), &[], is_filler, found);
        if !is_filler && (!prefix.is_empty() || declared.is_none()) {
            found.insert(path, setting(GIVEN.to_owned()));
        }
    }
}

/// Returns true for a weight filler. DummyData's filler produces data, so it does not count.
fn fills_weights(field: &FieldType) -> bool {
    let is_filler = field
        .message()
        .is_some_and(|held| held.name == "FillerParameter");
    is_filler && field.name != "data_filler"
}

fn spelling(bytes: &[u8], field: &Field, declared: Option<&FieldType>) -> String {
    let written = &bytes[field.value.range()];
    if field.kind == ValueKind::Text {
        return match str::from_utf8(&literal::string(written)) {
            Ok(text) => literal::quote(text),
            Err(_) => format!("\"{}\"", literal::string(written).escape_ascii()),
        };
    }
    let read = match declared.map(|declared| declared.kind) {
        Some(FieldKind::Float) => literal::float(written).map(|value| float(value as f32)),
        Some(FieldKind::Bool) => literal::boolean(written).map(|value| value.to_string()),
        Some(FieldKind::Enum(values)) => values.value(written).map(str::to_owned),
        _ if field.kind == ValueKind::Number => literal::integer(written)
            .map(|value| value.to_string())
            .or_else(|| literal::float(written).map(|value| value.to_string())),
        _ => None,
    };
    read.unwrap_or_else(|| decode(written).into_owned())
}

pub fn float(value: f32) -> String {
    // Adding 0 turns -0 into 0.
    (value + 0.0).to_string()
}

impl Setting {
    /// Returns the value that Caffe uses if this field is omitted.
    pub fn if_absent(&self) -> String {
        let stated = self
            .declared
            .and_then(|field| Some((field.kind, field.default?)));
        match stated {
            Some((FieldKind::Float, default)) => default.parse().map_or(default.to_owned(), float),
            Some((FieldKind::Text, default)) => literal::quote(default),
            Some((_, default)) => default.to_owned(),
            None => UNSET.to_owned(),
        }
    }
}

/// Returns the field names in a path, without indices such as `[1]`.
pub fn names_in(path: &str) -> impl Iterator<Item = &str> {
    path.split('.')
        .map(|part| part.split_once('[').map_or(part, |(name, _)| name))
}

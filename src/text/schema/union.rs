//! The union schema, which has every field of every known fork. A fork that lacks a field behaves as if the field had
//! its default value from this schema.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{FieldType, MessageType, Schema};

/// Pass this name to [`held_by`] to get the message type of a net's top level.
pub const NET: &str = "net_param";
pub const SOLVER: &str = "solver";

pub fn schema() -> &'static Schema {
    static SCHEMA: LazyLock<&Schema> = LazyLock::new(|| {
        Schema::built_in(include_bytes!(concat!(
            env!("OUT_DIR"),
            "/union.descriptor"
        )))
    });
    &SCHEMA
}

/// Returns the message type of the block named `holder`. The lookup uses the field name, because forks rename messages
/// more often than fields.
pub fn held_by(holder: &str) -> Option<&'static MessageType> {
    static HOLDERS: LazyLock<FxHashMap<&str, &MessageType>> = LazyLock::new(|| {
        // The net's fields come last, so that its `layer` field overrides the V1 field of the same name.
        let fields = schema().fields().chain(schema().net.fields());
        let held = fields.filter_map(|field| Some((field.name, field.message()?)));
        held.chain([(SOLVER, schema().solver)]).collect()
    });
    HOLDERS.get(holder).copied()
}

/// Looks up a field in the block named `holder`. Caffe upgrades V1 layers, so they also have the fields of a current
/// layer.
pub fn field(holder: &str, name: &str) -> Option<&'static FieldType> {
    match held_by(holder)?.field(name) {
        None if holder == "layers" => field("layer", name),
        found => found,
    }
}

pub fn has_field_named(name: &str) -> bool {
    static NAMES: LazyLock<rustc_hash::FxHashSet<&str>> =
        LazyLock::new(|| schema().fields().map(|field| field.name).collect());
    NAMES.contains(name)
}

pub fn field_comment(field: &FieldType) -> Option<&'static str> {
    static COMMENTS: &str = include_str!(concat!(env!("OUT_DIR"), "/field-comments.tsv"));
    let start = format!("{}\t{}\t", field.owner, field.name);
    COMMENTS.lines().find_map(|line| line.strip_prefix(&start))
}

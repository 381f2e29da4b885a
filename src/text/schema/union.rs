//! Every field that caffelint knows of, in any fork. A fork that lacks a field behaves as with its default here.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{FieldType, MessageType, Schema};

/// What stands for the holder of a file's own fields.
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

/// The message that fields of this name hold. Forks rename messages more often than the fields that hold them.
pub fn held_by(holder: &str) -> Option<&'static MessageType> {
    static HOLDERS: LazyLock<FxHashMap<&str, &MessageType>> = LazyLock::new(|| {
        // The net comes last, so that its `layer` outranks that of V1.
        let fields = schema().fields().chain(schema().net.fields());
        let held = fields.filter_map(|field| Some((field.name, field.message()?)));
        held.chain([(SOLVER, schema().solver)]).collect()
    });
    HOLDERS.get(holder).copied()
}

/// A field of the block that `holder` names. A V1 layer is upgraded, so it has the fields of a current one too.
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

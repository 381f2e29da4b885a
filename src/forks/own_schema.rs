//! A fork that is known by its own `caffe.proto`.

use std::sync::{Mutex, PoisonError};

use super::{Dialect, Fork, Origin};
use crate::schema::{self, FieldType, Schema};
use crate::source::Source;

/// Compiles each file once for the life of the process, unless its text changes.
pub fn load_proto(source: &Source) -> Result<Fork, String> {
    static LOADED: Mutex<Vec<(Vec<u8>, Fork)>> = Mutex::new(Vec::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, fork)) = loaded
        .iter()
        .find(|(bytes, _)| bytes[..] == source.bytes[..])
    {
        return Ok(fork.clone());
    }
    let schema = schema::compile(source)?;
    let fork = Fork::with_schema(closest_dialect(schema), schema, Origin::Proto);
    loaded.push((source.bytes.to_vec(), fork.clone()));
    Ok(fork)
}

/// The one with the fewest fields that the fork lacks or declares otherwise, and then with the most in common.
fn closest_dialect(fork: &Schema) -> &'static Dialect {
    let agrees = |field: &FieldType| {
        let theirs = fork.field(field.owner, field.name);
        theirs.is_some_and(|theirs| theirs.is_repeated == field.is_repeated)
    };
    let agreement = |dialect: &&Dialect| -> i64 {
        dialect
            .schema()
            .fields()
            .map(|field| if agrees(field) { 1 } else { -1 })
            .sum()
    };
    Dialect::all()
        .iter()
        .rev()
        .max_by_key(agreement)
        .unwrap_or(Dialect::stock())
}

//! Reads SSD's label maps.

use crate::base::source::Source;
use crate::text::syntax::{self, literal};

/// Returns the number of classes. That is the largest label plus one, because the map may omit the background.
pub fn class_count(source: &Source) -> Result<i64, String> {
    let tree = syntax::parse(source);
    if let Some(fault) = tree.faults.iter().find(|fault| fault.aborts()) {
        return Err(format!(
            "line {}: {}",
            source.position(fault.finding.span.start()).line,
            fault.finding.message
        ));
    }
    let labels = tree
        .fields
        .iter()
        .filter(|field| source.bytes[field.name.range()] == *b"label");
    let largest = labels
        .filter_map(|field| {
            i32::try_from(literal::integer(&source.bytes[field.value.range()])?).ok()
        })
        .max();
    largest
        .map(|largest| i64::from(largest) + 1)
        .ok_or_else(|| "it has no item with a label".to_owned())
}

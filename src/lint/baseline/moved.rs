//! Finds the entries of a file that was moved or renamed since they were recorded.

use std::collections::BTreeMap;

use super::identity::Identity;
use super::stored::{Entries, Tally};
use crate::base::finding::Severity;

/// Returns the old name of a moved file, for a file that has no entries under its current name.
///
/// `gone` lists the recorded files that no longer exist. A candidate must share a finding with this file. It must also
/// have the same file name, or all of its errors must be in this file. The candidate with the longest common path
/// suffix wins.
pub fn former_name<'e>(
    recorded: &'e Entries,
    gone: &'e [String],
    file: &str,
    found: &[Identity],
) -> Option<&'e String> {
    let is_found = |identity: &Identity| {
        (found.iter()).any(|own| own == identity || own.without_detail() == *identity)
    };
    let likeness = |old: &'e String| {
        let entries: &BTreeMap<Identity, Tally> = recorded.get(old)?;
        let ends = old.rsplit('/').zip(file.rsplit('/'));
        let same_parts = ends.take_while(|(old, new)| old == new).count();
        let shared = entries.keys().filter(|identity| is_found(identity)).count();
        let has_all_errors = || {
            let mut entries = entries.iter();
            entries.all(|(identity, tally)| tally.severity < Severity::Error || is_found(identity))
        };
        (shared > 0 && (same_parts > 0 || has_all_errors())).then_some((same_parts, shared, old))
    };
    let (.., old) = gone.iter().filter_map(likeness).max()?;
    Some(old)
}

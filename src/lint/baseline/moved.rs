//! Finds the entries of a file that was moved or renamed since they were recorded.

use std::collections::BTreeMap;

use super::identity::Identity;
use super::stored::{Entries, Tally};
use crate::base::finding::Severity;

/// The recorded name of a file that has no entries under its present name.
///
/// `gone` are the recorded files that no longer exist. One of them must share a finding with this file, and have the same
/// file name or no error that this file lacks. The one whose path ends most like this file's wins.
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

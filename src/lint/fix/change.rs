//! A file's text before and after it is rewritten.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::base::fault::FaultKind;
use crate::base::source::{Source, Span};
use crate::text::syntax;

pub struct Change {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

impl Change {
    /// Whether the change adds a syntax error. This is the final check that stops a buggy fix from damaging a file.
    pub fn has_new_syntax_error(&self) -> bool {
        let before = syntax_faults(&self.before);
        syntax_faults(&self.after)
            .iter()
            .any(|(key, count)| before.get(key).is_none_or(|earlier| earlier < count))
    }
}

/// Counts the syntax errors of each kind. Fixable errors are counted separately, so that fixing one cannot hide a new one.
fn syntax_faults(bytes: &[u8]) -> FxHashMap<(FaultKind, bool), usize> {
    let mut counts = FxHashMap::default();
    for fault in syntax::parse(&Source::new("", bytes.to_owned())).faults {
        *counts
            .entry((fault.kind, fault.finding.fix.is_some()))
            .or_default() += 1;
    }
    counts
}

pub type Changes = BTreeMap<PathBuf, Change>;

pub fn edited(bytes: &[u8], edits: BTreeMap<Span, &str>) -> Vec<u8> {
    let mut fixed = Vec::new();
    let mut copied = 0;
    for (span, text) in edits {
        fixed.extend_from_slice(&bytes[copied..span.start().max(copied)]);
        fixed.extend_from_slice(text.as_bytes());
        copied = span.end().max(copied);
    }
    fixed.extend_from_slice(&bytes[copied..]);
    fixed
}

#[cfg(test)]
mod tests {
    use super::Change;

    #[test]
    fn only_a_syntax_error_that_was_not_there_is_new() {
        let is_new = |before: &str, after: &str| {
            Change {
                before: before.into(),
                after: after.into(),
            }
            .has_new_syntax_error()
        };
        assert!(is_new("a { b: 1 }", "a { b: 1"));
        assert!(is_new("a 1 b: 'x'", "a: 1 b: 'x"));
        assert!(!is_new("a 1 b: 'x", "a: 1 b: 'x"));
    }
}

use rustc_hash::FxHashSet;

use crate::base::finding::Finding;
use crate::base::source::Span;
use crate::caffe::model::{Document, DocumentId};

/// Collects the findings of one rule.
pub struct Findings<'a> {
    current: &'a Document,
    found: Vec<(DocumentId, Finding)>,
    seen: FxHashSet<(DocumentId, Span, String)>,
}

impl<'a> Findings<'a> {
    /// Findings belong to the `current` document, unless the rule passes another document to `push_in`.
    pub fn new(current: &'a Document) -> Self {
        Self {
            current,
            found: Vec::new(),
            seen: FxHashSet::default(),
        }
    }

    pub fn push(&mut self, finding: Finding) {
        self.found.push((self.current.id, finding));
    }

    /// Adds a finding in `document`. One net can be checked in several phases, so a finding with the same span and detail as an
    /// earlier one is dropped.
    pub fn push_in(&mut self, document: &Document, finding: Finding) {
        if self
            .seen
            .insert((document.id, finding.span, finding.detail.clone()))
        {
            self.found.push((document.id, finding));
        }
    }

    pub fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            self.push(finding);
        }
    }

    pub fn into_found(self) -> Vec<(DocumentId, Finding)> {
        self.found
    }
}

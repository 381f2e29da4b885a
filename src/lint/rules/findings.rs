use crate::base::finding::Finding;
use crate::caffe::model::{Document, DocumentId};

/// Where a rule puts what it finds.
pub struct Findings<'a> {
    current: &'a Document,
    found: Vec<(DocumentId, Finding)>,
}

impl<'a> Findings<'a> {
    /// A finding lies in `current`, unless the rule names another document.
    pub fn new(current: &'a Document) -> Self {
        Self {
            current,
            found: Vec::new(),
        }
    }

    pub fn push(&mut self, finding: Finding) {
        self.push_in(self.current, finding);
    }

    pub fn push_in(&mut self, document: &Document, finding: Finding) {
        self.found.push((document.id, finding));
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

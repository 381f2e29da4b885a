//! The fixes that are applied in one round. Their edits do not overlap or touch.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::edited;
use crate::base::fix::{Edit, FileEdits};
use crate::base::source::{Source, Span};

/// The pending edits of each file, keyed by the file's canonical path.
#[derive(Default)]
pub struct Round<'r>(BTreeMap<PathBuf, EditedFile<'r>>);

struct EditedFile<'r> {
    source: &'r Arc<Source>,
    edits: BTreeMap<Span, &'r str>,
}

impl EditedFile<'_> {
    fn collides_with(&self, edit: &Edit) -> bool {
        let mut earlier = self.edits.range(..Span::at(edit.span.end() + 1));
        earlier
            .next_back()
            .is_some_and(|(other, _)| other.end() >= edit.span.start())
    }
}

impl<'r> Round<'r> {
    /// Adds all parts of a fix and returns true. If any of its edits touches an earlier edit, adds nothing and returns
    /// false.
    pub fn take(&mut self, parts: &[(PathBuf, FileEdits<'r>)]) -> bool {
        let is_blocked = |(identity, part): &(PathBuf, FileEdits)| {
            self.0.get(identity).is_some_and(|file| {
                !(Arc::ptr_eq(file.source, part.source) || file.source.has_text_of(part.source))
                    || part.edits.iter().any(|edit| file.collides_with(edit))
            })
        };
        if parts.iter().any(is_blocked) {
            return false;
        }
        for (identity, part) in parts {
            let file = self.0.entry(identity.clone()).or_insert(EditedFile {
                source: part.source,
                edits: BTreeMap::new(),
            });
            let edits = part
                .edits
                .iter()
                .map(|edit| (edit.span, edit.text.as_str()));
            file.edits.extend(edits);
        }
        true
    }

    /// Yields each file's canonical path, its old text and its new text.
    pub fn into_texts(self) -> impl Iterator<Item = (PathBuf, &'r Source, Vec<u8>)> {
        self.0.into_iter().map(|(identity, file)| {
            let text = edited(&file.source.bytes, file.edits);
            (identity, &**file.source, text)
        })
    }
}

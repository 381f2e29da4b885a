//! A cure for one finding, with all of its edits in all files.

use std::sync::Arc;

use crate::base::source::{Source, Span};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn new(span: Span, text: impl Into<String>) -> Self {
        Self {
            span,
            text: text.into(),
        }
    }
}

/// A fix is applied or exported whole, or not at all. Its edits are private, so that a reader gets them only with their files.
#[derive(Clone, Debug)]
pub struct Fix {
    pub title: String,
    /// True if the net computes the same afterwards, or if the text had only one possible meaning.
    pub safe: bool,
    /// A file of `None` is the file of the finding.
    edits: Vec<(Option<Arc<Source>>, Edit)>,
}

/// The part of a fix that lies in one file. The edits are sorted, and none is repeated.
pub struct FileEdits<'a> {
    pub source: &'a Arc<Source>,
    pub edits: Vec<&'a Edit>,
}

impl Fix {
    /// An unsafe fix, with edits in the file of its finding.
    pub fn new(title: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self {
            title: title.into(),
            safe: false,
            edits: edits.into_iter().map(|edit| (None, edit)).collect(),
        }
    }

    /// An unsafe fix whose edits each name their file.
    pub fn in_files<'a>(
        title: impl Into<String>,
        edits: impl IntoIterator<Item = (&'a Arc<Source>, Edit)>,
    ) -> Self {
        let owned = |(source, edit): (&Arc<Source>, Edit)| (Some(source.clone()), edit);
        Self {
            edits: edits.into_iter().map(owned).collect(),
            ..Self::new(title, [])
        }
    }

    /// A safe fix of one edit.
    pub fn replace(span: Span, text: impl Into<String>, title: impl Into<String>) -> Self {
        Self::new(title, [Edit::new(span, text)]).safe_if(true)
    }

    /// Corrects a spelling. This is unsafe, because the name in the file may be a fork's: GELU is not a misspelt ELU.
    pub fn near_spelling(span: Span, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(format!("Write {text}"), [Edit::new(span, text)])
    }

    pub fn safe_if(self, safe: bool) -> Self {
        Self { safe, ..self }
    }

    /// All the edits, by file. `own` is the file of the finding.
    pub fn by_file<'a>(&'a self, own: &'a Arc<Source>) -> Vec<FileEdits<'a>> {
        let mut parts: Vec<FileEdits> = Vec::new();
        for (file, edit) in &self.edits {
            let source = file.as_ref().unwrap_or(own);
            match parts
                .iter_mut()
                .find(|part| part.source.path == source.path)
            {
                Some(part) => part.edits.push(edit),
                None => parts.push(FileEdits {
                    source,
                    edits: vec![edit],
                }),
            }
        }
        for part in &mut parts {
            part.edits.sort();
            part.edits.dedup();
        }
        parts
    }

    /// Takes a fix of one file apart, to build a larger one from its edits.
    pub fn into_edits(self) -> Vec<Edit> {
        debug_assert!(self.edits.iter().all(|(file, _)| file.is_none()));
        self.edits.into_iter().map(|(_, edit)| edit).collect()
    }
}

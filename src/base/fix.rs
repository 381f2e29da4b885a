//! Fixes. A fix holds all the edits that resolve one finding, in one file or several.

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

/// A set of edits that must be applied together or not at all. The edits can be in several files, so callers get them grouped by
/// file from [`Fix::by_file`].
#[derive(Clone, Debug)]
pub struct Fix {
    pub title: String,
    /// True if the net computes the same result after the fix, or if the original text had only one possible meaning.
    pub safe: bool,
    /// Each edit with its file. `None` means the file of the finding.
    edits: Vec<(Option<Arc<Source>>, Edit)>,
}

/// The edits of a fix that apply to one file, sorted and without duplicates.
pub struct FileEdits<'a> {
    pub source: &'a Arc<Source>,
    pub edits: Vec<&'a Edit>,
}

impl Fix {
    /// Creates a fix that needs `--unsafe-fixes`. All of its edits are in the file that contains the finding.
    pub fn new(title: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self {
            title: title.into(),
            safe: false,
            edits: edits.into_iter().map(|edit| (None, edit)).collect(),
        }
    }

    /// Creates a fix that needs `--unsafe-fixes`, from (file, edit) pairs.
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

    /// Creates a fix that replaces `span` with `text`. It is marked as safe, so a plain `--fix` applies it.
    pub fn replace(span: Span, text: impl Into<String>, title: impl Into<String>) -> Self {
        Self::new(title, [Edit::new(span, text)]).safe_if(true)
    }

    /// Creates a fix for a misspelt name. It needs `--unsafe-fixes`, because the name might be valid in a fork: for example, GELU
    /// looks like a typo of ELU but is a real layer type.
    pub fn near_spelling(span: Span, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(format!("Write {text}"), [Edit::new(span, text)])
    }

    pub fn safe_if(self, safe: bool) -> Self {
        Self { safe, ..self }
    }

    /// Returns the edits grouped by file. `own` is the file of the finding.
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

    /// Returns the edits of a single-file fix, so that the caller can combine them into a larger fix.
    pub fn into_edits(self) -> Vec<Edit> {
        debug_assert!(self.edits.iter().all(|(file, _)| file.is_none()));
        self.edits.into_iter().map(|(_, edit)| edit).collect()
    }
}

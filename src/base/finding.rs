//! Findings: a message about a place in a file, with an optional fix.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use crate::base::fix::{Edit, Fix};
use crate::base::fork_need::ForkNeed;
use crate::base::gap::Remedy;
use crate::base::help::Help;
use crate::base::keyword::Keyword;
use crate::base::source::{Source, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl Keyword for Severity {
    const ALL: &'static [Self] = &[Self::Note, Self::Warning, Self::Error];

    fn word(self) -> &'static str {
        self.name()
    }
}

/// A second place in the source that helps to explain a finding.
#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub text: String,
    /// The file that contains `span`, or `None` if it is the same file as the finding's.
    pub file: Option<Arc<Source>>,
}

#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub span: Span,
    /// Says what is wrong, using the names and numbers from the user's file.
    pub message: String,
    pub help: Help,
    /// A short text that is printed under the code at `span`.
    pub label: String,
    pub related: Vec<Label>,
    pub layer: Option<String>,
    /// The phases and stages (such as TRAIN) in which the finding occurs. Empty if it occurs in all that were checked.
    pub states: Vec<String>,
    /// Overrides the rule's default severity.
    pub severity: Option<Severity>,
    /// Groups similar findings. If several findings in a file have the same rule and subject, the `pretty` format
    /// prints the first and counts the rest.
    pub subject: Option<String>,
    /// If true, findings are grouped by `subject` across all files of the run, not only within one file.
    pub is_once_a_run: bool,
    /// True if the finding says that something is missing. If the prototxt is a template, a script might add that part later.
    pub is_omission: bool,
    /// Distinguishes this finding from others at the same place. Baseline files store this value, so it must not contain message
    /// text, which changes between releases.
    pub detail: String,
    /// The number of bytes by which the GPU memory budget is exceeded. A baseline stops hiding the finding if this number grows
    /// too much.
    pub excess_bytes: Option<u64>,
    pub need: Option<Box<ForkNeed>>,
    pub fix: Option<Fix>,
    /// A fix that uses a guessed value. Only editors offer it, because there the user sees the value.
    pub guess: Option<Box<Fix>>,
}

impl Finding {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            ..Self::default()
        }
    }

    pub fn help(mut self, advice: impl Into<String>) -> Self {
        self.help.advice = advice.into();
        self
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        self.notes([note.into()])
    }

    pub fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.help.notes.extend(notes);
        self
    }

    /// Adds a note that names a flag or a command. caffelint's web page has no flags, so it omits the note and shows a
    /// control for `remedy`.
    pub fn on_command_line(mut self, note: &str, remedy: Option<Remedy>) -> Self {
        if !note.is_empty() {
            self.help.flag_note = Some(note.to_owned());
            self.help.remedy = remedy.map(Box::new);
        }
        self
    }

    /// Offers `name` as a replacement for `span`, but only as an editor's quick fix. Used when the name is too uncertain for
    /// `--fix`.
    pub fn suggesting(mut self, span: Span, name: Option<impl Into<String>>) -> Self {
        if let Some(name) = name.filter(|_| self.fix.is_none()) {
            self.guess = Some(Box::new(Fix::near_spelling(span, name).safe_if(false)));
        }
        self
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            ..self
        }
    }

    pub fn related(mut self, span: Span, text: impl Into<String>) -> Self {
        self.related.push(Label {
            span,
            text: text.into(),
            file: None,
        });
        self
    }

    /// Adds a related place that is in a different file from the finding.
    pub fn related_in(mut self, file: &Arc<Source>, span: Span, text: impl Into<String>) -> Self {
        self.related.push(Label {
            span,
            text: text.into(),
            file: Some(file.clone()),
        });
        self
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self {
            severity: Some(severity),
            ..self
        }
    }

    pub fn omission_if(self, is_omission: bool) -> Self {
        Self {
            is_omission,
            ..self
        }
    }

    pub fn omission(self) -> Self {
        self.omission_if(true)
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self {
            detail: detail.into(),
            ..self
        }
    }

    pub fn once_for(self, subject: impl Into<String>) -> Self {
        Self {
            subject: Some(subject.into()),
            ..self
        }
    }

    pub fn once_a_run_for(self, subject: impl Into<String>) -> Self {
        Self {
            is_once_a_run: true,
            ..self.once_for(subject)
        }
    }

    /// Marks the finding as the use of a fork's feature. All such findings of a file become one `needs-fork` note.
    pub fn needs(self, need: ForkNeed) -> Self {
        Self {
            need: Some(Box::new(need)),
            ..self
        }
    }

    pub fn guess(self, guess: Option<Fix>) -> Self {
        Self {
            guess: guess.map(Box::new),
            ..self
        }
    }

    pub fn fix(self, fix: impl Into<Option<Fix>>) -> Self {
        Self {
            fix: fix.into(),
            ..self
        }
    }
}

//! What every pass has to say: a message at a place, and perhaps how to fix it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use crate::base::fix::{Edit, Fix};
use crate::base::gap::Remedy;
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

/// A place that helps to explain a finding.
#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub text: String,
    /// The file that `span` lies in, if that is not the finding's own.
    pub file: Option<Arc<Source>>,
}

/// Something that a file takes from a fork. All of a file's needs make one note.
#[derive(Clone, Debug)]
pub struct ForkNeed {
    /// As it reads after "a fork with".
    pub what: String,
    /// The forks that are known to have it.
    pub known_in: Option<String>,
}

/// What an interface without flags needs in place of a help text that names one.
#[derive(Clone, Debug)]
pub struct FlagAdvice {
    pub plain_help: String,
    /// None if the interface already shows what the flag would.
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub span: Span,
    /// What is wrong, in the user's names and numbers.
    pub message: String,
    /// What Caffe will do, and what to change.
    pub help: String,
    /// Set if `help` ends in advice on a flag.
    pub flag_advice: Option<Box<FlagAdvice>>,
    /// Drawn under `span`.
    pub label: String,
    pub related: Vec<Label>,
    pub layer: Option<String>,
    /// The names of the states in which it holds. Empty if it holds in all that its net is loaded in.
    pub states: Vec<String>,
    /// Where it differs from the rule's own.
    pub severity: Option<Severity>,
    /// Of a file's findings with one rule and one subject, `pretty` draws the first and counts the rest.
    pub subject: Option<String>,
    /// The same goes for the files of a run.
    pub is_once_a_run: bool,
    /// Something is absent, which in a template a script may fill in.
    pub is_omission: bool,
    /// What tells it from other faults at its place. A baseline stores it, so it is data and never a sentence.
    pub detail: String,
    /// How far a budget is exceeded. A baseline hides no more than it has recorded.
    pub excess_bytes: Option<u64>,
    pub need: Option<ForkNeed>,
    pub fix: Option<Fix>,
    /// Adds what is missing, with a value that is made up. Only an editor offers it, where the user sees the value.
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

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: help.into(),
            flag_advice: None,
            ..self
        }
    }

    /// Ends the help with a sentence that names a flag or a command. The web page shows a control for `remedy` instead.
    pub fn on_command_line(mut self, sentence: &str, remedy: Option<Remedy>) -> Self {
        if !sentence.is_empty() {
            let plain_help = self.help.clone();
            self.flag_advice
                .get_or_insert(Box::new(FlagAdvice { plain_help, remedy }));
            self.help = format!("{} {sentence}", self.help).trim_start().to_owned();
        }
        self
    }

    /// Lets an editor write the name that the help suggests, where that is too uncertain to be the fix.
    pub fn suggesting(mut self, span: Span, name: Option<impl Into<String>>) -> Self {
        if let Some(name) = name.filter(|_| self.fix.is_none()) {
            self.guess = Some(Box::new(Fix::near_spelling(span, name).safe_if(false)));
        }
        self
    }

    /// The help without its advice on flags.
    pub fn plain_help(&self) -> &str {
        self.flag_advice
            .as_ref()
            .map_or(&self.help, |advice| &advice.plain_help)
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

    /// A related place in another file than the finding's own.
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

    pub fn needs(self, what: String, known_in: Option<String>) -> Self {
        Self {
            need: Some(ForkNeed {
                what: what.clone(),
                known_in,
            }),
            ..self.once_a_run_for(what)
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

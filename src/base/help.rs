//! The advice that comes with a finding.

use crate::base::gap::Remedy;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Help {
    /// What to change and what Caffe will do, in at most three sentences.
    pub advice: String,
    /// A numbered list of changes, which `advice` introduces.
    pub steps: Vec<String>,
    /// Background that the user needs in order to judge the finding, such as an assumption that caffelint made.
    pub notes: Vec<String>,
    /// A note that names a flag or a command. The web page has neither, so it leaves this note out.
    pub flag_note: Option<String>,
    /// `flag_note` suggests a command-line flag. The web page has no flags, so it shows this button or input field.
    pub remedy: Option<Box<Remedy>>,
}

impl Help {
    pub fn is_empty(&self) -> bool {
        self.advice.is_empty()
    }

    /// Sets the advice to a list of changes. A single change needs no list.
    pub fn set_steps(&mut self, steps: Vec<String>) {
        if steps.len() > 1 {
            self.advice = format!("Make {} changes:", steps.len());
            self.steps = steps;
        } else {
            self.advice = steps.concat();
        }
    }

    pub fn without_flags(&self) -> Self {
        Self {
            flag_note: None,
            ..self.clone()
        }
    }

    /// Returns one line for the advice, one for each step, and one for all of the notes.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.advice.clone()];
        let steps = (1..).zip(&self.steps);
        lines.extend(steps.map(|(number, step)| format!("{number}. {step}")));
        let notes = self.notes.iter().chain(&self.flag_note);
        let notes = Vec::from_iter(notes.map(String::as_str));
        if !notes.is_empty() {
            lines.push(format!("Note: {}", notes.join(" ")));
        }
        lines
    }

    /// Returns the whole help on one line.
    pub fn paragraph(&self) -> String {
        self.lines().join(" ")
    }
}

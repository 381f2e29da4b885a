//! Gathers a finding that several files have in the same words.

use rustc_hash::FxHashMap;

use crate::finding::Severity;
use crate::lint::{Diagnostic, FileReport};
use crate::source::Source;

pub type Located<'a> = (&'a Source, &'a Diagnostic);

pub struct Repeated<'a> {
    pub first: Located<'a>,
    /// One for each other file.
    pub others: Vec<Located<'a>>,
}

impl Repeated<'_> {
    pub fn severity(&self) -> Severity {
        self.first.1.severity
    }
}

/// In the order of their first places.
pub fn gather(reports: &[FileReport]) -> Vec<Repeated<'_>> {
    let mut gathered: Vec<Repeated> = Vec::new();
    let mut places = FxHashMap::default();
    for report in reports {
        // A file may say the same twice, and its second goes with the second of another file.
        let mut earlier_in_file = FxHashMap::default();
        for diagnostic in &report.diagnostics {
            let located = (&*report.source, diagnostic);
            let words = (
                diagnostic.rule.name,
                diagnostic.severity as u8,
                &diagnostic.finding.message,
            );
            let turn: &mut usize = earlier_in_file.entry(words).or_default();
            *turn += 1;
            let place = *places.entry((words, *turn)).or_insert(gathered.len());
            match gathered.get_mut(place) {
                Some(repeated) => repeated.others.push(located),
                None => gathered.push(Repeated {
                    first: located,
                    others: Vec::new(),
                }),
            }
        }
    }
    gathered
}

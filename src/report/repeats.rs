//! Gathers the findings that say the same, so that `pretty` shows each once.

use rustc_hash::FxHashMap;

use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::lint::rules::Rule;
use crate::lint::{Diagnostic, FileReport};

pub type Located<'a> = (&'a Source, &'a Diagnostic);

pub struct Repeated<'a> {
    pub first: Located<'a>,
    /// How many more places its own file has.
    pub below: usize,
    /// The first place in each other file.
    pub others: Vec<Located<'a>>,
    /// All of its places.
    pub count: usize,
}

impl Repeated<'_> {
    pub fn rule(&self) -> &'static Rule {
        self.first.1.rule
    }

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
        for repeated in by_subject(report) {
            let Diagnostic {
                rule,
                severity,
                finding,
                ..
            } = repeated.first.1;
            let subject = finding.subject.as_ref().filter(|_| finding.is_once_a_run);
            let words = (
                rule.name,
                *severity as u8,
                subject.unwrap_or(&finding.message),
            );
            let turn: &mut usize = earlier_in_file.entry(words).or_default();
            *turn += 1;
            let place = *places.entry((words, *turn)).or_insert(gathered.len());
            match gathered.get_mut(place) {
                Some(earlier) => {
                    earlier.others.push(repeated.first);
                    earlier.count += repeated.count;
                }
                None => gathered.push(repeated),
            }
        }
    }
    gathered
}

/// The first finding on a subject stands for the file's others.
fn by_subject(report: &FileReport) -> Vec<Repeated<'_>> {
    let mut gathered: Vec<Repeated> = Vec::new();
    let mut places = FxHashMap::default();
    for diagnostic in &report.diagnostics {
        let place = match &diagnostic.finding.subject {
            Some(subject) => *places
                .entry((diagnostic.rule.name, diagnostic.severity as u8, subject))
                .or_insert(gathered.len()),
            None => gathered.len(),
        };
        match gathered.get_mut(place) {
            Some(first) => {
                first.below += 1;
                first.count += 1;
            }
            None => gathered.push(Repeated {
                first: (&report.source, diagnostic),
                below: 0,
                others: Vec::new(),
                count: 1,
            }),
        }
    }
    gathered
}

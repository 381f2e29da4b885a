//! Groups identical findings, so that the `pretty` format shows each only once.

use rustc_hash::FxHashMap;

use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::lint::rules::Rule;
use crate::lint::{Diagnostic, FileReport};

pub type Located<'a> = (&'a Source, &'a Diagnostic);

pub struct Repeated<'a> {
    pub first: Located<'a>,
    /// The number of further occurrences in the same file as `first`.
    pub below: usize,
    /// The first occurrence in each other file.
    pub others: Vec<Located<'a>>,
    /// The total number of occurrences.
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

/// Returns the groups of identical findings, in the order of their first occurrence.
pub fn gather(reports: &[FileReport]) -> Vec<Repeated<'_>> {
    let mut gathered: Vec<Repeated> = Vec::new();
    let mut places = FxHashMap::default();
    for report in reports {
        // A file may have the same message twice. Its second occurrence is grouped with the second
        // occurrence in other files.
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

/// Groups one file's findings by rule and subject. The first finding of each group represents the
/// others.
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

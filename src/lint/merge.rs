//! Merges the reports that several models produce for the same file.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::rules::Check;
use super::{Diagnostic, FileReport, collect, coverage};
use crate::base::source::Span;

/// Returns one report for each file, sorted by path and without duplicate findings. Reports on different texts of one
/// file stay separate, because a span is valid only in its own text.
pub fn merge(mut reports: Vec<FileReport>) -> Vec<FileReport> {
    reports.sort_by(|left, right| {
        (!left.is_whole, &left.source.path).cmp(&(!right.is_whole, &right.source.path))
    });
    let mut merged: Vec<FileReport> = Vec::new();
    let mut places: FxHashMap<PathBuf, Vec<usize>> = FxHashMap::default();
    for report in reports {
        let versions = places.entry(report.identity.clone()).or_default();
        match versions
            .iter()
            .find(|&&place| merged[place].source.has_text_of(&report.source))
        {
            Some(&place) => merged[place].absorb(report),
            None => {
                versions.push(merged.len());
                merged.push(report);
            }
        }
    }
    merged.sort_by(|left, right| left.source.path.cmp(&right.source.path));
    merged
}

impl Diagnostic {
    fn key(&self) -> (&'static str, Span, String) {
        (
            self.rule.name,
            self.finding.span,
            self.finding.detail.clone(),
        )
    }

    fn is_unused_suppression(&self) -> bool {
        matches!(self.rule.check, Check::UnusedSuppression)
    }

    fn is_worse_than(&self, other: &Self) -> bool {
        (self.severity, self.finding.excess_bytes) > (other.severity, other.finding.excess_bytes)
    }
}

impl FileReport {
    pub fn says_the_same(&self, other: &Self) -> bool {
        let words = |found: &Diagnostic| {
            let finding = &found.finding;
            let related: Vec<Span> = finding.related.iter().map(|label| label.span).collect();
            (
                found.key(),
                found.severity,
                finding.message.clone(),
                finding.help.clone(),
                related,
            )
        };
        self.source.has_text_of(&other.source)
            && self
                .diagnostics
                .iter()
                .map(words)
                .eq(other.diagnostics.iter().map(words))
    }

    /// Merges another report on the same text into this report.
    pub(super) fn absorb(&mut self, other: Self) {
        for entry in other.not_checked {
            coverage::add(&mut self.not_checked, entry);
        }
        if other.is_whole || !self.is_whole {
            // A suppression comment is unused only if it is unused in every model that loads the file.
            let unused = other
                .diagnostics
                .iter()
                .filter(|found| found.is_unused_suppression());
            let unused: FxHashSet<_> = unused.map(Diagnostic::key).collect();
            self.diagnostics
                .retain(|own| !own.is_unused_suppression() || unused.contains(&own.key()));
        }
        let known: FxHashMap<_, usize> = self
            .diagnostics
            .iter()
            .map(Diagnostic::key)
            .zip(0..)
            .collect();
        for diagnostic in other.diagnostics {
            match known.get(&diagnostic.key()) {
                Some(&at) if diagnostic.is_worse_than(&self.diagnostics[at]) => {
                    self.diagnostics[at] = diagnostic
                }
                None if !diagnostic.is_unused_suppression() => self.diagnostics.push(diagnostic),
                _ => {}
            }
        }
        collect::sort(&mut self.diagnostics);
    }
}

//! Makes sure that no output quotes a file outside the repository.
//!
//! A pull request can name any file in a solver's `net` field. The faults of that file are still reported, but at the
//! `net` field and without the file's text.

use std::sync::Arc;

use crate::base::files::Boundary;
use crate::base::finding::Finding;
use crate::base::source::{Source, Span};
use crate::lint::FileReport;
use crate::project::{ModelFile, ModelSet};

pub(super) fn withhold_text(set: &ModelSet, reports: &mut [FileReport]) {
    if set.files.iter().all(|file| file.is_asked)
        || reports.iter().all(|report| report.diagnostics.is_empty())
    {
        return;
    }
    let files = set.project.files;
    let asked = set.files.iter().filter(|file| file.is_asked);
    let boundaries: Vec<_> = asked
        .map(|file| Boundary::around(files, file.identity()))
        .collect();
    let is_outside = |file: &&ModelFile| {
        (boundaries.iter())
            .all(|boundary| boundary.is_repository() && !boundary.contains(files, file.identity()))
    };
    let outside: Vec<&ModelFile> = set.files.iter().filter(is_outside).collect();
    let is_withheld = |source: &Arc<Source>| {
        outside
            .iter()
            .any(|file| file.document().source.path == source.path)
    };
    let mut moved = Vec::new();
    for report in reports.iter_mut() {
        let is_outside = is_withheld(&report.source);
        for found in &mut report.diagnostics {
            let mut others = found
                .finding
                .related
                .iter()
                .filter_map(|label| Some((label.file.as_ref()?, label.span)));
            let place = if is_outside {
                Some((&report.source, found.finding.span))
            } else {
                others.find(|(source, _)| is_withheld(source))
            };
            if let Some((source, span)) = place {
                found.finding = without_text(found.finding.span, found.rule.summary, source, span);
            }
        }
        if is_outside {
            report.not_checked.clear();
            moved.push((
                report.identity.clone(),
                std::mem::take(&mut report.diagnostics),
            ));
        }
    }
    for (identity, mut diagnostics) in moved {
        let naming_field = |report: &FileReport| {
            let solver = set
                .files
                .iter()
                .find(|file| file.identity() == report.identity)?;
            let mut named = solver.named_nets.iter();
            Some(
                named
                    .find(|named| set.files[named.file].identity() == identity)?
                    .span,
            )
        };
        let inside = (0..reports.len()).filter(|&at| !is_withheld(&reports[at].source));
        let Some(at) =
            inside.min_by_key(|&at| (naming_field(&reports[at]).is_none(), !reports[at].is_whole))
        else {
            continue;
        };
        let span = naming_field(&reports[at]).unwrap_or_default();
        diagnostics
            .iter_mut()
            .for_each(|found| found.finding.span = span);
        reports[at].diagnostics.extend(diagnostics);
    }
}

/// Returns a finding at `span` that gives only the rule's summary and the line number of `place` in the outside file.
fn without_text(span: Span, summary: &str, outside: &Source, place: Span) -> Finding {
    let path = outside.path.display();
    let line = outside.position(place.start()).line;
    let summary = summary.trim_end_matches('.');
    Finding::new(
        span,
        format!("line {line} of {path} has this fault: {summary}"),
    )
    .help(format!(
        "Pass {path} on the command line too, to see the details and to allow fixes. That \
             file is outside this repository, so caffelint does not quote or change it."
    ))
    .detail(format!("{path}:{}", place.start()))
}

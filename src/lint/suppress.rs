//! Removes the findings that `# caffelint: ignore` comments suppress, and reports the comments that suppress nothing.

use rustc_hash::FxHashMap;

use super::Diagnostic;
use crate::base::finding::Finding;
use crate::caffe::model::Document;
use crate::lint::rules::{self, Check};
use crate::project::settings::Settings;
use crate::project::settings::directives::{Directives, Suppression};

pub(super) fn suppress(
    document: &Document,
    settings: &Settings,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let suppressions = Directives::read(document, rules::ids()).suppressions;
    if suppressions.is_empty() {
        return;
    }
    let used = silence(&suppressions, diagnostics);
    let Some(rule) = rules::all().find(|rule| matches!(rule.check, Check::UnusedSuppression))
    else {
        return;
    };
    // Do not report an `ignore` comment as unused if its rule did not run, because a run with other settings might need it.
    let has_run = |rule: &rules::Rule| super::has_run(rule, settings);
    let mut notes = Vec::new();
    for (
        Suppression {
            comment, selector, ..
        },
        _,
    ) in suppressions
        .iter()
        .zip(used)
        .filter(|(_, is_used)| !is_used)
    {
        if selector.0 != rule.name
            && rules::all()
                .filter(|rule| selector.strength(rule.id()).is_some())
                .all(has_run)
        {
            let finding = Finding::new(
                *comment,
                format!("this comment does not silence any {} finding", selector.0),
            )
            .help("Remove the comment, or move it to the line that the finding points at.");
            notes.push(Diagnostic {
                rule,
                severity: rule.severity,
                finding,
            });
        }
    }
    let of_notes: Vec<Suppression> = suppressions
        .into_iter()
        .filter(|suppression| suppression.selector.0 == rule.name)
        .collect();
    silence(&of_notes, &mut notes);
    diagnostics.extend(notes);
}

/// Removes the suppressed diagnostics. Returns, for each suppression, whether it removed any.
fn silence(suppressions: &[Suppression], diagnostics: &mut Vec<Diagnostic>) -> Vec<bool> {
    super::collect::sort(diagnostics);
    let mut is_silenced = vec![false; diagnostics.len()];
    let mut apply = |Suppression {
                         selector, scope, ..
                     }: &Suppression| {
        let before = |offset: usize| {
            diagnostics.partition_point(|diagnostic| diagnostic.finding.span.start() < offset)
        };
        let matching = (before(scope.start())..before(scope.end() + 1))
            .filter(|&at| selector.strength(diagnostics[at].rule.id()).is_some());
        matching.map(|at| is_silenced[at] = true).count() > 0
    };
    // The same `ignore-file` comment may be repeated in every layer, so cache the result for each selector and scope.
    let mut applied = FxHashMap::default();
    let once = |one: &Suppression| {
        *applied
            .entry((one.selector.0, one.scope))
            .or_insert_with(|| apply(one))
    };
    let used = suppressions.iter().map(once).collect();
    let mut is_silenced = is_silenced.into_iter();
    diagnostics.retain(|_| is_silenced.next() == Some(false));
    used
}

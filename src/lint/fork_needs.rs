//! Combines a file's `needs-fork` notes into one note that lists every fork feature that the file uses.

use rustc_hash::FxHashSet;

use super::Diagnostic;
use crate::base::finding::{Finding, ForkNeed};
use crate::base::gap::Remedy;
use crate::base::wording::listed;

const MOST_LABELS: usize = 50;

pub(super) fn gather(diagnostics: &mut Vec<Diagnostic>) {
    let mut notes: Vec<Diagnostic> = diagnostics
        .extract_if(.., |found| found.finding.need.is_some())
        .collect();
    notes.sort_by_key(|note| note.finding.span.start());
    let mut seen = FxHashSet::default();
    notes.retain(|note| seen.insert(note.finding.need.as_ref().map(|need| need.what.clone())));
    if notes.len() > 1 {
        notes[0].finding = listing(&notes);
    }
    diagnostics.extend(notes.into_iter().next());
}

/// Builds the combined finding. Each of `notes` marks the first use of one fork feature.
fn listing(notes: &[Diagnostic]) -> Finding {
    let places: Vec<(&Finding, &ForkNeed)> = notes
        .iter()
        .filter_map(|note| Some((&note.finding, note.finding.need.as_ref()?)))
        .collect();
    let needs = listed(places.iter().map(|(_, need)| &need.what), "and");
    let example = places
        .iter()
        .find_map(|(_, need)| Some((&need.what, need.known_in.as_ref()?)))
        .map(|(what, forks)| format!(" For example, {what} exists in {forks}."));
    let help = format!(
        "Use a Caffe that has all of these features, because any other Caffe aborts.{} \
         caffelint checks only the features that it knows. To describe your fork's other \
         features, use own-layers and own-fields in caffelint.toml.",
        example.unwrap_or_default()
    );
    let message = format!("this file needs a fork of Caffe with {needs}");
    let mut finding = Finding::new(notes[0].finding.span, message)
        .help(help)
        .on_command_line(
            "Or pass the fork's caffe.proto with --proto.",
            Some(Remedy::GiveSchema),
        )
        .needs(needs, None);
    for (place, need) in places.into_iter().take(MOST_LABELS) {
        finding = if place.span == finding.span {
            finding.label(&need.what)
        } else {
            finding.related(place.span, &need.what)
        };
    }
    finding
}

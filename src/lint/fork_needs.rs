//! Combines a file's `needs-fork` notes into one note that lists every fork feature that the file uses.

use rustc_hash::FxHashSet;

use super::Diagnostic;
use crate::base::finding::Finding;
use crate::base::fork_need::{Feature, ForkNeed};
use crate::base::gap::Remedy;
use crate::base::source::Span;
use crate::base::wording::{listed, quoted};
use crate::caffe::model::is_block_of;

const MOST_LABELS: usize = 50;

/// `caffe` names the version of Caffe that the file was checked against.
pub(super) fn gather(caffe: &str, diagnostics: &mut Vec<Diagnostic>) {
    let mut notes =
        Vec::from_iter(diagnostics.extract_if(.., |found| found.finding.need.is_some()));
    notes.sort_by_key(|note| note.finding.span.start());
    let mut seen = FxHashSet::default();
    let first_uses = Vec::from_iter(notes.iter().filter_map(|note| {
        let need = note.finding.need.as_deref()?;
        seen.insert((need.feature, &need.name))
            .then_some((note.finding.span, need))
    }));
    if let Some(first) = notes.first() {
        diagnostics.push(Diagnostic {
            finding: listing(caffe, &first_uses),
            ..*first
        });
    }
}

fn listing(caffe: &str, first_uses: &[(Span, &ForkNeed)]) -> Finding {
    let needs = without_settings_blocks(Vec::from_iter(first_uses.iter().map(|(_, need)| *need)));
    let features = describe(&needs);
    let noun = if needs.len() > 1 {
        "features"
    } else {
        "a feature"
    };
    let message = format!("this file uses {noun} that {caffe} does not have: {features}");
    let mut finding = Finding::new(first_uses[0].0, message)
        .help(advice(&needs))
        .on_command_line(
            "To check the file against your own fork, pass its caffe.proto with --proto.",
            Some(Remedy::GiveSchema),
        )
        .once_a_run_for(features);
    for &(span, need) in first_uses.iter().take(MOST_LABELS) {
        let label = describe(&[need]);
        finding = if span == finding.span {
            finding.label(label)
        } else {
            finding.related(span, label)
        };
    }
    finding
}

/// Leaves out the settings block of each listed layer type, because a fork that has the type has its block too.
fn without_settings_blocks(mut needs: Vec<&ForkNeed>) -> Vec<&ForkNeed> {
    let types = needs
        .iter()
        .filter(|need| need.feature == Feature::LayerType);
    let types = Vec::from_iter(types.take(MOST_LABELS).map(|need| need.name.clone()));
    needs.retain(|need| {
        need.feature != Feature::Field || !types.iter().any(|kind| is_block_of(&need.name, kind))
    });
    needs
}

/// Lists the features by kind, as in `the layer types "A" and "B", and the field "pooling_param.ceil_mode"`.
fn describe(needs: &[&ForkNeed]) -> String {
    let of_kind = |feature| needs.iter().filter(move |need| need.feature == feature);
    let group = |feature, one: &str, several: &str| {
        let names = Vec::from_iter(of_kind(feature).map(|need| quoted(&need.name)));
        let noun = if names.len() > 1 { several } else { one };
        (!names.is_empty()).then(|| format!("{noun} {}", listed(names, "and")))
    };
    let repeated = "more than one value for";
    let others = listed(of_kind(Feature::Other).map(|need| &need.name), "and");
    let groups = [
        group(Feature::LayerType, "the layer type", "the layer types"),
        group(Feature::Field, "the field", "the fields"),
        group(Feature::RepeatedField, repeated, repeated),
        Some(others).filter(|others| !others.is_empty()),
    ];
    let groups = Vec::from_iter(groups.into_iter().flatten());
    match &groups[..] {
        [first, second] => format!("{first}, and {second}"),
        [rest @ .., last] if !rest.is_empty() => format!("{}; and {last}", rest.join("; ")),
        _ => groups.concat(),
    }
}

/// Names a fork only if it is known to have every feature.
fn advice(needs: &[&ForkNeed]) -> String {
    let has_all = |fork: &&&str| needs.iter().all(|need| need.known_in.contains(fork));
    let example = needs[0].known_in.iter().find(has_all);
    format!(
        "Use a version of Caffe that has {}{}. Any other version aborts when it \
         loads the file.",
        if needs.len() > 1 { "all of them" } else { "it" },
        example.map_or_else(String::new, |fork| format!(", such as github.com/{fork}"))
    )
}

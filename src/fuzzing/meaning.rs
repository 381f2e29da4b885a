//! Checks that the fixes of plain `--fix` (without `--unsafe-fixes`) never change what a prototxt means.

use std::collections::BTreeSet;

use super::{held_text, holding, load};
use crate::base::finding::Severity;
use crate::base::source::decode;
use crate::caffe::graph::Graph;
use crate::caffe::model::{Document, Phase, State};
use crate::lint::rules::Category;
use crate::lint::{self, Diagnostic};
use crate::project::Model;
use crate::project::settings::Settings;
use crate::text::syntax::{FieldId, ValueKind, literal};

#[derive(Debug, Default, PartialEq)]
struct Meaning {
    /// Every value except blob names, each with the path of its enclosing blocks.
    values: Vec<String>,
    /// For each phase, which top of which layer each bottom reads.
    wiring: Vec<String>,
    /// For each phase, the names of the tops that nothing reads.
    outputs: Vec<String>,
}

#[derive(Default)]
struct Reading {
    meaning: Meaning,
    diagnostics: Vec<Diagnostic>,
}

/// Applies each safe fix separately, and asserts that the meaning is unchanged. Returns the number
/// of fixes.
pub fn safe_fixes_keep_the_meaning(text: &[u8]) -> usize {
    let mut proven = 0;
    for found in read(text, None).diagnostics {
        let Some(fix) = found.finding.fix.as_ref().filter(|fix| fix.safe) else {
            continue;
        };
        let edits = fix.clone().into_edits();
        let edits = edits
            .iter()
            .map(|edit| (edit.span, edit.text.as_str()))
            .collect();
        let fixed = lint::fix::edited(text, edits);
        let context = format!("{} gives:\n{}", found.rule.name, decode(&fixed));
        for phase in [None, Some(Phase::Train), Some(Phase::Test)] {
            let before = read(text, phase);
            let mut after = read(&fixed, phase);
            // After a path is corrected, caffelint may report that the file does not exist. That finding is expected,
            // so ignore it.
            after.diagnostics.retain(|later| {
                later.rule.category != Category::Files
                    || later.finding.span.start() != found.finding.span.start()
            });
            assert_eq!(before.meaning, after.meaning, "{context}");
            let known = findings(&before);
            let new: Vec<_> = findings(&after).difference(&known).cloned().collect();
            assert!(new.is_empty(), "{new:?} in {phase:?} after {context}");
        }
        proven += 1;
    }
    proven
}

fn findings(reading: &Reading) -> BTreeSet<(&'static str, Severity, Option<String>)> {
    reading
        .diagnostics
        .iter()
        .map(|found| (found.rule.name, found.severity, found.finding.layer.clone()))
        .collect()
}

fn read(text: &[u8], phase: Option<Phase>) -> Reading {
    let files = holding(text);
    let mut settings = Settings::default();
    settings.model.phase = phase;
    let project = lint::project(&files, settings);
    let Some(set) = load(&project, held_text(&project)) else {
        return Reading::default();
    };
    let nets = set.nets();
    let model = Model::new(&set, &nets);
    Reading {
        meaning: meaning(&model),
        diagnostics: lint::run_rules(&model).swap_remove(0).diagnostics,
    }
}

fn meaning(model: &Model) -> Meaning {
    let mut meaning = Meaning::default();
    add_values(model.document(), None, "", &mut meaning.values);
    for &net in &model.nets {
        for phase in [Phase::Train, Phase::Test] {
            let graph = Graph::new(net, &State::new(phase));
            for version in &graph.versions {
                meaning.wiring.push(format!(
                    "{phase:?}: {:?} to {:?}",
                    version.producer, version.reader
                ));
                if version.reader.is_none() {
                    meaning.outputs.push(format!("{phase:?}: {}", version.name));
                }
            }
        }
    }
    meaning
}

fn add_values(document: &Document, block: Option<FieldId>, path: &str, values: &mut Vec<String>) {
    for id in document.tree.children(block) {
        let field = document.tree.field(id);
        let name = document.source.text(field.name);
        let path = format!("{path}/{name}");
        match field.kind {
            ValueKind::Block => add_values(document, Some(id), &path, values),
            _ if name == "top" || name == "bottom" => values.push(path),
            _ => values.push(format!(
                "{path}: {}",
                plain(&document.source.bytes[field.value.range()])
            )),
        }
    }
}

/// Normalises a value by removing what a safe fix may change: quotes, number notation, path
/// separators, underscores (as in V1 type names), and letter case.
fn plain(value: &[u8]) -> String {
    let text = decode(value);
    let text = text.trim_matches(['"', '\'', '“', '”']);
    if let Some(number) = literal::float(text.as_bytes()) {
        return number.to_string();
    }
    let parts: Vec<&str> = text
        .split(['/', '\\'])
        .filter(|part| !part.is_empty())
        .collect();
    parts.join("/").replace('_', "").to_lowercase()
}

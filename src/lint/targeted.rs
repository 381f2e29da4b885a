//! What changes in a file's report when the user names a target.

use super::Diagnostic;
use super::rules::{self, Category};
use crate::analysis::targets::Target;
use crate::base::finding::Severity;
use crate::caffe::model::Format;
use crate::project::Model;

const ABOUT_FORKS: [&str; 3] = ["needs-fork", "unknown-field", "unknown-layer-type"];

/// A net for a target needs no warning about the Caffe forks that have its layers.
pub fn drop_fork_warnings(model: &Model, diagnostics: &mut Vec<Diagnostic>) {
    let Some(net) = model.net_for_targets() else {
        return;
    };
    let layers = &net.net.layers;
    let targets = &model.settings.model.target;
    diagnostics.retain(|found| {
        if found.severity == Severity::Error || !ABOUT_FORKS.contains(&found.rule.name) {
            return true;
        }
        let at = found.finding.span.start();
        let written = &layers[usize::from(
            layers
                .first()
                .is_some_and(|first| first.format == Format::NetInput),
        )..];
        let layer = written.get(written.partition_point(|layer| layer.block.span().end() <= at));
        !layer.is_some_and(|layer| {
            layer.block.span().touches(at) && targets.iter().all(|target| target.knows(layer))
        })
    });
}

/// The targets whose rules run on the model's net.
pub fn checked_for(model: &Model) -> Vec<Target> {
    let mut rules = rules::all().filter(|rule| rule.category == Category::Target);
    match model.net_for_targets() {
        Some(_) if rules.any(|rule| model.settings.enables(rule.id())) => {
            model.settings.model.target.clone()
        }
        _ => Vec::new(),
    }
}

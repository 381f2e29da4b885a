//! Adjusts a file's report when the user passes `--target`.

use rustc_hash::FxHashSet;

use super::Diagnostic;
use super::rules::Check;
use super::rules::{self, Category};
use crate::analysis::targets::Target;
use crate::base::fault::FaultKind;
use crate::base::finding::{Finding, Severity};
use crate::base::keyword::Keyword;
use crate::caffe::model::Format;
use crate::project::Model;

pub fn drop_fork_warnings(model: &Model, diagnostics: &mut Vec<Diagnostic>) {
    let Some(net) = model.net_for_targets() else {
        return;
    };
    let layers = &net.net.layers;
    let targets = &model.settings.model.target;
    diagnostics.retain(|found| {
        let is_about_forks = matches!(
            found.rule.check,
            Check::Faults(FaultKind::OtherForks | FaultKind::UnknownField | FaultKind::UnknownType)
        );
        if found.severity == Severity::Error || !is_about_forks {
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

/// Converts a finding that stops `caffelint export` into the diagnostic that `--target onnx` would report.
pub fn export_refusal(finding: Finding) -> Diagnostic {
    Diagnostic {
        rule: rules::TARGET_REFUSES,
        severity: Severity::Error,
        finding: finding.detail(Target::Onnx.word()),
    }
}

/// Removes a "cannot be exported to ONNX" finding if another rule reports an error for the same layer or net. That error explains
/// the problem better.
pub fn drop_explained_refusals(diagnostics: &mut Vec<Diagnostic>) {
    let is_for_target = |found: &Diagnostic| found.rule.category == Category::Target;
    let is_refusal =
        |found: &Diagnostic| is_for_target(found) && found.finding.detail == Target::Onnx.word();
    if !diagnostics.iter().any(is_refusal) {
        return;
    }
    let errors = diagnostics
        .iter()
        .filter(|found| found.severity == Severity::Error && !is_for_target(found));
    let faulty: FxHashSet<_> = errors
        .flat_map(|found| [found.finding.layer.clone(), None])
        .collect();
    diagnostics.retain(|found| !is_refusal(found) || !faulty.contains(&found.finding.layer));
}

/// Returns the converters and runtimes (`--target`) that the model's net was checked for.
pub fn checked_for(model: &Model) -> Vec<Target> {
    let mut rules = rules::all().filter(|rule| rule.category == Category::Target);
    match model.net_for_targets() {
        Some(_) if rules.any(|rule| model.settings.enables(rule.id())) => {
            model.settings.model.target.clone()
        }
        _ => Vec::new(),
    }
}

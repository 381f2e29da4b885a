//! Recognises a net fragment: layers without any input layer, which are meant to be appended to another net.

use super::{is_missing_blob, take};
use crate::base::finding::{Finding, Severity};
use crate::base::wording::{listed, quoted};
use crate::caffe::forks::{Claim, Stability};
use crate::caffe::layers::{Family, LayerType};
use crate::caffe::model::{Layer, Net};
use crate::lint::Diagnostic;
use crate::project::ModelFile;

const MOST_NAMED: usize = 4;

pub(super) fn excuse(
    file: &ModelFile,
    net: &Net,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Diagnostic> {
    if file.solver().is_some() || is_meant_to_load(file) || net.layers.iter().any(may_be_input) {
        return None;
    }
    let gaps = take(diagnostics, is_missing_blob);
    let first = gaps.first()?;
    let source = &file.document().source;
    let written = Vec::from_iter(gaps.iter().map(|gap| source.text(gap.finding.span)));
    let blobs = Vec::from_iter(written.iter().map(|text| text.trim_matches(['"', '\''])));
    let mut names = Vec::from_iter(
        blobs
            .iter()
            .take(MOST_NAMED)
            .map(|blob| quoted(blob).to_string()),
    );
    if blobs.len() > MOST_NAMED {
        names.push(format!("{} more", blobs.len() - MOST_NAMED));
    }
    let message = format!(
        "this file reads {}, but has no data or input layer, so it seems to be only a part of a net",
        listed(names, "and")
    );
    Some(Diagnostic {
        rule: first.rule,
        // A file that reads "data" is more likely a whole net whose input layer is missing, so it gets a warning.
        severity: if blobs.contains(&"data") {
            Severity::Warning
        } else {
            Severity::Note
        },
        finding: Finding::new(first.finding.span, message).help(
            "If the file should be a whole net, add an Input layer. Without one, \
                 Caffe cannot load the file, and caffelint cannot check its shapes.",
        ),
    })
}

/// Whether Caffe is meant to load the file exactly as it is, so that it cannot be a template or a fragment. That is so if a
/// solver names it, it is paired with a training net, or the user has chosen a target or a Caffe version for it.
pub(super) fn is_meant_to_load(file: &ModelFile) -> bool {
    let options = &file.settings().model;
    !file.solvers.is_empty()
        || file.training_net.is_some()
        || !options.target.is_empty()
        || file
            .document()
            .fork
            .is_sure_of(Claim::Framework(Stability::Varying))
}

/// Whether the layer may be an input layer. A Parameter layer also has no bottom, but it holds weights and is not an
/// input.
fn may_be_input(layer: &Layer) -> bool {
    layer.bottoms.is_empty()
        && LayerType::of(layer).is_none_or(|known| known.family != Family::Dense)
}

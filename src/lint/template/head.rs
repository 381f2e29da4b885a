//! Layers with no input of any kind, which are there to be pasted under another net.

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
        "this file has no data or input layer, so caffelint assumes that it is part of another \
         net, which provides {}",
        listed(names, "and")
    );
    Some(Diagnostic {
        rule: first.rule,
        // A net that starts from the images may as well have lost its input.
        severity: if blobs.contains(&"data") {
            Severity::Warning
        } else {
            Severity::Note
        },
        finding: Finding::new(first.finding.span, message).help(
            "Add an Input layer if this is a whole net. Caffe cannot load the file alone, and \
             caffelint did not check its shapes.",
        ),
    })
}

/// A solver runs it, it is the deploy net of another, or the user has said what will load it.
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

/// A Parameter layer has no bottom either, but holds weights.
fn may_be_input(layer: &Layer) -> bool {
    layer.bottoms.is_empty()
        && LayerType::of(layer).is_none_or(|known| known.family != Family::Dense)
}

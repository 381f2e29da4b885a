//! Finds layers and bottoms that need a gradient which Caffe cannot compute.

use super::Analysis;
use crate::base::fault::{Certainty, Fault, FaultKind};
use crate::base::finding::Severity;
use crate::base::wording::quoted;
use crate::caffe::forks::Stability;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Operation;
use crate::caffe::model::Layer;

const ABORTS: &str = "Caffe loads the net, and aborts in the first backward pass.";

pub(super) fn check(analysis: &mut Analysis) {
    // Skip the check if the wiring has errors, because the correct wiring might stop the gradient.
    let is_wired = !analysis.faults.iter().any(|fault| {
        matches!(
            fault.kind,
            FaultKind::UnknownBottom | FaultKind::DuplicateTop
        )
    });
    if analysis.is_training() && is_wired {
        let faults: Vec<Fault> = analysis
            .layers()
            .filter_map(|(id, layer)| refusal(analysis, id, layer))
            .collect();
        analysis.faults.extend(faults);
    }
}

fn refusal(analysis: &Analysis, id: NodeId, layer: &Layer) -> Option<Fault> {
    let plan = &analysis.plans[id];
    let bottoms = &analysis.graph.node(id).bottoms;
    let lenient = &layer.fork().changes().with_every_gradient;
    if !analysis.backward.runs[id] || !plan.is_valid || lenient.contains(&*layer.kind.value) {
        return None;
    }
    let advice = if analysis.net.forces_backward() {
        "Remove force_backward, which runs every layer backward, or remove this layer."
    } else {
        "Set propagate_down: false on the bottom that reads this layer's top, to stop the gradient."
    };
    let is_sure = layer.is_sure_of(Stability::Stable);
    let caveat = (!is_sure).then(|| "Your fork may implement this gradient.".to_owned());
    let finding = if plan.gradient.is_absent {
        layer
            .finding(
                layer.kind.span,
                "has no backward pass, but the gradient from a loss must pass through it \
                     to reach earlier weights",
            )
            .help(format!("{ABORTS} {advice}"))
            .notes(caveat)
    } else {
        let (first, end) = plan.gradient.refuses;
        let slot = (first..end.min(bottoms.len()))
            .find(|&slot| analysis.backward.reaches[bottoms[slot]])?;
        let bottom = &layer.bottoms[slot];
        let made = &analysis.graph.versions[analysis.graph.unsplit(bottoms[slot])];
        let advice = match (
            layer.propagate_down.get(slot),
            analysis.net.forces_backward(),
        ) {
            (Some(_), false) => "Set propagate_down to false for this bottom.",
            (None, false) => {
                "Check the order of the bottoms. If it is right, write one \
                     propagate_down for each bottom, with false for this bottom."
            }
            (_, true) => advice,
        };
        // If a fork-specific layer produces this blob, the fork can probably also compute the blob's gradient.
        let is_forks_own = !is_sure
            && made.producer.is_some_and(|maker| {
                !analysis.plans[maker].is_known && !analysis.computes(maker, Operation::Python)
            });
        let finding = layer
            .finding(
                bottom.span,
                format!(
                    "cannot compute a gradient for {}, but the backward pass needs one",
                    quoted(&bottom.value)
                ),
            )
            .related(made.span, "made here")
            .help(format!("{ABORTS} {advice}"))
            .notes(caveat);
        if is_forks_own {
            finding.severity(Severity::Note)
        } else {
            finding
        }
    };
    Some(
        finding
            .of_kind(FaultKind::Backward)
            .with_certainty(Certainty::of(is_sure)),
    )
}

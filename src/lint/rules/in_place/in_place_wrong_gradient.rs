use std::cell::LazyCell;

use super::hazards::{Harm, harms};
use super::rename::Renamer;
use crate::analysis::roles::Aliases;
use crate::caffe::layers::Engine;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "in-place-wrong-gradient",
    category: Category::InPlace,
    severity: Severity::Error,
    summary: "An in-place layer that overwrites values which the backward pass needs.",
    explanation: "An in-place layer can overwrite values that the backward pass needs. \
                  Convolution, Power, Log and other layers need their input to compute their \
                  gradient. Sigmoid, TanH, Softmax, LRN and an in-place ReLU need their output, \
                  which the next in-place layer may overwrite. The loss looks normal, but the net \
                  learns from wrong gradients. The rule does not report harmless chains, such as \
                  ReLU and then Dropout, or layers that have no backward pass. An in-place layer \
                  after an LRN gets only a warning, because the gradient is wrong only without \
                  cuDNN. This warning becomes a note (the lowest severity) if you pass --engine \
                  cudnn to say that Caffe was built with cuDNN.",
    example: Example::new(
        SCORES,
        r#"layer { name: "gate" type: "Sigmoid" bottom: "fc" top: "fc" }
layer { name: "drop" type: "Dropout" bottom: "fc" top: "fc" }
layer { name: "loss" type: "HingeLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
        r#"layer { name: "gate" type: "Sigmoid" bottom: "fc" top: "fc" }
layer { name: "drop" type: "Dropout" bottom: "fc" top: "drop" }
layer { name: "loss" type: "HingeLoss" bottom: "drop" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    if !analysis.backward.runs.contains(&true) {
        return Ok(());
    }
    let mut renamer = Renamer::new(analysis.net);
    let aliases = LazyCell::new(|| Aliases::new(analysis));
    for (id, harm) in harms(analysis) {
        let Some(layer) = analysis.graph.node(id).layer else {
            continue;
        };
        let span = layer.tops[0].span;
        let name = quoted(&layer.tops[0].value);
        let is_spared_by_cudnn = matches!(
            harm,
            Harm::OtherGradient { victim, is_output: true } if analysis.plans[victim].flow.cudnn_ignores_output
        );
        let (severity, consequence) = match analysis.overrides.engine {
            _ if !is_spared_by_cudnn => (
                Severity::Error,
                "Otherwise Caffe trains on wrong gradients and gives no error.",
            ),
            Some(Engine::Cudnn) => (
                Severity::Note,
                "With cuDNN 9.19 the gradients are still correct, but older versions were not \
                 tested.",
            ),
            _ => (
                Severity::Warning,
                "Otherwise a Caffe built without cuDNN trains on wrong gradients and gives no \
                 error.",
            ),
        };
        let finding = match harm {
            Harm::OwnGradient => layer.finding(
                span,
                format!(
                    "works in place on {name}, and overwrites values that its own backward pass \
                     needs"
                ),
            ),
            Harm::OtherGradient { victim, is_output } => {
                let Some(victim) = analysis.graph.node(victim).layer else {
                    continue;
                };
                let side = if is_output { "output" } else { "input" };
                layer
                    .finding(
                        span,
                        format!(
                            "works in place on {name}, and overwrites the {side} that {} needs \
                             for its gradient",
                            victim.title()
                        ),
                    )
                    .related(
                        victim.name.span,
                        format!("reads its {side} again in the backward pass"),
                    )
            }
            Harm::OwnOutput(_) | Harm::OtherReader(_) => continue,
        };
        let changes_values = aliases.is_seen_elsewhere(layer, 0);
        findings.push(renamer.cure(
            finding.severity(severity),
            consequence,
            layer,
            0,
            changes_values,
        ));
    }
    Ok(())
}

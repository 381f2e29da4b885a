use crate::caffe::layers::plan::{Buffer, When};
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "zero-weight-loss",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A loss with loss_weight: 0 that still changes the gradient.",
    explanation: "On the GPU, some loss layers store temporary values in the gradient of their \
                  input during the forward pass. With loss_weight: 0, no backward pass overwrites \
                  those values, so they are added to the real gradient. BVLC's master branch \
                  clears them, but release 1.0 and the forks do not. If caffelint checks the net \
                  for BVLC Caffe, the finding is a note (the lowest severity).",
    example: Example::new(
        SCORES,
        r#"layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }
layer { name: "aux" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "aux" loss_weight: 0 }"#,
        r#"layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }
layer { name: "aux" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "aux" include { phase: TEST } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let is_idle_loss = |id: usize| {
        analysis.plans[id].gradient.is_loss
            && analysis.plans[id].is_valid
            && !analysis.backward.runs[id]
    };
    for (id, layer) in analysis
        .layers()
        .filter(|&(id, _)| analysis.trains() && is_idle_loss(id))
    {
        let plan = &analysis.plans[id];
        let graph = &analysis.graph;
        let Some(weight) = layer
            .loss_weights
            .first()
            .filter(|weight| weight.value == 0.0)
        else {
            continue;
        };
        let uses_diff = plan
            .traffic
            .touches
            .iter()
            .any(|touch| matches!(touch, (When::FORWARD, Buffer::BottomDiff(0))));
        let is_summed = graph.versions[graph.node(id).bottoms[0]]
            .producer
            .is_some_and(|producer| analysis.backward.runs[producer]);
        if is_summed && (plan.gradient.litters || uses_diff) {
            let which = if plan.gradient.litters {
                "Your Caffe"
            } else {
                "Caffe up to release 1.0"
            };
            let finding = layer
                .finding(
                    weight.span,
                    format!(
                        "has loss_weight: 0, but may still change the gradient of {}",
                        quoted(&layer.bottoms[0].value)
                    ),
                )
                .help(format!(
                    "Remove the layer, or include it only in TEST. {which} stores temporary \
                     values in that blob's diff during the forward pass, and then wrongly \
                     uses them as gradients."
                ));
            findings.push(if plan.gradient.litters {
                finding
            } else {
                finding.severity(Severity::Note)
            });
        }
    }
    Ok(())
}

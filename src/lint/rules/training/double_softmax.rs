use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "double-softmax",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A Softmax before SoftmaxWithLoss, or a Sigmoid before SigmoidCrossEntropyLoss.",
    explanation: "SoftmaxWithLoss and SigmoidCrossEntropyLoss take raw scores, and apply the \
                  softmax or sigmoid themselves. If the function is applied twice, the loss cannot \
                  get near 0, and the gradients are tiny. The finding is a note (the lowest \
                  severity) if the loss is not used for training.",
    example: Example::new(
        SCORES,
        r#"layer { name: "prob" type: "Softmax" bottom: "fc" top: "prob" }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "prob" bottom: "label" top: "loss" }"#,
        r#"layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (loss, function) in [
        (Operation::SoftmaxLoss, Operation::Softmax),
        (Operation::SigmoidLoss, Operation::Sigmoid),
    ] {
        for (id, layer) in analysis.layers_of(loss) {
            // Two softmaxes on different axes are fine: one over the positions, before one over the classes, is
            // attention.
            let axis = |layer: &Layer| {
                let axis = layer.settings("softmax_param").int_or_default("axis");
                analysis
                    .bottom_shape(id, 0)
                    .rank()
                    .filter(|rank| *rank > 0)
                    .map_or(axis, |rank| axis.rem_euclid(rank as i64))
            };
            let Some((_, before)) = analysis.feeder(id, 0).filter(|&(before, earlier)| {
                analysis.computes(before, function) && axis(earlier) == axis(layer)
            }) else {
                continue;
            };
            let finding = layer
                .finding(
                    layer.bottoms[0].span,
                    format!(
                        "reads the output of {}, but the loss layer already applies that \
                     function itself",
                        before.title()
                    ),
                )
                .related(before.kind.span, "applied here already")
                .help(
                    "Give the loss the raw scores as its bottom. Otherwise the loss cannot get \
                     near 0, and the net learns slowly.",
                );
            let only_measures = !analysis.is_training() || !layer.is_active_loss();
            findings.push(finding.severity(if only_measures {
                Severity::Note
            } else {
                Severity::Warning
            }));
        }
    }
    Ok(())
}

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "double-softmax",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A Softmax before SoftmaxWithLoss, or a Sigmoid before SigmoidCrossEntropyLoss.",
    explanation: "These losses take raw scores and apply the function themselves. Applied twice, \
                  the loss has a floor well above 0 and the gradients are tiny.",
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
            let Some((_, before)) = analysis
                .feeder(id, 0)
                .filter(|&(before, _)| analysis.computes(before, function))
            else {
                continue;
            };
            let finding = layer
                .finding(
                    layer.bottoms[0].span,
                    format!(
                        "reads the output of {}, and applies the function again",
                        before.title()
                    ),
                )
                .related(before.kind.span, "applied here already")
                .help(
                    "The loss cannot come near 0, and the net learns slowly. Give the loss the \
                     raw scores.",
                );
            findings.push(finding);
        }
    }
    Ok(())
}

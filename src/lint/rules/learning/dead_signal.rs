use crate::analysis::signal::Failure;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "dead-signal",
    category: Category::Learning,
    severity: Severity::Note,
    summary: "Fillers or a scale under which almost nothing of the input reaches the loss.",
    explanation: "Each layer multiplies the size of its input by about std × √fan-in. Where \
                  that is well below 1, the signal and the gradient shrink layer by layer, and \
                  the loss stays where it starts. Biases can hide this, but do not help. \
                  Fillers mean nothing under loaded weights, so it is a note. It is a warning \
                  with --from-scratch, and for layers that the given weights lack.",
    example: Example::new(
        SCORES,
        r#"layer { name: "out" type: "InnerProduct" bottom: "fc" top: "out"
        inner_product_param { num_output: 2 weight_filler { type: "gaussian" std: 1e-9 } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
        r#"layer { name: "out" type: "InnerProduct" bottom: "fc" top: "out"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    findings.extend(super::signal::finding(model, analysis, Failure::Dies)?);
    Ok(())
}

use crate::analysis::signal::Failure;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "dead-signal",
    category: Category::Learning,
    severity: Severity::Note,
    summary: "Fillers or an input scale that make the activations shrink to almost 0 before the \
              loss.",
    explanation: "Initial weights that are too small stop a net from learning. Each layer \
                  multiplies the magnitude of its input by about std × √fan-in. Here std is the \
                  filler's standard deviation, and fan-in is the number of inputs to each output. \
                  If this factor is far below 1, the activations and the gradients shrink in every \
                  layer, and the loss does not fall. A bias can keep the outputs large, but does \
                  not help the net to learn. Loaded weights replace the fillers, so the finding is \
                  a note (the lowest severity) by default. It is a warning if you pass \
                  --from-scratch to say that no weights are loaded. It is also a warning for \
                  layers that are not in the weights file that you give caffelint.",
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

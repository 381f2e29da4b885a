use crate::analysis::signal::Failure;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "exploding-signal",
    category: Category::Learning,
    severity: Severity::Note,
    summary: "Fillers or an input scale that make the initial scores far too large.",
    explanation: "Large initial weights or large inputs can make a net's first scores far too \
                  large. By default, a gaussian filler has std 1, a uniform filler gives values \
                  from 0 to 1, and pixels have values up to 255. Very large scores cause very \
                  large first updates. After that the loss is NaN or 87.3365, or stays at the \
                  level of random guessing. Loaded weights replace the fillers, so the finding is \
                  a note (the lowest severity) by default. It is a warning if you pass \
                  --from-scratch to say that no weights are loaded. It is also a warning for \
                  layers that are not in the weights file that you give caffelint.",
    example: Example::new(
        SCORES,
        r#"layer { name: "out" type: "InnerProduct" bottom: "fc" top: "out"
        inner_product_param { num_output: 2 weight_filler { type: "gaussian" std: 1000 } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
        r#"layer { name: "out" type: "InnerProduct" bottom: "fc" top: "out"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    findings.extend(super::signal::finding(model, analysis, Failure::Explodes)?);
    Ok(())
}

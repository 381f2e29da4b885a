use crate::analysis::signal::Failure;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "exploding-signal",
    category: Category::Learning,
    severity: Severity::Note,
    summary: "Fillers or a scale under which the scores start far too large.",
    explanation: "A gaussian filler has a std of 1 unless it says otherwise, a uniform one runs \
                  from 0 to 1, and pixels run to 255 without a scale. Huge scores make huge \
                  first steps, after which the loss is NaN, 87.3365 or that of guessing. \
                  Fillers mean nothing under loaded weights, so it is a note. It is a warning \
                  with --from-scratch, and for layers that the given weights lack.",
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

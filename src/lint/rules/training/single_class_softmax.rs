use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "single-class-softmax",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A softmax over one class.",
    explanation: "A softmax over one value always outputs 1, so the loss is 0 from the start and \
                  nothing is learned. For two classes, use two outputs, or one output with a \
                  sigmoid. If the input is a feature map, the axis may be wrong.",
    example: Example::new(
        SCORES,
        r#"layer { name: "out" type: "InnerProduct" bottom: "fc" top: "out" inner_product_param { num_output: 1 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
        r#"layer { name: "out" type: "InnerProduct" bottom: "fc" top: "out" inner_product_param { num_output: 2 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let softmaxes = analysis
        .layers_of(Operation::Softmax)
        .chain(analysis.layers_of(Operation::SoftmaxLoss));
    for (id, layer) in softmaxes.filter(|&(id, _)| analysis.plans[id].is_valid) {
        let input = analysis.bottom_shape(id, 0);
        let axis = layer.settings("softmax_param").int_or_default("axis");
        if analysis.plans[id]
            .facts
            .classes
            .as_ref()
            .is_some_and(|classes| classes.count == 1.into())
        {
            let finding = layer
                .finding(
                    layer.bottoms[0].span,
                    format!(
                        "computes a softmax over only one class, because its input ({input}) has \
                     size 1 on axis {axis}"
                    ),
                )
                .help(
                    "Use num_output: 2 for two classes, use a sigmoid, or correct the softmax's \
                     axis. The softmax of one value is always 1, so nothing is learned.",
                );
            findings.push(finding);
        }
    }
    Ok(())
}

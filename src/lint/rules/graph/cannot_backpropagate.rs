use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "cannot-backpropagate",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A backward pass through a layer or an input that has no gradient.",
    explanation: "Labels and indices have no gradient, and ArgMax and Threshold have no backward \
                  pass. A net that needs a gradient from one of them loads, but Caffe aborts in \
                  its first backward pass. Often the two bottoms of a loss are swapped.",
    example: Example::new(
        SCORES,
        r#"layer { name: "step" type: "Threshold" bottom: "fc" top: "step" }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "step" bottom: "label" top: "loss" }"#,
        r#"layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Backward),
};

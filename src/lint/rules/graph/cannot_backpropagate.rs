use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "cannot-backpropagate",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A backward pass through a layer or an input that has no gradient.",
    explanation: "Labels and indices have no gradient, and ArgMax and Threshold have no backward \
                  pass. If a net needs a gradient from one of them, Caffe loads the net but aborts \
                  in the first backward pass. A common cause is that the two bottoms of a loss \
                  layer are in the wrong order.",
    example: Example::new(
        SCORES,
        r#"layer { name: "step" type: "Threshold" bottom: "fc" top: "step" }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "step" bottom: "label" top: "loss" }"#,
        r#"layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Backward),
};

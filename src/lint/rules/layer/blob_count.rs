use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "blob-count",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "A layer with too many or too few bottoms or tops.",
    explanation: "Each layer type takes a certain number of bottoms and tops. With any other \
                  number, Caffe aborts while it sets the layer up.",
    example: Example::new(
        SCORES,
        r#"layer { name: "loss" type: "Softmax" bottom: "fc" bottom: "label" top: "loss" }"#,
        r#"layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::BlobCount),
};

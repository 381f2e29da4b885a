use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "legacy-format",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "An old form that Caffe cannot upgrade.",
    explanation: "Caffe upgrades V1 `layers` blocks and `input` fields when it loads a file. It \
                  aborts if the file mixes `layers` and `layer`, or if an input has no \
                  dimensions. It does not upgrade a net that is written inside a solver.",
    example: Example::new(
        IMAGES,
        r#"layers { name: "relu" type: RELU bottom: "data" top: "data" }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "data" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::LegacyFormat),
};

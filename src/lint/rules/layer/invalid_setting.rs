use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "invalid-setting",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "A setting that is missing, out of range or at odds with another.",
    explanation: "Each layer type checks its settings and its fillers as it is set up, and Caffe \
                  aborts at the first that fails.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 2 pad: 2 } }"#,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 2 pad: 1 } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Setting),
};

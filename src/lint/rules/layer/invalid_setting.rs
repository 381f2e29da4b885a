use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "invalid-setting",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "A setting that is missing, is out of range or conflicts with another setting.",
    explanation: "Caffe checks the settings and fillers of each layer when it sets the layer up. \
                  It aborts at the first check that fails.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 2 pad: 2 } }"#,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 2 pad: 1 } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Setting),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "empty-blob",
    category: Category::Shape,
    severity: Severity::Error,
    summary: "A layer whose output has a dimension of 0 or less.",
    explanation: "This rule reports a layer whose output has a dimension of 0 or less. Usually the \
                  layer's input has become smaller than the kernel. Caffe aborts, often several \
                  layers later, and its error names no layer.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 9 } }"#,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { global_pooling: true } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::EmptyBlob),
};

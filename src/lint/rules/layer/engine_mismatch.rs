use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "engine-mismatch",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "A layer that runs only with cuDNN, or only without it.",
    explanation: "A build without cuDNN aborts on engine: CUDNN. A build with it uses cuDNN by default, and aborts on what \
        cuDNN's layers cannot do, such as a 3-D convolution or an LRN with k: 0. Without --engine the \
        second is a warning, and engine: CUDNN is taken to be meant.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "data" relu_param { engine: CUDNN } }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "data" }"#,
    )
    .with_flags("--engine caffe"),
    needs: None,
    check: Check::Faults(FaultKind::Engine),
};

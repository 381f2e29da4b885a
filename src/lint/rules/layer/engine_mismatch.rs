use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "engine-mismatch",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "A layer that runs only with cuDNN, or only without it.",
    explanation: "A Caffe built without cuDNN aborts on engine: CUDNN. A Caffe built with cuDNN \
                  uses it by default, and aborts on settings that cuDNN does not support, such as \
                  a 3-D convolution or an LRN with k: 0. Use --engine to tell caffelint how your \
                  Caffe was built. Without that flag, caffelint accepts engine: CUDNN, and gives a \
                  warning for settings that cuDNN does not support.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "data" relu_param { engine: CUDNN } }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "data" }"#,
    )
    .with_flags("--engine caffe"),
    needs: None,
    check: Check::Faults(FaultKind::Engine),
};

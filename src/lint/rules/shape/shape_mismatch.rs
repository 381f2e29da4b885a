use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "shape-mismatch",
    category: Category::Shape,
    severity: Severity::Error,
    summary: "Blobs whose shapes do not match each other or the layer's settings.",
    explanation: "The shapes of a layer's blobs must match each other and the layer's settings. \
                  Otherwise Caffe aborts while it sets the layer up. The finding shows which \
                  earlier layers gave each blob its shape. Convolution rounds its output size down \
                  and Pooling rounds up, so two branches can match for one input size and differ \
                  for another.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 3 } }
layer { name: "sum" type: "Eltwise" bottom: "data" bottom: "pool" top: "sum" }"#,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 3 pad: 1 } }
layer { name: "sum" type: "Eltwise" bottom: "data" bottom: "pool" top: "sum" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Shape),
};

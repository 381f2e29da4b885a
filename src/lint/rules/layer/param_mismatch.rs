use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "param-mismatch",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "param blocks that do not match the layer's weights.",
    explanation: "A layer's param blocks must match its weight blobs. Caffe aborts if a layer has \
                  more param blocks than weight blobs, or if BatchNorm's statistics have a \
                  learning rate. It also aborts if blobs that are shared by name differ in shape, \
                  lr_mult or decay_mult.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" param { lr_mult: 1 } param { lr_mult: 2 }
        inner_product_param { num_output: 10 bias_term: false } }"#,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" param { lr_mult: 1 }
        inner_product_param { num_output: 10 bias_term: false } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Weights),
};

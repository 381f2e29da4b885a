use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "blob-too-large",
    category: Category::Shape,
    severity: Severity::Error,
    summary: "A blob of more than 2,147,483,647 values.",
    explanation: "If a blob has more than 2,147,483,647 values, Caffe aborts with \"blob size \
                  exceeds INT_MAX\", however much memory the card has. A convolution's internal \
                  column (im2col) buffer has the same limit.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [512, 3, 2048, 2048] } } }"#,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [8, 3, 2048, 2048] } } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::HugeBlob),
};

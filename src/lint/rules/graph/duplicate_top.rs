use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "duplicate-top",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A top that another layer already produces.",
    explanation: "If two layers produce a top with the same name, Caffe aborts with \"produced by \
                  multiple sources\". Only an in-place layer may reuse a name. The name must have \
                  the same position among that layer's tops as among its bottoms. Also, no earlier \
                  layer may have read that bottom.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "a" type: "ReLU" bottom: "data" top: "out" }
layer { name: "b" type: "TanH" bottom: "data" top: "out" }"#,
        r#"layer { name: "a" type: "ReLU" bottom: "data" top: "a" }
layer { name: "b" type: "TanH" bottom: "data" top: "b" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::DuplicateTop),
};

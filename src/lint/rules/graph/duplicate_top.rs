use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "duplicate-top",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A top that another layer already produces.",
    explanation: "Caffe aborts with \"produced by multiple sources\". Only an in-place layer may \
                  reuse a name. Its top must be in the same position as its bottom with that \
                  name, and no earlier layer may have read that bottom.",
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

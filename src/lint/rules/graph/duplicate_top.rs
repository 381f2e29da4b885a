use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "duplicate-top",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A top that another layer already produces.",
    explanation: "If two layers produce a top with the same name, Caffe aborts with \"produced by \
                  multiple sources\". Only an in-place layer may reuse a name. In that layer, the \
                  top and the bottom with this name must have the same index: for example, the \
                  first top and the first bottom. Caffe also aborts if another layer reads the \
                  blob before the in-place layer overwrites it.",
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

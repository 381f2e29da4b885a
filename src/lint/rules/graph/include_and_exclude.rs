use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "include-and-exclude",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A layer with both include and exclude rules.",
    explanation: "Caffe aborts on a layer that has both include and exclude rules. Use only one of \
                  the two kinds. One include rule can have several conditions. To exclude a stage, \
                  add not_stage to the include rule.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" include { phase: TEST } exclude { stage: "a" } }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" include { phase: TEST not_stage: "a" } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::StateRule),
};

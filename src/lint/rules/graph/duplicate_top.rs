use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "duplicate-top",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A top that another layer already makes.",
    explanation: "Caffe aborts with \"produced by multiple sources\". A name may be used again \
                  only in place: as the top in the same position as the bottom of that name, \
                  which no earlier layer has read.",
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

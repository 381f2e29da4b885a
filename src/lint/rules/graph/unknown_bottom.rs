use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unknown-bottom",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A bottom that no earlier layer makes.",
    explanation: "Caffe sets layers up in file order, after leaving out those of other states, \
                  and aborts with \"Unknown bottom blob\". A bottom names a top, not a layer.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "relu" type: "ReLU" bottom: "Data" top: "relu" }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::UnknownBottom),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unknown-bottom",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A bottom that no earlier layer produces.",
    explanation: "Caffe first leaves out the layers of other phases and stages, and then sets up \
                  the rest in file order. If no earlier layer has produced a bottom, Caffe aborts \
                  with \"Unknown bottom blob\". A bottom must be the name of a top, not the name \
                  of a layer.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "relu" type: "ReLU" bottom: "Data" top: "relu" }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::UnknownBottom),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "needs-fork",
    category: Category::Layer,
    severity: Severity::Note,
    summary: "Layer types, fields or values that only a fork of Caffe has.",
    explanation: "Stock Caffe aborts on them. A file gets one note, which lists them and labels the first place of each. \
                  What caffelint knows from a fork is checked as it works there, and the rest is not checked. Under \
                  --dialect each is an error of its own rule instead, such as unknown-layer-type or unknown-field.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "turn" type: "Permute" bottom: "data" top: "turn" permute_param { order: [0, 2, 3, 1] } }"#,
        r#"layer { name: "flat" type: "Flatten" bottom: "data" top: "flat" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::OtherForks),
};

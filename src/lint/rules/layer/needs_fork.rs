use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "needs-fork",
    category: Category::Layer,
    severity: Severity::Note,
    summary: "A layer type or field that caffelint knows from another fork.",
    explanation: "Stock Caffe aborts on it. caffelint checks it as it works in the fork that the note names, and says \
                  so once for a run. Under --dialect it is an error of unknown-layer-type or unknown-field instead.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "turn" type: "Permute" bottom: "data" top: "turn" permute_param { order: [0, 2, 3, 1] } }"#,
        r#"layer { name: "flat" type: "Flatten" bottom: "data" top: "flat" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::OtherForks),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unbalanced-brace",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A block that is not closed, or a brace that closes nothing.",
    explanation: "If a closing brace is missing, Caffe continues into the next layer and reports \
                  an unknown field there. caffelint uses the indentation to find the block that \
                  is not closed.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: 1 } }"#,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: 1 } } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Brace),
};

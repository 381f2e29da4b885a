use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unused-suppression",
    category: Category::Syntax,
    severity: Severity::Note,
    summary: "A comment that silences nothing.",
    explanation: "The finding has been fixed or has moved, and the comment would hide the next \
                  one. Comments for rules that did not run are left alone.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "lrn" type: "LRN" bottom: "data" top: "lrn" }  # caffelint: ignore[in-place]"#,
        r#"layer { name: "lrn" type: "LRN" bottom: "data" top: "lrn" }"#,
    ),
    needs: None,
    check: Check::UnusedSuppression,
};

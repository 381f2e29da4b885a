use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unused-suppression",
    category: Category::Syntax,
    severity: Severity::Note,
    summary: "A comment that silences nothing.",
    explanation: "This rule reports a `# caffelint: ignore` comment that no longer silences any \
                  finding. The finding was fixed or has moved, and the comment could hide a new \
                  finding. caffelint does not report comments for rules that did not run.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "lrn" type: "LRN" bottom: "data" top: "lrn" }  # caffelint: ignore[in-place]"#,
        r#"layer { name: "lrn" type: "LRN" bottom: "data" top: "lrn" }"#,
    ),
    needs: None,
    check: Check::UnusedSuppression,
};

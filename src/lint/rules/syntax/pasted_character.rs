use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "pasted-character",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "Full-width punctuation, typographic quotes, no-break spaces and control characters.",
    explanation: "Blogs, word processors and input methods replace ASCII characters with \
                  characters that look almost the same, such as typographic quotes, full-width \
                  punctuation and no-break spaces. Caffe stops with \"Interpreting non ascii \
                  codepoint\".",
    example: Example::new(IMAGES, "name：“tiny”", r#"name: "tiny""#),
    needs: None,
    check: Check::Faults(FaultKind::Character),
};

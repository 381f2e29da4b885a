use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "foreign-comment",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A comment in the style of C.",
    explanation: "caffe.proto has // comments, but a prototxt has only # comments. On a C-style \
                  comment, Caffe stops with \"Expected identifier\".",
    example: Example::new(IMAGES, "// The input", "# The input"),
    needs: None,
    check: Check::Faults(FaultKind::Comment),
};

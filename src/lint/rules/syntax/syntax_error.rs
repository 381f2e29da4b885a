use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "syntax-error",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "Text that is not the protobuf text format.",
    explanation: "Caffe stops at the first syntax error with \"Error parsing text-format\". \
                  caffelint continues, and checks the rest of the file too.",
    example: Example::new(IMAGES, r#"name "tiny""#, r#"name: "tiny""#),
    needs: None,
    check: Check::Faults(FaultKind::Syntax),
};

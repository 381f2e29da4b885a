use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "template-placeholder",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A placeholder that a script is meant to replace.",
    explanation: "Caffe cannot parse a template. Lint the generated file, and exclude the \
                  template or ignore this rule for it; the rest of it is still checked. A file that \
                  is a template by its name, a template for Python's str.format and a net for \
                  DIGITS get one note instead.",
    example: Example::new(FIXED_SOLVER, "display: ${DISPLAY}", "display: 20"),
    needs: None,
    check: Check::Faults(FaultKind::Placeholder),
};

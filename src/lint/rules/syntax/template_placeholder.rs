use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "template-placeholder",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A placeholder that a script is meant to replace.",
    explanation: "A template is a prototxt with placeholders that a script replaces. Caffe cannot \
                  parse a template. Lint the generated file, and exclude the template or ignore \
                  this rule for it. caffelint still checks the rest of a template. Three kinds of \
                  file get one note (the lowest severity) in place of the errors: a file whose \
                  name shows that it is a template, a template for Python's str.format, and a net \
                  for DIGITS.",
    example: Example::new(FIXED_SOLVER, "display: ${DISPLAY}", "display: 20"),
    needs: None,
    check: Check::Faults(FaultKind::Placeholder),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "template-placeholder",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A placeholder that a script is meant to replace.",
    explanation: "A template is a prototxt with placeholders that a script replaces. Caffe cannot \
                  parse a template. Run caffelint on the generated file instead. Then exclude the \
                  template in caffelint.toml, or ignore this rule for the template. caffelint \
                  still checks the parts of a template that are not placeholders. Three kinds of \
                  file get one note (the lowest severity) instead of an error for each \
                  placeholder: a file that is named like a template, a template for Python's \
                  str.format, and a net for NVIDIA DIGITS.",
    example: Example::new(FIXED_SOLVER, "display: ${DISPLAY}", "display: 20"),
    needs: None,
    check: Check::Faults(FaultKind::Placeholder),
};

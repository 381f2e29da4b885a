use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "duplicate-field",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "A field that takes one value and is given twice.",
    explanation: "Caffe refuses the whole file if a field that takes one value is given twice. The \
                  later value does not override the earlier value.",
    example: Example::new(
        FIXED_SOLVER,
        "display: 20
display: 100",
        "display: 100",
    ),
    needs: None,
    check: Check::Faults(FaultKind::DuplicateField),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unknown-enum-value",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "A value that the field's enum does not have.",
    explanation: "Caffe refuses the whole file if an enum field has a value that caffe.proto does \
                  not list. Enum values are case-sensitive.",
    example: Example::new(FIXED_SOLVER, "solver_mode: gpu", "solver_mode: GPU"),
    needs: None,
    check: Check::Faults(FaultKind::UnknownEnumValue),
};

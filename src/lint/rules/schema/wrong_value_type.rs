use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "wrong-value-type",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "A value that has the wrong type for its field.",
    explanation: "Caffe refuses the whole file if a value has the wrong type for its field. \
                  Strings need quotes, enum values and numbers must have none, and 1.0 is not a \
                  whole number.",
    example: Example::new(FIXED_SOLVER, "display: 20.0", "display: 20"),
    needs: None,
    check: Check::Faults(FaultKind::ValueType),
};

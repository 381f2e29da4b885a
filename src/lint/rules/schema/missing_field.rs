use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "missing-field",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "A required field that is absent.",
    explanation: "Caffe refuses the whole file if a field that caffe.proto marks as required is \
                  missing.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "clip" type: "Clip" bottom: "data" top: "clip" clip_param { max: 6 } }"#,
        r#"layer { name: "clip" type: "Clip" bottom: "data" top: "clip" clip_param { min: 0 max: 6 } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::MissingField),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "legacy-format",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "An old form that Caffe cannot upgrade.",
    explanation: "Caffe upgrades V1 layers blocks and input fields as it loads a file. It aborts \
                  if layers and layer are mixed or an input lacks its dimensions, and it does not \
                  upgrade a net that is written inside a solver.",
    example: Example::new(
        IMAGES,
        r#"layers { name: "relu" type: RELU bottom: "data" top: "data" }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "data" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::LegacyFormat),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "needs-fork",
    category: Category::Layer,
    severity: Severity::Note,
    summary: "Layer types, fields or values that only a fork of Caffe has.",
    explanation: "Some layer types, fields and values exist only in a fork of Caffe, and BVLC \
                  Caffe aborts on them. Each file gets one note (the lowest severity), which lists \
                  these features and marks the first use of each. caffelint checks a feature only \
                  if it knows a fork that defines the feature. To describe other features, pass \
                  your fork's caffe.proto with --proto, or use own-layers and own-fields in \
                  caffelint.toml. If you name your version of Caffe with --dialect, a feature that \
                  this version lacks is an error instead. Another rule reports that error, such as \
                  unknown-layer-type or unknown-field.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "turn" type: "Permute" bottom: "data" top: "turn" permute_param { order: [0, 2, 3, 1] } }"#,
        r#"layer { name: "flat" type: "Flatten" bottom: "data" top: "flat" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::OtherForks),
};

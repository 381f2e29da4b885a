use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unknown-field",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "A field that the block does not have.",
    explanation: "Caffe refuses the whole file. Unless you name the Caffe or the file sits in its \
                  tree, a name that is likely another fork's goes into the needs-fork note, and a \
                  lone one is a warning. A \
                  slip of one letter, or a known field in the wrong block, is an error. Declare \
                  your own under own-fields in caffelint.toml.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernal_size: 2 } }"#,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 2 } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::UnknownField),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unknown-field",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "A field that the block does not have.",
    explanation: "Caffe refuses the whole file. A one-letter typo, or a known field in the wrong \
                  block, is an error. A name that probably comes from another fork is listed in \
                  the needs-fork note, or gets a warning if it is the only such name. This \
                  exception does not apply if you name your Caffe, or if the file is in a Caffe \
                  source tree. Declare your own fields under own-fields in caffelint.toml.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernal_size: 2 } }"#,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 2 } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::UnknownField),
};

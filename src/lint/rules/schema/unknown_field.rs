use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unknown-field",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "A field that the block does not have.",
    explanation: "Caffe refuses the whole file if a block has a field that caffe.proto does not \
                  define there. A one-letter typo, or a known field in the wrong block, is an \
                  error. A name that probably comes from another fork is reported by the \
                  needs-fork rule instead. If the file has only one such name, that name gets a \
                  warning. These exceptions do not apply if you name your version of Caffe with \
                  --dialect or --proto, or if the file is in a Caffe source tree. Declare your own \
                  fields under own-fields in caffelint.toml.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernal_size: 2 } }"#,
        r#"layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" pooling_param { kernel_size: 2 } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::UnknownField),
};

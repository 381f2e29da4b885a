use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unknown-field",
    category: Category::Schema,
    severity: Severity::Error,
    summary: "A field that Caffe does not know in this block.",
    explanation: "Caffe refuses the whole file if a block has a field that caffe.proto does not \
                  define there. A one-letter typo, or a known field in the wrong block, is an \
                  error. A field that probably comes from another fork is not an error. Such a \
                  field is a warning if it is the only one in the file. Otherwise the needs-fork \
                  rule lists it. It is an error again if you name your version of Caffe with \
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

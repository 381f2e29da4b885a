use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unknown-layer-type",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "A layer type that your version of Caffe does not have.",
    explanation: "Caffe aborts with \"Unknown layer type\" on a type that it does not have. You \
                  can name your version of Caffe with --dialect. Without that flag, a type that \
                  may come from another fork is reported by the needs-fork rule instead. caffelint \
                  then does not know the shapes of that layer's tops. If the type could also be a \
                  typo, the finding is a warning. Describe your own types under own-layers in \
                  caffelint.toml.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "relu" type: "Relu" bottom: "data" top: "data" }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "data" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::UnknownType),
};

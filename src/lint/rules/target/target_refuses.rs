use crate::analysis::targets::Outcome;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "target-refuses",
    category: Category::Target,
    severity: Severity::Error,
    summary: "A layer type, field, setting or file format that the target converter or runtime \
              does not accept.",
    explanation: "This rule reports a layer type, field, setting or file format that your target \
                  does not accept. The target is the converter or runtime that you name with \
                  --target, or with target in caffelint.toml. Caffe runs the net, but the target \
                  fails on it, often late and with a misleading message.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "halves" type: "Slice" bottom: "data" top: "a" top: "b" slice_param { axis: 2 } }"#,
        r#"layer { name: "halves" type: "Slice" bottom: "data" top: "a" top: "b" slice_param { axis: 2 slice_point: 4 } }"#,
    )
    .with_flags("--target mnn"),
    needs: Some(Extra::Target),
    check: Check::Model(|model, findings| super::report(model, Outcome::Refuses, findings)),
};

use crate::analysis::targets::Outcome;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "target-differs",
    category: Category::Target,
    severity: Severity::Warning,
    summary: "A layer that the named converter or runtime silently computes otherwise than Caffe.",
    explanation: "Needs --target, or target in caffelint.toml. The target ignores a setting, has \
                  another default or counts axes otherwise. Where both read another spelling \
                  alike, the fix writes that.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "norm" type: "LRN" bottom: "data" top: "norm" lrn_param { local_size: 3 } }"#,
        r#"layer { name: "norm" type: "LRN" bottom: "data" top: "norm" lrn_param { alpha: 1 local_size: 3 } }"#,
    )
    .with_flags("--target opencv"),
    needs: Some(Extra::Target),
    check: Check::Model(|model, findings| super::report(model, Outcome::Differs, findings)),
};

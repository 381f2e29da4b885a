use crate::analysis::targets::Outcome;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "target-differs",
    category: Category::Target,
    severity: Severity::Warning,
    summary: "A layer that gives different results in the target converter or runtime than in \
              Caffe.",
    explanation: "This rule reports a layer that gives different results in Caffe and in your \
                  target. The target is the converter or runtime that you name with --target, or \
                  with target in caffelint.toml. The target gives no error, but it ignores a \
                  setting, has a different default, or numbers the axes differently. If the \
                  setting can be written so that Caffe and the target agree, the automatic fix \
                  writes it that way.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "norm" type: "LRN" bottom: "data" top: "norm" lrn_param { local_size: 3 } }"#,
        r#"layer { name: "norm" type: "LRN" bottom: "data" top: "norm" lrn_param { alpha: 1 local_size: 3 } }"#,
    )
    .with_flags("--target opencv"),
    needs: Some(Extra::Target),
    check: Check::Model(|model, findings| super::report(model, Outcome::Differs, findings)),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "not-checked",
    category: Category::Files,
    severity: Severity::Note,
    summary: "The list of what caffelint could not check.",
    explanation: "This rule gives no findings. It exists so that you can hide the list of things \
                  that caffelint could not check. `caffelint check` ends with a summary of that \
                  list, and --show-unchecked gives the full list. To hide the list for a file or a \
                  layer, ignore this rule by its name.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Data" top: "data" data_param { source: "faces" backend: LMDB batch_size: 8 } }"#,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [8, 3, 32, 32] } } }"#,
    ),
    needs: Some(Extra::Data),
    check: Check::NotChecked,
};

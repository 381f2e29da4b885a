use crate::caffe::layers::data_source;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "data-source",
    category: Category::Files,
    severity: Severity::Warning,
    summary: "A data layer without a source, or whose source is a file inside its database.",
    explanation: "Caffe aborts if a data layer has no source, or if the source is a file inside a \
                  database. The source must be the database's folder. The finding is only a \
                  warning, because DIGITS and other tools fill in the source later.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Data" top: "data" data_param { source: "train/data.mdb" backend: LMDB batch_size: 8 } }"#,
        r#"layer { name: "data" type: "Data" top: "data" data_param { source: "train" backend: LMDB batch_size: 8 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (id, layer) in analysis.layers() {
        let Some(source) = data_source(layer) else {
            continue;
        };
        if layer.is_opaque || !analysis.plans[id].is_valid {
            continue;
        }
        let Some(path) = source.path().filter(|path| !path.value.is_empty()) else {
            let help = "Set source to the path of the data. Without it, Caffe aborts when it sets \
                        the layer up.";
            findings.push(
                layer
                    .finding(source.settings.head(), "has no source")
                    .help(help)
                    .omission()
                    .once_for("none"),
            );
            continue;
        };
        let file = path.value.rsplit(['/', '\\']).next().unwrap_or_default();
        if source.is_database() && matches!(file, "data.mdb" | "lock.mdb") {
            let finding = layer.finding(
                path.span,
                format!("has the file {file} as its source, but a database must be a folder"),
            );
            findings.push(finding.help(
                "Set source to the folder that contains this file. Otherwise Caffe aborts with \
                        \"Not a directory\".",
            ));
        }
    }
    Ok(())
}

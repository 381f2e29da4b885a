use crate::caffe::forks::Stability;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "database-backend",
    category: Category::Files,
    severity: Severity::Error,
    summary: "An LMDB that is read with the default backend, which is LevelDB.",
    explanation: "Caffe does not detect the type of a database. By default it opens the folder as \
                  a LevelDB, so on an LMDB it aborts with \"Failed to open leveldb\". caffelint \
                  detects the type from the files in the folder, and never from the folder's \
                  name.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Data" top: "data" data_param { source: "train_lmdb" batch_size: 8 } }"#,
        r#"layer { name: "data" type: "Data" top: "data" data_param { backend: LMDB source: "train_lmdb" batch_size: 8 } }"#,
    )
    .with_files(&[("train_lmdb/lock.mdb", "")]),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (layer, database) in analysis.databases() {
        let settings = database.settings;
        if settings.has("backend") || settings.choice_or_default("backend") != "LEVELDB" {
            continue;
        }
        let Some(source) = database.path() else {
            continue;
        };
        let holds = |file: &str| {
            model
                .locator
                .find(&format!("{}/{file}", source.value))
                .is_some()
        };
        if (holds("data.mdb") || holds("lock.mdb")) && !holds("CURRENT") {
            let finding = layer
                .finding(
                    source.span,
                    format!(
                        "reads the LMDB {} with the default backend, which is LevelDB",
                        quoted(&source.value)
                    ),
                )
                .help(
                    "Add backend: LMDB. Otherwise Caffe aborts with \"Failed to \
                     open leveldb\".",
                );
            // A fork may have a different default backend, or may detect the backend from the folder.
            let is_proved = holds("data.mdb") && layer.is_sure_of(Stability::Stable);
            let finding = finding.severity(if is_proved {
                Severity::Error
            } else {
                Severity::Warning
            });
            let fix = settings.insertion("backend", "LMDB");
            findings.push(finding.fix(fix.map(|fix| fix.safe_if(true))));
        }
    }
    Ok(())
}

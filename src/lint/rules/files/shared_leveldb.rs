use crate::caffe::forks::Trait;
use crate::lint::rules::prelude::*;
use crate::project::MOST_DATA_LAYERS;

pub static RULE: Rule = Rule {
    name: "shared-leveldb",
    category: Category::Files,
    severity: Severity::Warning,
    summary: "One LevelDB that two layers or two nets open.",
    explanation: "Two data layers, such as the one for training and the one for testing, cannot \
                  read the same LevelDB. The first layer locks the database, so Caffe aborts with \
                  \"already held by process\" in the second. The finding is an error if caffelint \
                  finds the database and a solver that builds both layers. Otherwise it is a \
                  warning. An LMDB can be opened any number of times.",
    example: Example::new(
        r#"layer { name: "left" type: "Data" top: "left" data_param { source: "faces" batch_size: 8 } }"#,
        r#"layer { name: "right" type: "Data" top: "right" data_param { source: "faces" batch_size: 8 } }"#,
        r#"layer { name: "right" type: "Data" top: "right" data_param { source: "faces_copy" batch_size: 8 } }"#,
    ),
    needs: None,
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    let mut readers = Vec::new();
    for (index, net) in model.analyses.iter().enumerate() {
        for (layer, database) in net.databases().take(MOST_DATA_LAYERS) {
            let is_leveldb = database.settings.choice_or_default("backend") == "LEVELDB";
            // Skip a database that is really an LMDB, because the `database-backend` rule reports that mistake.
            if is_leveldb
                && let Some(path) = database.path()
                && model
                    .locator
                    .find(&format!("{}/data.mdb", path.value))
                    .is_none()
            {
                readers.push((index, layer, path));
            }
        }
    }
    for (place, (net, layer, path)) in readers.iter().enumerate() {
        let Some((_, first, _)) = readers[..place].iter().find(|(other_net, _, other)| {
            let are_built_together = model.solver.is_some() || other_net == net;
            are_built_together
                && other.value.trim_end_matches('/') == path.value.trim_end_matches('/')
        }) else {
            continue;
        };
        if model.fork().has(Trait::SharesDataReaders) && first.name.value == layer.name.value {
            continue;
        }
        let mut finding = layer
            .finding(
                path.span,
                format!(
                    "opens the LevelDB {}, which another data layer has already opened",
                    quoted(&path.value)
                ),
            )
            .help(
                "Read a copy of the database here, or use an LMDB. Only one layer at a \
                     time can open a LevelDB, so Caffe aborts.",
            );
        if model.solver.is_some()
            && model
                .locator
                .find(&format!("{}/CURRENT", path.value))
                .is_some()
        {
            finding = finding.severity(Severity::Error);
        }
        findings.push_in(layer.block.document, finding);
    }
    Ok(())
}

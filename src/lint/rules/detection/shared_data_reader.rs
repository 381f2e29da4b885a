use crate::caffe::forks::{Claim, Stability, Trait};
use crate::caffe::layers::facts::Storage;
use crate::lint::rules::prelude::*;
use crate::project::MOST_DATA_LAYERS;

pub static RULE: Rule = Rule {
    name: "shared-data-reader",
    category: Category::Detection,
    severity: Severity::Error,
    summary: "Training and test data layers with the same name and the same source.",
    explanation: "The SSD and R-CNN forks give data layers one shared database reader if the \
                  layers have the same name and the same source. These forks abort or hang when a \
                  second net uses that reader. The finding is a warning if caffelint sees no \
                  solver that builds both the training net and the test net.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "AnnotatedData" top: "data" include { phase: TRAIN } data_param { source: "all" batch_size: 8 } }
layer { name: "data" type: "AnnotatedData" top: "data" include { phase: TEST } data_param { source: "all" batch_size: 8 } }"#,
        r#"layer { name: "data" type: "AnnotatedData" top: "data" include { phase: TRAIN } data_param { source: "all" batch_size: 8 } }
layer { name: "test" type: "AnnotatedData" top: "data" include { phase: TEST } data_param { source: "all" batch_size: 8 } }"#,
    ),
    needs: None,
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    if !model.fork().has(Trait::SharesDataReaders) {
        return Ok(());
    }
    let Some(train) = model.training_net() else {
        return Ok(());
    };
    let readers = |analysis: &Analysis<'a>| {
        let databases = analysis.databases().take(MOST_DATA_LAYERS);
        databases
            .filter_map(|(layer, database)| Some((layer, database.path()?, database.storage)))
            .collect::<Vec<_>>()
    };
    let trained = readers(train);
    for (layer, source, storage) in model.test_nets().flat_map(readers) {
        if trained.iter().any(|(other, theirs, their_storage)| {
            other.name.value == layer.name.value
                && theirs.value == source.value
                && *their_storage == storage
        }) {
            let finding = layer
                .finding(
                    source.span,
                    "has the same name and source in the test net as in the training net",
                )
                .help(
                    "Give this layer another name, or test on other data. Otherwise your \
                     Caffe fork lets the two layers share one database reader, and then \
                     aborts or hangs.",
                );
            let is_sure = model.solver.is_some()
                && (model
                    .document()
                    .fork
                    .is_sure_of(Claim::Framework(Stability::Varying))
                    || storage == Storage::AnnotatedDatabase);
            findings.push_in(
                layer.block.document,
                if is_sure {
                    finding
                } else {
                    finding.severity(Severity::Warning)
                },
            );
        }
    }
    Ok(())
}

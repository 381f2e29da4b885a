use crate::rules::prelude::*;
use crate::schema::Dialect;

pub static RULE: Rule = Rule {
    name: "shared-data-reader",
    category: Category::Detection,
    severity: Severity::Error,
    summary: "Training and test data layers with one name and one source.",
    explanation: "The SSD and R-CNN forks keep one reader for each layer name and source, and \
                  abort or hang when a second net asks for it. Without a solver to say that both \
                  nets are built, this is a warning.",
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

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) {
    if !matches!(model.dialect(), Dialect::Ssd | Dialect::Rcnn) {
        return;
    }
    let Some(train) = model.training_net() else {
        return;
    };
    let readers = |analysis: &Analysis<'a>| {
        let layers = analysis
            .layers_of("Data")
            .chain(analysis.layers_of("AnnotatedData"))
            .take(64);
        layers
            .filter_map(|(_, layer)| Some((layer, layer.settings("data_param").text("source")?)))
            .collect::<Vec<_>>()
    };
    let trained = readers(train);
    for (layer, source) in model.test_nets().flat_map(readers) {
        if trained.iter().any(|(other, theirs)| {
            (&other.name.value, &other.kind.value, &theirs.value)
                == (&layer.name.value, &layer.kind.value, &source.value)
        }) {
            let finding = layer
                .finding(
                    source.span,
                    "has the same name and source in the test net as in the training net",
                )
                .help(
                    "This fork gives both one reader, and aborts or hangs. Test on other data, or \
                     give this layer another name.",
                );
            let is_sure =
                model.solver.is_some() && (model.is_dialect_named() || layer.is("AnnotatedData"));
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
}

use crate::lint::rules::prelude::*;
use rustc_hash::FxHashMap;

pub static RULE: Rule = Rule {
    name: "test-net-weights",
    category: Category::Solver,
    severity: Severity::Error,
    summary: "A test net that cannot share the training net's weights.",
    explanation: "Before each test, Caffe gives every test layer the weights of the training layer \
                  with the same name. It aborts if the number of blobs or their shapes differ. \
                  Usually the cause is that the two nets have different input sizes. The finding \
                  is a warning if caffelint sees no solver that tests the net.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Input" top: "data" include { phase: TRAIN } input_param { shape { dim: [4, 16] } } }
layer { name: "data" type: "Input" top: "data" include { phase: TEST } input_param { shape { dim: [4, 32] } } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 } }"#,
        r#"layer { name: "data" type: "Input" top: "data" include { phase: TRAIN } input_param { shape { dim: [4, 16] } } }
layer { name: "data" type: "Input" top: "data" include { phase: TEST } input_param { shape { dim: [8, 16] } } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 } }"#,
    ),
    needs: None,
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    let Some(train) = model.training_net() else {
        return Ok(());
    };
    for test in model
        .test_nets()
        .filter(|test| model.solver.is_some() || !test.is_training())
    {
        let first_by_name: FxHashMap<_, _> = test
            .layers()
            .rev()
            .map(|(id, layer)| (&*layer.name.value, (id, layer)))
            .collect();
        // Report only the first mismatch, because it may be the cause of the later ones.
        let mismatch = train.layers().find_map(|(id, trained)| {
            let &(test_id, layer) = first_by_name.get(&*trained.name.value)?;
            let theirs = &train.plans[id];
            let own = &test.plans[test_id];
            let differs = theirs.weights.len() != own.weights.len()
                || theirs
                    .weights
                    .iter()
                    .zip(&own.weights)
                    .any(|(left, right)| left.shape.differs(&right.shape));
            (theirs.is_valid && own.is_valid && differs).then_some((layer, trained, own, theirs))
        });
        let Some((layer, trained, own, theirs)) = mismatch else {
            continue;
        };
        let document = test.net.block.document;
        let source = &train.net.block.document.source;
        let is_in_another_file = document.id != train.net.block.document.id;
        let file = if is_in_another_file {
            format!(" ({})", source.path.display())
        } else {
            String::new()
        };
        let mut finding = layer
            .finding(
                layer.name.span,
                format!(
                    "has {} in the test net, but the layer of the same name has {} in the training net{file}",
                    own.describe_weights(),
                    theirs.describe_weights()
                ),
            )
            .help(
                "Use the same input size and layer settings in both nets, or give the two layers \
                 different names. Otherwise Caffe aborts before its first test.",
            );
        if is_in_another_file {
            finding = finding.related_in(source, trained.name.span, "the training net's layer");
        } else if trained.name.span != layer.name.span {
            finding = finding.related(trained.name.span, "the training net's layer");
        }
        findings.push_in(
            document,
            if model.solver.is_some() {
                finding
            } else {
                finding.severity(Severity::Warning)
            },
        );
    }
    Ok(())
}

use crate::base::source::Span;
use crate::caffe::forks::{Claim, Stability};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::model::Document;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "detection-evaluation",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "A solver whose eval_type does not match the outputs of its test net.",
    explanation: "Without eval_type: \"detection\", an SSD solver averages the rows of detections \
                  as if they were accuracies. It allocates a buffer that fits the rows of the \
                  first batch, so a later batch with more rows overflows the buffer. With \
                  eval_type: \"detection\", every output of the test net must come from a \
                  DetectionEvaluate layer and have five columns. Any other output makes Caffe \
                  abort in the first test, so it is reported as an error.",
    example: Example::new(
        FIXED_SOLVER,
        "test_iter: 10
test_interval: 500",
        r#"test_iter: 10
test_interval: 500
eval_type: "detection""#,
    )
    .with_files(&[("net.prototxt", DETECTOR)]),
    needs: None,
    check: Check::SolverAndNets(check),
};

const DETECTOR: &str = r#"layer { name: "in" type: "Input" top: "found" top: "truth"
        input_param { shape { dim: [1, 1, 9, 7] } shape { dim: [1, 1, 4, 8] } } }
layer { name: "eval" type: "DetectionEvaluate" bottom: "found" bottom: "truth" top: "eval"
        include { phase: TEST } detection_evaluate_param { num_classes: 3 } }"#;

fn check<'a>(model: &Model<'a>, solver: Solver<'a>, findings: &mut Findings<'a>) -> RuleResult {
    // A solver file rarely shows which fork it is for, so also look for `eval_type` in the schemas of its nets.
    let has_field = |document: &Document| {
        document
            .fork
            .schema
            .has_field("SolverParameter", "eval_type")
    };
    if !model.documents().any(has_field) {
        return Ok(());
    }
    let kind = solver.block.text_or_default("eval_type");
    for test in model.test_nets() {
        if kind == "classification" && !solver.is_opaque() {
            findings.extend(detector_as_classifier(solver, test));
        } else if kind == "detection"
            && test.abort_count() == 0
            && let Some(finding) = stray_output(test)
        {
            let is_sure = model
                .document()
                .fork
                .is_sure_of(Claim::Framework(Stability::Varying))
                || model.documents().all(|document| {
                    document
                        .fork
                        .is_sure_of(Claim::Framework(Stability::Stable))
                });
            let severity = if is_sure {
                Severity::Error
            } else {
                Severity::Warning
            };
            findings.push_in(test.net.block.document, finding.severity(severity));
        }
    }
    Ok(())
}

/// Returns the net's outputs: each top that no later layer reads, with the node and the layer that produce it.
fn outputs<'a>(
    net: &Analysis<'a>,
) -> impl DoubleEndedIterator<Item = (VersionId, NodeId, &'a Layer<'a>)> {
    let unread = net
        .graph
        .versions
        .iter()
        .enumerate()
        .filter(|(_, version)| version.reader.is_none());
    unread.filter_map(|(index, version)| {
        Some((
            index,
            version.producer?,
            net.graph.node(version.producer?).layer?,
        ))
    })
}

fn detector_as_classifier(solver: Solver, test: &Analysis) -> Option<Finding> {
    let (_, id, layer) = outputs(test).find(|&(_, id, _)| {
        test.computes(id, Operation::DetectionEvaluate)
            || test.computes(id, Operation::DetectionOutput)
    })?;
    let block = solver.block;
    let (span, fix) = match block.text("eval_type") {
        Some(given) => (
            given.span,
            Fix::replace(given.span, "\"detection\"", "Use eval_type: \"detection\""),
        ),
        None => {
            let line = format!(
                "eval_type: \"detection\"{}",
                block.document.source.newline()
            );
            let fix = Fix::replace(
                Span::at(block.head().start()),
                line,
                "Add eval_type: \"detection\"",
            );
            (block.place_of("test_iter"), fix)
        }
    };
    let message = format!(
        "the test net ends in {}, but the solver has no eval_type: \"detection\"",
        layer.title()
    );
    let finding = Finding::new(span, message).help(
        "Add eval_type: \"detection\" to the solver. Without it, Caffe logs every output value \
         instead of mAP, and can crash when a batch has more detections than the first batch.",
    );
    if test.computes(id, Operation::DetectionEvaluate) {
        return Some(finding.fix(fix.safe_if(false)));
    }
    Some(finding)
}

fn stray_output(test: &Analysis) -> Option<Finding> {
    const EVALUATION_COLUMNS: i64 = 5;
    // Report only the last bad output. Earlier ones, such as an unused label, have the same cause.
    let (output, _, layer) = outputs(test)
        .rfind(|&(output, ..)| test.shapes[output].legacy()[3].differs(EVALUATION_COLUMNS))?;
    let version = &test.graph.versions[output];
    let predicate = format!(
        "has the unused top {}, but eval_type: \"detection\" needs every output \
             of the test net to come from a DetectionEvaluate layer",
        quoted(version.name)
    );
    Some(layer.finding(version.span, predicate).help(
        "Pass this top to a DetectionEvaluate layer or a Silence layer. \
             Otherwise Caffe aborts in its first test.",
    ))
}

use crate::model::Document;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "detection-evaluation",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "A solver whose eval_type does not go with its test net's outputs.",
    explanation: "Without eval_type: \"detection\", the solver averages the rows of detections as \
                  if they were accuracies, sizes its buffer by the first batch and overruns it \
                  later. With it, every output must be a DetectionEvaluate's, five values wide, \
                  or Caffe aborts in the first test; that is an error.",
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
    check: Check::Solver(check),
};

const DETECTOR: &str = r#"layer { name: "in" type: "Input" top: "found" top: "truth"
        input_param { shape { dim: [1, 1, 9, 7] } shape { dim: [1, 1, 4, 8] } } }
layer { name: "eval" type: "DetectionEvaluate" bottom: "found" bottom: "truth" top: "eval"
        include { phase: TEST } detection_evaluate_param { num_classes: 3 } }"#;

fn check<'a>(model: &Model<'a>, solver: Solver<'a>, findings: &mut Findings<'a>) {
    // A solver does not show its fork, so a guess at it may lack the field where its nets' Caffe has it.
    let has_field = |(document, _): &(&Document, _)| {
        document
            .target
            .schema
            .has_field("SolverParameter", "eval_type")
    };
    if !model.documents.iter().any(has_field) {
        return;
    }
    let given = solver.block.text("eval_type");
    let kind = given
        .as_ref()
        .map_or("classification", |given| &given.value);
    for test in model.test_nets() {
        let outputs = test
            .graph
            .versions
            .iter()
            .zip(&test.shapes)
            .filter(|(version, _)| version.reader.is_none());
        let mut outputs = outputs.filter_map(|(version, shape)| {
            Some((test.graph.node(version.producer?).layer?, version, shape))
        });
        if kind == "classification" && !solver.is_opaque() {
            let Some((layer, ..)) = outputs
                .find(|(layer, ..)| layer.is("DetectionEvaluate") || layer.is("DetectionOutput"))
            else {
                continue;
            };
            let fix = match &given {
                Some(given) => {
                    Fix::replace(given.span, "\"detection\"", "Use eval_type: \"detection\"")
                }
                None => Fix::replace(
                    crate::source::Span::at(solver.block.head().start()),
                    format!(
                        "eval_type: \"detection\"{}",
                        model.document().source.newline()
                    ),
                    "Add eval_type: \"detection\"",
                ),
            };
            let span = given
                .as_ref()
                .map_or(solver.block.place_of("test_iter"), |given| given.span);
            let finding = Finding::new(
                span,
                format!(
                    "the test net ends in {}, but the solver has no eval_type: \"detection\"",
                    layer.title()
                ),
            )
            .help(
                "Caffe then logs every number instead of mAP, and can crash when a batch has more \
                 rows than the first. Add it.",
            );
            if layer.is("DetectionEvaluate") {
                findings.push(finding.fix(fix.safe_if(false)));
            } else {
                findings.push(finding);
            }
        } else if kind == "detection" && test.abort_count() == 0 {
            // A label that nothing reads follows from the same lack as the last output does.
            let Some((layer, version, shape)) =
                outputs.rfind(|(.., shape)| shape.legacy()[3].differs(5))
            else {
                continue;
            };
            let finding = layer
                .finding(
                    version.span,
                    format!(
                        "makes {} ({shape}) an output of a test net that is evaluated as a \
                         detector",
                        quoted(version.name)
                    ),
                )
                .help(
                    "Caffe aborts in its first test: every output must be a DetectionEvaluate's. \
                     Add that layer, or read this top with Silence.",
                );
            let is_sure = model.is_dialect_named()
                || model
                    .documents
                    .iter()
                    .all(|(document, _)| !document.is_foreign);
            findings.push_in(
                test.net.block.document,
                if is_sure {
                    finding.severity(Severity::Error)
                } else {
                    finding
                },
            );
        }
    }
}

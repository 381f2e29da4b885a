use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "confidence-threshold",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "A confidence_threshold of DetectionOutput that is very high, very low or missing.",
    explanation: "DetectionOutput keeps only the boxes that score above its confidence_threshold. \
                  SSD's own scripts use 0.01. With a threshold of 0.25 or more, a model that is \
                  not yet well trained often has no box that passes. The number of output rows \
                  then changes between batches, which crashes `caffe test` and any solver without \
                  eval_type: \"detection\". In a net that is evaluated, a threshold of 0.1 already \
                  lowers the measured mAP. If the threshold is missing or below 0.001, nearly \
                  every box goes into NMS, which is slow. You can change these limits in \
                  caffelint.toml.",
    example: Example::new(
        BOXES,
        r#"layer { name: "out" type: "DetectionOutput" bottom: "loc" bottom: "conf" bottom: "priors" top: "out"
        detection_output_param { num_classes: 3 confidence_threshold: 0.25 } }"#,
        r#"layer { name: "out" type: "DetectionOutput" bottom: "loc" bottom: "conf" bottom: "priors" top: "out"
        detection_output_param { num_classes: 3 confidence_threshold: 0.01 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

const NO_DETECTIONS: &str = "If no box in a batch passes, Caffe logs \"Couldn't find any \
     detections\", and the test can crash. Setting eval_type: \"detection\" \
     in the solver avoids that crash.";

const EMPTY_ROWS: &str = "If no box passes, the output has one row for each image, with label -1 \
    and score -1.";

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let limits = model
        .settings_of(analysis.net.block.document)
        .model
        .confidence_threshold
        .with_defaults();
    let is_tested = model.solver.is_some() && !analysis.is_training();
    for (id, layer) in analysis
        .layers()
        .filter(|&(id, _)| analysis.computes(id, Operation::DetectionOutput))
    {
        let settings = layer.settings("detection_output_param");
        let mut readers = analysis.graph.layer_readers(id);
        let is_evaluated = is_tested
            || readers.any(|reader| analysis.computes(reader, Operation::DetectionEvaluate));
        let when_empty = if is_evaluated {
            NO_DETECTIONS
        } else {
            EMPTY_ROWS
        };
        let given = settings.float("confidence_threshold");
        let floods = "Otherwise nearly every box of every class goes through sorting and NMS, \
                      which is slow and keeps meaningless boxes.";
        let (predicate, consequence) = match given.map(|given| given.value) {
            None if layer.is_opaque || !settings.exists() => continue,
            None => (
                "has no confidence_threshold, so every box passes".to_owned(),
                floods.to_owned(),
            ),
            Some(value) if value >= 1.0 => (
                format!("has confidence_threshold: {value}, so nothing can ever be detected"),
                "A score is never above 1.".to_owned(),
            ),
            Some(value)
                if is_evaluated && value >= limits.too_high_when_evaluated.min(limits.too_high) =>
            {
                (
                    format!(
                        "drops every box that scores {value} or less, in a net that is used to \
                     measure accuracy"
                    ),
                    "A high threshold cuts off the end of the precision-recall curve, so the \
                     measured mAP is too low."
                        .to_owned(),
                )
            }
            Some(value) if value >= limits.too_high => (
                format!("drops every box that scores {value} or less"),
                "With a high threshold, your code never sees the objects that have low scores."
                    .to_owned(),
            ),
            Some(value) if value < limits.too_low => (
                format!("has confidence_threshold: {value}, so nearly every box passes"),
                floods.to_owned(),
            ),
            Some(_) => continue,
        };
        let is_too_high = given.is_some_and(|given| given.value >= limits.too_low);
        let advice = if is_evaluated {
            "Use confidence_threshold: 0.01."
        } else {
            "Use confidence_threshold: 0.01, and filter the boxes by score in your own code."
        };
        let fix = match given {
            Some(given) => Some(Fix::replace(given.span, "0.01", "Use 0.01").safe_if(false)),
            None => settings.insertion("confidence_threshold", "0.01"),
        };
        let finding = layer
            .finding(settings.place_of("confidence_threshold"), predicate)
            .help(format!("{advice} {consequence}"))
            .notes(is_too_high.then(|| when_empty.to_owned()));
        findings.push(finding.fix(fix));
    }
    Ok(())
}

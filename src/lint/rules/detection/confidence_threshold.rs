use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "confidence-threshold",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "An extreme confidence_threshold on DetectionOutput.",
    explanation: "Only boxes that score above it are kept, and SSD's own scripts use 0.01. From \
                  0.25, a weak model often keeps nothing; the number of rows then varies, which \
                  crashes `caffe test` and a solver without eval_type: \"detection\". In a net \
                  that is evaluated, 0.1 already understates mAP. Absent or below 0.001, nearly \
                  every box goes into NMS, which is slow. The limits can be set in caffelint.toml.",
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

const NO_DETECTIONS: &str = "When no box in a batch passes, Caffe logs \"Couldn't find any \
                             detections\" and the number of output rows changes, which crashes \
                             `caffe test` and a solver without eval_type: \"detection\".";

const EMPTY_ROWS: &str = "When no box passes, the caller gets a row for each image whose label and \
                          score are -1.";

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
        let floods = "Nearly every prior of every class then goes into sorting and NMS, which is \
                      slow and keeps boxes that mean nothing.";
        let (predicate, consequence) = match given.map(|given| given.value) {
            None if layer.is_opaque || !settings.exists() => continue,
            None => (
                "has no confidence_threshold, so every box passes".to_owned(),
                floods.to_owned(),
            ),
            Some(value) if value >= 1.0 => (
                format!("has confidence_threshold: {value}, so nothing can ever be detected"),
                format!("No score is above 1. {when_empty}"),
            ),
            Some(value)
                if is_evaluated && value >= limits.too_high_when_evaluated.min(limits.too_high) =>
            {
                (
                    format!(
                        "drops every box that scores {value} or less, in a net that is evaluated"
                    ),
                    format!(
                        "That cuts off the end of the precision-recall curve, so mAP is \
                         understated. {NO_DETECTIONS}"
                    ),
                )
            }
            Some(value) if value >= limits.too_high => (
                format!("drops every box that scores {value} or less"),
                format!(
                    "Faint objects are lost, and the calling code cannot get them back. {when_empty}"
                ),
            ),
            Some(value) if value < limits.too_low => (
                format!("has confidence_threshold: {value}, so nearly every box passes"),
                floods.to_owned(),
            ),
            Some(_) => continue,
        };
        let advice = if is_evaluated {
            "Use 0.01."
        } else {
            "Use 0.01. The caller then gets many faint boxes too, and must filter them by score."
        };
        let fix = match given {
            Some(given) => Some(Fix::replace(given.span, "0.01", "Use 0.01").safe_if(false)),
            None => settings.insertion("confidence_threshold", "0.01"),
        };
        let finding = layer
            .finding(settings.place_of("confidence_threshold"), predicate)
            .help(format!("{consequence} {advice}"));
        findings.push(finding.fix(fix));
    }
    Ok(())
}

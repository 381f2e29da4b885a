use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "detection-value",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "A prior or NMS value that Caffe accepts, and that spoils the detections.",
    explanation: "An nms_threshold of 1 or more suppresses nothing, a top_k or keep_top_k of 0 \
                  keeps nothing, and prior sizes are in pixels, so one below 1 becomes an empty \
                  box.",
    example: Example::new(
        BOXES,
        r#"layer { name: "out" type: "DetectionOutput" bottom: "loc" bottom: "conf" bottom: "priors" top: "out"
        detection_output_param { num_classes: 3 confidence_threshold: 0.01 nms_param { nms_threshold: 45 } } }"#,
        r#"layer { name: "out" type: "DetectionOutput" bottom: "loc" bottom: "conf" bottom: "priors" top: "out"
        detection_output_param { num_classes: 3 confidence_threshold: 0.01 nms_param { nms_threshold: 0.45 } } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (id, layer) in analysis.layers() {
        let mut expect =
            |block: Block, field: &str, is_sensible: &dyn Fn(f32) -> bool, help: &str| {
                let bad = block.floats(field).find(|given| !is_sensible(given.value));
                findings.extend(bad.map(|bad| {
                    layer
                        .finding(bad.span, format!("has {field}: {}", bad.value))
                        .help(help)
                }));
            };
        let overlap =
            "It is an overlap between 0 and 1, so no box ever matches. The usual value is 0.5.";
        match analysis.plans[id].operation {
            Operation::PriorBox => {
                let settings = layer.settings("prior_box_param");
                expect(
                    settings,
                    "min_size",
                    &|size| size >= 1.0 || size <= 0.0,
                    "It is in pixels and is rounded down, so the prior is empty. Multiply it by \
                     the input's size.",
                );
                expect(
                    settings,
                    "aspect_ratio",
                    &|ratio| ratio > 0.0,
                    "The prior's sides are then infinite or NaN.",
                );
            }
            Operation::DetectionOutput => {
                let settings = layer.settings("detection_output_param");
                let nms = settings.block("nms_param");
                let classes = settings
                    .float("num_classes")
                    .map_or(f32::MAX, |given| given.value);
                expect(
                    nms,
                    "nms_threshold",
                    &|overlap| overlap < 1.0,
                    "It is an overlap between 0 and 1, so no box is ever suppressed. The usual \
                     value is 0.45.",
                );
                expect(
                    nms,
                    "top_k",
                    &|count| count != 0.0,
                    "No box is ever kept. Leave it out to keep all.",
                );
                expect(
                    settings,
                    "keep_top_k",
                    &|count| count != 0.0,
                    "No box is ever kept. Use -1 to keep all.",
                );
                expect(
                    settings,
                    "background_label_id",
                    &|label| label < classes,
                    "No class has that number, so the background is reported as objects.",
                );
            }
            Operation::MultiBoxLoss => expect(
                layer.settings("multibox_loss_param"),
                "overlap_threshold",
                &|overlap| overlap < 1.0,
                overlap,
            ),
            Operation::DetectionEvaluate => expect(
                layer.settings("detection_evaluate_param"),
                "overlap_threshold",
                &|overlap| overlap < 1.0,
                overlap,
            ),
            _ => {}
        }
    }
    Ok(())
}

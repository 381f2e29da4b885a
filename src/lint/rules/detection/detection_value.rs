use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "detection-value",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "A prior or NMS setting that Caffe accepts, but that ruins the detections.",
    explanation: "Caffe accepts some SSD settings that ruin the detections. With an nms_threshold \
                  of 1 or more, non-maximum suppression removes no box. With a top_k or keep_top_k \
                  of 0, no box is kept. Prior sizes are in pixels, so a size below 1 gives an \
                  empty box.",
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
        let overlap = "Use a value below 1, such as 0.5. An overlap is never above 1, so no box ever \
             matches.";
        match analysis.plans[id].operation {
            Operation::PriorBox => {
                let settings = layer.settings("prior_box_param");
                expect(
                    settings,
                    "min_size",
                    &|size| size >= 1.0 || size <= 0.0,
                    "Multiply this value by the size of the input. min_size is in pixels and is \
                     rounded down, so the prior box is empty.",
                );
                expect(
                    settings,
                    "aspect_ratio",
                    &|ratio| ratio > 0.0,
                    "Use a ratio above 0. Otherwise the width and height of the prior box are \
                     infinite or NaN.",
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
                    "Use a value below 1, such as 0.45. An overlap is never above 1, so no box is \
                     ever suppressed.",
                );
                expect(
                    nms,
                    "top_k",
                    &|count| count != 0.0,
                    "Remove top_k to keep all boxes. With 0, no box is ever kept.",
                );
                expect(
                    settings,
                    "keep_top_k",
                    &|count| count != 0.0,
                    "Use -1 to keep all boxes. With 0, no box is ever kept.",
                );
                expect(
                    settings,
                    "background_label_id",
                    &|label| label < classes,
                    "Use the number of the background class, usually 0. No class has this number, \
                     so the background is reported as an object.",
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

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "yolo-head-mismatch",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "A YOLO head whose num_output disagrees with its classes and anchors.",
    explanation: "The convolution before a YOLO layer (the head) needs num_output = anchors × (5 + \
                  classes). YOLO has no background class. With any other num_output, most YOLO \
                  loss layers abort. YOLO's detection output layers do not check the number of \
                  channels, so they read their boxes from the wrong channels.",
    example: Example::new(
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 3, 8, 8] } } }
layer { name: "head" type: "Convolution" bottom: "data" top: "head"
        convolution_param { num_output: 75 kernel_size: 1 } }"#,
        r#"layer { name: "out" type: "Yolov3DetectionOutput" bottom: "head" top: "out"
        yolov3_detection_output_param { num_classes: 4 mask_group_num: 1 } }"#,
        r#"layer { name: "out" type: "Yolov3DetectionOutput" bottom: "head" top: "out"
        yolov3_detection_output_param { num_classes: 20 mask_group_num: 1 } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::YoloHead),
};

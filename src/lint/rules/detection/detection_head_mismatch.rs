use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "detection-head-mismatch",
    category: Category::Detection,
    severity: Severity::Error,
    summary: "SSD predictions that disagree with the priors or with num_classes.",
    explanation: "In SSD, a head is a convolution that predicts box locations or class scores. The \
                  num_output of each location head must be the number of priors per cell × 4. For \
                  each class head, it must be the number of priors per cell × num_classes, \
                  including the background. Otherwise Caffe aborts with \"Number of priors must \
                  match\". The finding names each convolution to change.",
    example: Example::new(
        BOXES,
        r#"layer { name: "out" type: "DetectionOutput" bottom: "loc" bottom: "conf" bottom: "priors" top: "out"
        detection_output_param { num_classes: 21 confidence_threshold: 0.01 } }"#,
        r#"layer { name: "out" type: "DetectionOutput" bottom: "loc" bottom: "conf" bottom: "priors" top: "out"
        detection_output_param { num_classes: 3 confidence_threshold: 0.01 } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::DetectionHead),
};

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "region-class-mismatch",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "A Faster R-CNN whose num_classes disagrees with cls_score or bbox_pred.",
    explanation: "In Faster R-CNN, the layer that samples regions has its own num_classes in its \
                  param_str. This number includes the background. cls_score needs num_classes \
                  outputs, and bbox_pred needs 4 × num_classes. R-FCN predicts one box for all \
                  classes, so the rule also accepts its 8 box outputs. The rule checks Cascade \
                  R-CNN's cls_num in the same way.",
    example: Example::new(
        super::REGIONS,
        r#"layer { name: "bbox_pred" type: "InnerProduct" bottom: "pooled" top: "boxes"
        inner_product_param { num_output: 84 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SmoothL1Loss" bottom: "boxes" bottom: "targets" top: "loss" loss_weight: 1 }"#,
        r#"layer { name: "bbox_pred" type: "InnerProduct" bottom: "pooled" top: "boxes"
        inner_product_param { num_output: 12 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SmoothL1Loss" bottom: "boxes" bottom: "targets" top: "loss" loss_weight: 1 }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::RegionClasses),
};

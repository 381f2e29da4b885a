mod anchor_count_mismatch;
mod class_count_mismatch;
mod confidence_threshold;
mod detection_evaluation;
mod detection_head_mismatch;
mod detection_value;
mod region_class_mismatch;
mod renamed_bbox_pred;
mod sampler_value;
mod shared_data_reader;
mod yolo_head_mismatch;

pub static RULES: &[&super::Rule] = &[
    &anchor_count_mismatch::RULE,
    &class_count_mismatch::RULE,
    &confidence_threshold::RULE,
    &detection_evaluation::RULE,
    &detection_head_mismatch::RULE,
    &detection_value::RULE,
    &region_class_mismatch::RULE,
    &renamed_bbox_pred::RULE,
    &sampler_value::RULE,
    &shared_data_reader::RULE,
    &yolo_head_mismatch::RULE,
];

/// The layers that the examples of the Fast R-CNN rules start with.
const REGIONS: &str = r#"layer { name: "in" type: "Input" top: "map" top: "proposals" top: "truth"
        input_param { shape { dim: [1, 8, 6, 6] } shape { dim: [9, 5] } shape { dim: [1, 5] } } }
layer { name: "sample" type: "Python" bottom: "proposals" bottom: "truth"
        top: "rois" top: "labels" top: "targets" top: "inside" top: "outside"
        python_param { module: "rpn.proposal_target_layer" layer: "ProposalTargetLayer"
                       param_str: "'num_classes': 3" } }
layer { name: "pooled" type: "ROIPooling" bottom: "map" bottom: "rois" top: "pooled"
        roi_pooling_param { pooled_h: 2 pooled_w: 2 } }"#;

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "anchor-count-mismatch",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "A region proposal network whose outputs disagree with its anchors.",
    explanation: "In a region proposal network, each cell of the feature map has scales × ratios \
                  anchors. The default is 3 × 3, and param_str can change it. The score layer, and \
                  the Reshape after its softmax, need 2 channels for each anchor. The layer that \
                  predicts the box offsets needs 4 channels for each anchor. If you changed the \
                  anchors in the Python code, write the same number of scales and ratios in \
                  param_str.",
    example: Example::new(
        r#"layer { name: "in" type: "Input" top: "map" top: "scores" top: "im_info"
        input_param { shape { dim: [1, 8, 6, 6] } shape { dim: [1, 24, 6, 6] } shape { dim: [1, 3] } } }
layer { name: "shifts" type: "Convolution" bottom: "map" top: "shifts"
        convolution_param { num_output: 48 kernel_size: 1 } }"#,
        r#"layer { name: "proposal" type: "Python" bottom: "scores" bottom: "shifts" bottom: "im_info" top: "rois"
        python_param { module: "rpn.proposal_layer" layer: "ProposalLayer"
                       param_str: "'feat_stride': 16" } }"#,
        r#"layer { name: "proposal" type: "Python" bottom: "scores" bottom: "shifts" bottom: "im_info" top: "rois"
        python_param { module: "rpn.proposal_layer" layer: "ProposalLayer"
                       param_str: "{'feat_stride': 16, 'scales': [4, 8, 16, 32]}" } }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Anchors),
};

use crate::caffe::layers::Family;
use crate::lint::rules::prelude::*;

const EXPECTED_NAME: &str = "bbox_pred";

pub static RULE: Rule = Rule {
    name: "renamed-bbox-pred",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "A Faster R-CNN whose box predictor is not named bbox_pred.",
    explanation: "py-faster-rcnn trains on normalised box targets. It undoes the normalisation \
                  when it saves a snapshot, but only for a layer named bbox_pred. People often \
                  rename this layer for fine-tuning. Training then looks fine, but the saved \
                  model predicts wrong boxes. Keep the name, or change it in \
                  lib/fast_rcnn/train.py too and turn this rule off.",
    example: Example::new(
        super::REGIONS,
        r#"layer { name: "bbox_pred_pets" type: "InnerProduct" bottom: "pooled" top: "boxes"
        inner_product_param { num_output: 12 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SmoothL1Loss" bottom: "boxes" bottom: "targets" top: "loss" loss_weight: 1 }"#,
        r#"layer { name: "bbox_pred" type: "InnerProduct" bottom: "pooled" top: "boxes"
        inner_product_param { num_output: 12 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SmoothL1Loss" bottom: "boxes" bottom: "targets" top: "loss" loss_weight: 1 }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check<'a>(_: &Model<'a>, analysis: &Analysis<'a>, findings: &mut Findings<'a>) -> RuleResult {
    // A net with several box predictors needs a custom train.py, which may use other names.
    let [heads] = &analysis.region_heads()[..] else {
        return Ok(());
    };
    let Some(head) = heads.boxes else {
        return Ok(());
    };
    // R-FCN predicts boxes with a convolution, and its train.py looks for another name.
    let is_dense = analysis.plans[head.id].family == Family::Dense;
    // An unusual number of box values means that the framework was modified, so the name may not matter.
    let is_usual = is_dense && !head.channels.differs(heads.sampler.box_values);
    if !heads.sampler.is_rescaled_by_name || !is_usual || head.layer.name.value == EXPECTED_NAME {
        return Ok(());
    }
    let predicate = format!(
        "predicts the boxes, but is not named {}",
        quoted(EXPECTED_NAME)
    );
    let finding = head
        .layer
        .finding(head.layer.name.span, predicate)
        .help(
            "Name the layer \"bbox_pred\", or use the new name in \
             lib/fast_rcnn/train.py too. Otherwise the saved model predicts wrong \
             boxes.",
        )
        .note(
            "py-faster-rcnn trains on normalised box targets. Before it saves a \
             snapshot, it rescales the weights of the layer that is named \
             \"bbox_pred\".",
        );
    findings.push_in(head.layer.block.document, finding);
    Ok(())
}

//! Cascade R-CNN's layers.

use super::regions::{REGION_VALUES, has_size, pool_regions, same_rows};
use crate::base::shape::Dim;
use crate::caffe::layers::facts::{Detector, Sampler};
use crate::caffe::layers::mismatch::Content;
use crate::caffe::layers::plan::{Buffer, When};
use crate::caffe::layers::setup::{Outcome, Setup};
use crate::caffe::layers::{Family, LayerType, MANY, shape};
use crate::caffe::model::Layer;

/// Four values for the background's box, and four for a box that all object classes share.
const SHARED_BOX_VALUES: i64 = 8;

const fn cascade(
    key: &'static str,
    family: Family,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(key, family, settings, setup).from_fork("zhaoweicai/cascade-rcnn")
}

pub const TYPES: &[LayerType] = &[
    cascade(
        "ROIAlign/corners",
        Family::Pooling,
        &["roi_pooling_param"],
        align_at_corners,
    )
    .bottoms(2, 2)
    .varies()
    .shown_by(samples_corners),
    cascade(
        "ROIAlign/any",
        Family::Pooling,
        &["roi_pooling_param"],
        |s| {
            let channels = s.nchw(0)?[1];
            pool_regions(s, [channels, Dim::UNKNOWN, Dim::UNKNOWN], 0)
        },
    )
    .bottoms(2, 2)
    .varies(),
    cascade(
        "BoxGroupOutput",
        Family::Detection,
        &["box_group_output_param", "bbox_reg_param"],
        propose,
    )
    .bottoms(2, MANY)
    .tops(1, 2),
    cascade(
        "ProposalTarget",
        Family::Detection,
        &["proposal_target_param", "bbox_reg_param"],
        sample,
    )
    .bottoms(2, MANY)
    .tops(6, 7),
    cascade("DecodeBBox", Family::Detection, &["bbox_reg_param"], decode).bottoms(2, 3),
    cascade(
        "ScaleRoute",
        Family::Detection,
        &["scale_route_param"],
        route,
    )
    .bottoms(1, MANY)
    .tops(1, MANY),
    cascade(
        "FrcnnOutput",
        Family::Detection,
        &["frcnn_output_param", "bbox_reg_param"],
        detections,
    )
    .bottoms(4, 4),
    cascade(
        "BboxAccuracy",
        Family::Loss,
        &["bbox_reg_param"],
        box_accuracy,
    )
    .bottoms(3, 3)
    .tops(1, 2),
    cascade(
        "DetectionGroupLoss",
        Family::Loss,
        &["detection_group_loss_param", "bbox_reg_param", "loss_param"],
        anchor_loss,
    )
    .bottoms(3, 3),
    cascade(
        "DetectionGroupAccuracy",
        Family::Loss,
        &["detection_group_accuracy_param", "bbox_reg_param"],
        anchor_accuracy,
    )
    .bottoms(3, 3)
    .tops(1, 2),
];

/// Whether this is Cascade R-CNN's ROIAlign. Other forks use the same settings block, so look for a field that only
/// this fork has.
fn samples_corners(layer: &Layer) -> bool {
    layer.settings("roi_pooling_param").has("pad_ratio") || layer.block.takes("bbox_reg_param")
}

/// Sets up Cascade R-CNN's ROIAlign. It samples the corners of the cells, and a later Pooling layer averages them.
fn align_at_corners(s: &mut Setup) -> Outcome {
    let settings = s.settings("roi_pooling_param");
    let height = Dim::from(s.at_least(settings, "pooled_h", 1));
    let width = Dim::from(s.at_least(settings, "pooled_w", 1));
    let channels = s.nchw(0)?[1];
    pool_regions(s, [channels, height + 1, width + 1], 0)
}

/// Sets up BoxGroupOutput. Its bottoms are pairs of class scores and box offsets, with one row per anchor and image.
fn propose(s: &mut Setup) -> Outcome {
    let settings = s.settings("box_group_output_param");
    let bottoms = 2 * settings.count("box_group_param").max(1);
    s.arity((bottoms, bottoms), (1, 2))?;
    let anchors = settings.block("box_group_param").count("field_h") as i64;
    let images = s.nchw(0)?[0] / anchors;
    let mut rows = Dim::UNKNOWN;
    let limits = ["max_post_nms_num", "max_nms_num"];
    if let Some(field) = limits
        .into_iter()
        .find(|field| settings.int_or_default(field) > 0)
    {
        rows = s.at_most(0, images * settings.int_or_default(field), field);
    }
    s.on_host();
    for shifts in (1..bottoms).step_by(2) {
        s.keep(When::FORWARD, s.inputs[shifts].count());
    }
    s.top(shape![rows, REGION_VALUES, 1, 1])?;
    s.top(shape![rows, REGION_VALUES + 1, 1, 1])
}

/// Sets up ProposalTarget. Its tops are regions, labels, box targets, two blobs of box weights, the matched
/// ground-truth boxes and label weights.
fn sample(s: &mut Setup) -> Outcome {
    let settings = s.settings("proposal_target_param");
    let shares_boxes = !s.settings("bbox_reg_param").flag_or_default("cls_aware");
    let box_values = if shares_boxes {
        SHARED_BOX_VALUES
    } else {
        4 * settings.int_or_default("cls_num")
    };
    if let Some(classes) = settings.int("cls_num") {
        s.plan.facts.detector = Some(Box::new(Detector::Sampler(Sampler {
            classes,
            setting: "cls_num",
            labels: 1,
            targets: 2,
            box_values,
            may_share_boxes: false,
            is_rescaled_by_name: false,
        })));
    }
    has_size(s, (0, 1), REGION_VALUES.into(), Content::Proposals)?;
    let rows = match settings.int_or_default("batch_size") {
        -1 => s.if_assumed(s.input().dim(0)),
        _ => {
            let sampled = s.at_least(settings, "batch_size", 1);
            s.at_most(0, sampled.into(), "batch_size")
        }
    };
    s.on_host();
    for values in [REGION_VALUES, 1, box_values, box_values, box_values, 6, 1] {
        s.top(shape![rows, values, 1, 1])?;
    }
    Ok(())
}

/// Sets up DecodeBBox, which moves regions by their predicted offsets. During training, it drops malformed regions.
fn decode(s: &mut Setup) -> Outcome {
    has_size(s, (0, 1), SHARED_BOX_VALUES.into(), Content::SharedBox)?;
    has_size(s, (1, 1), REGION_VALUES.into(), Content::Regions)?;
    same_rows(s, s.inputs.len())?;
    let mut rows = s.inputs[1].dim(0);
    if s.is_training() {
        rows = s.if_assumed(rows);
    }
    s.on_host();
    s.top(shape![rows, REGION_VALUES, 1, 1])
}

/// Sets up ScaleRoute, which keeps the rows whose regions are within a size range. The number of kept rows depends on
/// the data.
fn route(s: &mut Setup) -> Outcome {
    s.tops_match_bottoms(0)?;

    s.on_host();
    for slot in 0..s.inputs.len() {
        let [_, channels, height, width] = s.nchw(slot)?;
        s.top(shape![Dim::UNKNOWN, channels, height, width])?;
    }
    Ok(())
}

fn detections(s: &mut Setup) -> Outcome {
    same_rows(s, 3)?;
    s.plan.gradient.is_absent = true;
    s.on_host();
    s.top(shape![Dim::UNKNOWN, 7, 1, 1])
}

fn box_accuracy(s: &mut Setup) -> Outcome {
    same_rows(s, 3)?;
    s.on_host();
    s.top(shape![1, 1, 1, 1])?;
    s.top(shape![1, 1, 1, 1])
}

/// Checks the channel counts of the class scores and box offsets, and returns the number of anchors in the batch.
fn reads_anchors(s: &mut Setup, settings: &str) -> Outcome<Dim> {
    let classes = s.settings(settings).int_or_default("cls_num");
    has_size(s, (0, 1), classes.into(), Content::AnchorScores)?;
    has_size(s, (1, 1), 4.into(), Content::Shifts)?;
    let [rows, _, height, width] = s.nchw(0)?;
    Ok(rows * height * width)
}

fn anchor_loss(s: &mut Setup) -> Outcome {
    // For each anchor, the layer stores a flag, a weight, a label, an overlap and three sets of four box offsets.
    const VALUES_FOR_AN_ANCHOR: i64 = 4 + 3 * 4;
    let anchors = reads_anchors(s, "detection_group_loss_param")?;
    s.keep(When::FORWARD, anchors * VALUES_FOR_AN_ANCHOR);
    s.keep(When::FORWARD, s.input().count() * 2);
    s.touch(When::FORWARD, Buffer::BottomDiff(0));
    s.touch(When::FORWARD, Buffer::BottomDiff(1));
    s.plan.traffic.backward_on_host = true;
    s.top(shape![1, 1, 1, 2])
}

fn anchor_accuracy(s: &mut Setup) -> Outcome {
    // For each anchor, the layer stores a label, an overlap and four box offsets.
    const VALUES_FOR_AN_ANCHOR: i64 = 2 + 4;
    let anchors = reads_anchors(s, "detection_group_accuracy_param")?;
    s.keep(When::FORWARD, anchors * VALUES_FOR_AN_ANCHOR);
    s.plan.traffic.tops_on_host = true;
    s.top(shape![1, 1, 1, 2])?;
    s.top(shape![1, 1, 1, 1])
}

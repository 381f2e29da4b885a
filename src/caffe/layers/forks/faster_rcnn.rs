//! The four Python layers of py-faster-rcnn.
//!
//! Every project has its own copy of these layers, and some copies add two axes of size 1 to their tops. The row counts
//! come from a configuration file, so caffelint knows only their defaults.

use super::param_str::ParamStr;
use super::regions::REGION_VALUES;
use crate::base::shape::{Dim, Shape};
use crate::base::source::Spanned;
use crate::caffe::layers::facts::{Anchors, Detector, Sampler};
use crate::caffe::layers::setup::{Outcome, Setup};
use crate::caffe::layers::{Family, LayerType, MANY, Operation, shape};
use crate::caffe::model::Layer;

const DEFAULT_SCALES: i64 = 3;
const DEFAULT_RATIOS: i64 = 3;

const fn python(
    key: &'static str,
    family: Family,
    setup: fn(&mut Setup) -> Outcome,
    shown_by: fn(&Layer) -> bool,
) -> LayerType {
    LayerType::new(key, family, &["python_param"], setup)
        .computes(Operation::Python)
        .shown_by(shown_by)
}

/// Projects often modify these Python layers. A layer with an unusual number of bottoms or tops is treated as unknown,
/// unless its top names show that it only adds blobs to the original.
pub const TYPES: &[LayerType] = &[
    python("Python/images", Family::Data, images_with_boxes, |layer| {
        is_roi_data(layer) && gives_boxes(layer)
    })
    .bottoms(0, 0)
    .tops(3, MANY),
    python(
        "Python/regions",
        Family::Data,
        images_with_regions,
        |layer| is_roi_data(layer) && gives_regions(layer),
    )
    .bottoms(0, 0)
    .tops(3, 6),
    python(
        "Python/anchor-target",
        Family::Detection,
        anchor_target,
        |layer| {
            is(layer, "rpn.anchor_target_layer", "AnchorTargetLayer") && counts(layer) == (4, 4)
        },
    )
    .bottoms(4, 4)
    .tops(4, 4),
    python("Python/proposal", Family::Detection, proposal, |layer| {
        is(layer, "rpn.proposal_layer", "ProposalLayer") && matches!(counts(layer), (3, 1 | 2))
    })
    .bottoms(3, 3)
    .tops(1, 2),
    python(
        "Python/proposal-target",
        Family::Detection,
        proposal_target,
        |layer| {
            is(layer, "rpn.proposal_target_layer", "ProposalTargetLayer") && counts(layer) == (2, 5)
        },
    )
    .bottoms(2, 2)
    .tops(5, 5),
    python(
        "Python/proposal-target-extended",
        Family::Detection,
        extended_proposal_target,
        extends_proposal_target,
    )
    .bottoms(2, MANY)
    .tops(6, MANY),
];

fn is(layer: &Layer, module: &str, class: &str) -> bool {
    let settings = layer.settings("python_param");
    settings.text_or_default("module") == module && settings.text_or_default("layer") == class
}

fn is_roi_data(layer: &Layer) -> bool {
    is(layer, "roi_data_layer.layer", "RoIDataLayer")
}

/// Whether the layer is a modified ProposalTargetLayer with extra tops. Projects often rename the class but keep the
/// original top names.
fn extends_proposal_target(layer: &Layer) -> bool {
    const TOPS: [&str; 5] = [
        "rois",
        "labels",
        "bbox_targets",
        "bbox_inside_weights",
        "bbox_outside_weights",
    ];
    matches!(counts(layer), (2.., 6..))
        && layer
            .tops
            .iter()
            .zip(TOPS)
            .all(|(top, name)| top.value == name)
}

fn gives_boxes(layer: &Layer) -> bool {
    match counts(layer) {
        // Single-shot detectors have a different version of this layer, whose third top is `im_info`. Do not match it.
        (0, 3) => !gives_regions(layer) && layer.tops[2].value != "im_info",
        (0, 4..) => layer.tops[1].value == "im_info" && layer.tops[2].value == "gt_boxes",
        _ => false,
    }
}

/// Whether the data layer outputs regions. Fast R-CNN's version has five tops, or three without box targets.
fn gives_regions(layer: &Layer) -> bool {
    match counts(layer) {
        (0, 3 | 5) => layer.tops[1].value == "rois",
        counts => counts == (0, 6) && layer.tops[1].value != "im_info",
    }
}

fn counts(layer: &Layer) -> (usize, usize) {
    (layer.bottoms.len(), layer.tops.len())
}

fn class_count(layer: &Layer) -> Option<Spanned<i64>> {
    ParamStr::of(layer)?.value_of("num_classes")?.whole_number()
}

/// Returns the shape of a top with `rows` rows. Some projects append axes of size 1, so the number of axes is left
/// unknown. Memory estimates get a full shape, because they need only the number of values.
fn table(s: &Setup, rows: Dim, values: impl Into<Dim>) -> Shape {
    let values: Dim = values.into();
    if s.conditions.assumes_usual_data {
        shape![rows, values, 1, 1]
    } else {
        shape![rows, values].opened()
    }
}

/// Sets up the data layer of a net that proposes its own regions. Its tops are one image, the image's size and scale,
/// and the ground-truth boxes.
fn images_with_boxes(s: &mut Setup) -> Outcome {
    s.plan.facts.detector = Some(Box::new(Detector::Images {
        classes: class_count(s.layer),
    }));
    s.plan.facts.has_rcnn_scale = true;
    s.source(None);
    s.on_host();
    s.top(shape![1, 3, Dim::UNKNOWN, Dim::UNKNOWN])?;
    s.top(shape![1, Dim::UNKNOWN])?;
    s.top(Shape::unknown())
}

fn images_with_regions(s: &mut Setup) -> Outcome {
    /// The default of `TRAIN.IMS_PER_BATCH`.
    const IMAGES: i64 = 2;
    s.plan.facts.has_rcnn_scale = true;
    s.source(None);
    let given = s.conditions.hint.map_or(Dim::UNKNOWN, |hint| hint.dim(0));
    s.top(shape![
        given.or(IMAGES.into()),
        3,
        Dim::UNKNOWN,
        Dim::UNKNOWN
    ])?;
    // In R-FCN's version of this layer, the Python configuration can make all classes share one box.
    let may_share_boxes = true;
    sampled_regions(s, may_share_boxes)
}

fn proposal_target(s: &mut Setup) -> Outcome {
    sampled_regions(s, false)
}

/// Sets up a ProposalTargetLayer with extra tops. Only the number of rows is known, not the number of values per row.
fn extended_proposal_target(s: &mut Setup) -> Outcome {
    let rows = sampled_rows(s);
    s.on_host();
    (0..s.layer.tops.len()).try_for_each(|_| s.top(shape![rows].opened()))
}

fn sampled_rows(s: &mut Setup) -> Dim {
    const SAMPLED: i64 = 128;
    s.at_most(0, SAMPLED.into(), "py-faster-rcnn's TRAIN.BATCH_SIZE")
}

/// Adds the tops for the regions, their labels, their box targets and two blobs of box weights.
fn sampled_regions(s: &mut Setup, may_share_boxes: bool) -> Outcome {
    let first = s.tops.len();
    let mut box_values = Dim::UNKNOWN;
    let has_targets = s.layer.tops.len() > first + 2;
    if let Some(classes) = class_count(s.layer).filter(|_| has_targets) {
        box_values = Dim::from(4 * classes.value);
        s.plan.facts.detector = Some(Box::new(Detector::Sampler(Sampler {
            classes,
            setting: "num_classes",
            labels: first + 1,
            targets: first + 2,
            box_values: 4 * classes.value,
            may_share_boxes,
            is_rescaled_by_name: true,
        })));
    }
    if may_share_boxes {
        box_values = s.if_assumed(box_values);
    }
    let rows = sampled_rows(s);
    s.on_host();
    for values in [
        REGION_VALUES.into(),
        1.into(),
        box_values,
        box_values,
        box_values,
    ] {
        s.top(table(s, rows, values))?;
    }
    Ok(())
}

/// Reads the anchor count from `param_str`. Returns `None` if its scales or ratios cannot be parsed.
fn anchors(layer: &Layer, shifts: Option<usize>) -> Option<Detector> {
    let text = ParamStr::of(layer)?;
    let mut span = layer.settings("python_param").place_of("param_str");
    let mut scales = DEFAULT_SCALES;
    if let Some(value) = text.value_of("scales") {
        let list = value.list_length()?;
        scales = list.value;
        span = list.span;
    }
    let ratios = match text.value_of("ratios") {
        Some(value) => value.list_length()?.value,
        None => DEFAULT_RATIOS,
    };
    Some(Detector::Anchors(Anchors {
        count: scales.saturating_mul(ratios),
        without_ratios: scales * DEFAULT_RATIOS,
        span,
        shifts,
    }))
}

/// People change the anchors in the Python code, so the anchor count is trusted only if the score blob's channels agree
/// with it.
fn anchor_target(s: &mut Setup) -> Outcome {
    s.plan.facts.detector = anchors(s.layer, None).map(Box::new);
    let [_, scores, height, width] = s.nchw(0)?;
    let mut count = Dim::UNKNOWN;
    if let Some(Detector::Anchors(stated)) = s.plan.facts.detector.as_deref().copied()
        && stated.fits(scores, 2)
    {
        count = scores / 2;
    }
    let count = count.or(s.if_assumed(scores / 2));
    s.plan.flow.shape_only_from = Some(0);
    s.on_host();
    s.top(shape![1, 1, count * height, width])?;
    for _ in 1..s.layer.tops.len() {
        s.top(shape![1, count * 4, height, width])?;
    }
    Ok(())
}

fn proposal(s: &mut Setup) -> Outcome {
    const KEPT_IN_TRAINING: i64 = 2000;
    const KEPT_IN_TESTS: i64 = 300;
    s.plan.facts.detector = anchors(s.layer, Some(1)).map(Box::new);
    let rows = if s.is_training() {
        s.at_most(
            0,
            KEPT_IN_TRAINING.into(),
            "py-faster-rcnn's TRAIN.RPN_POST_NMS_TOP_N",
        )
    } else {
        s.at_most(
            0,
            KEPT_IN_TESTS.into(),
            "py-faster-rcnn's TEST.RPN_POST_NMS_TOP_N",
        )
    };
    s.on_host();
    s.top(shape![rows, REGION_VALUES])?;
    s.top(table(s, rows, 1))
}

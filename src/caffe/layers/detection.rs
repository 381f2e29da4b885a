//! SSD's layers.

use std::collections::BTreeSet;

use super::facts::Classes;
use super::formula::{BoxCoding, Detections, Formula, Priors};
use super::loss::scalar_loss;
use super::plan::{Buffer, Role, When};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, Operation, shape};

use crate::caffe::forks::Stability;
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::model::{Block, Layer};

/// The variance that PriorBox uses if the file gives none.
const USUAL_VARIANCE: f32 = 0.1;
/// If a PriorBox has more priors per cell than this, their sizes are not computed. Real nets have far fewer.
const MOST_LISTED_PRIORS: i64 = 4096;

pub const TYPES: &[LayerType] = &[
    LayerType::new(
        "PriorBox",
        Family::Detection,
        &["prior_box_param"],
        prior_box,
    )
    .computes(Operation::PriorBox)
    .bottoms(1, MANY)
    .varies(),
    LayerType::new(
        "MultiBoxLoss",
        Family::Loss,
        &["multibox_loss_param", "loss_param"],
        multibox_loss,
    )
    .computes(Operation::MultiBoxLoss)
    .bottoms(4, 4)
    .varies(),
    LayerType::new(
        "DetectionOutput",
        Family::Detection,
        &["detection_output_param", "transform_param"],
        detection_output,
    )
    .computes(Operation::DetectionOutput)
    .bottoms(3, 4)
    .varies(),
    LayerType::new(
        "MultiBoxLoss/refined",
        Family::Loss,
        &["multibox_loss_param", "loss_param"],
        multibox_loss,
    )
    .computes(Operation::MultiBoxLoss)
    .bottoms(4, 6)
    .varies()
    .shown_by(|layer| is_refined(layer, "multibox_loss_param")),
    LayerType::new(
        "DetectionOutput/refined",
        Family::Detection,
        &["detection_output_param", "transform_param"],
        detection_output,
    )
    .computes(Operation::DetectionOutput)
    .bottoms(3, 5)
    .varies()
    .shown_by(|layer| is_refined(layer, "detection_output_param")),
    LayerType::new(
        "DetectionEvaluate",
        Family::Loss,
        &["detection_evaluate_param"],
        detection_evaluate,
    )
    .computes(Operation::DetectionEvaluate)
    .bottoms(2, MANY)
    .varies(),
];

/// Whether the layer is RefineDet's version, which also reads the scores and offsets of the first detection stage.
fn is_refined(layer: &Layer, settings: &str) -> bool {
    layer.settings(settings).has("objectness_score")
}

/// The kind of box that is predicted. TextBoxes++ predicts a rotated box or a quadrilateral in addition to the upright
/// box.
#[derive(Clone, Copy, PartialEq)]
enum Outline {
    Upright,
    Rotated,
    Quadrilateral,
}

impl Outline {
    fn of(settings: Block) -> Self {
        if settings.flag_or_default("use_polygon") {
            Self::Quadrilateral
        } else if settings.has("use_polygon") {
            Self::Rotated
        } else {
            Self::Upright
        }
    }

    fn values(self) -> i64 {
        match self {
            Self::Upright => 4,
            Self::Rotated => 4 + 5,
            Self::Quadrilateral => 4 + 8,
        }
    }

    /// Returns the length of a detection row: the image index, the class and the score, followed by the box.
    fn columns(self) -> i64 {
        3 + self.values()
    }
}

/// Returns the number of values in one ground-truth box. TextBoxes++, where `use_polygon` is true by default, adds four
/// corners.
pub(super) fn label_columns(s: &Setup) -> i64 {
    let schema_has_corners = s
        .settings("multibox_loss_param")
        .flag_or_default("use_polygon");
    if schema_has_corners { 16 } else { 8 }
}

/// Whether the layer could be the PriorBox of the FaceBoxes fork, which adds extra priors for certain `min_size` values.
/// Those values are the only way to recognise that fork.
fn may_be_densified(settings: Block, per_cell: i64) -> bool {
    let sizes = settings.floats("min_size").map(|size| size.value);
    per_cell == 3 && sizes.eq([32.0, 64.0, 128.0])
}

fn prior_box(s: &mut Setup) -> Outcome {
    let settings = s.settings("prior_box_param");
    // Caffe does not check the number of bottoms. But it reads the image size from the second bottom unless the
    // settings give that size.
    s.arity(
        (
            if settings.has("img_size") || settings.has("img_h") {
                1
            } else {
                2
            },
            MANY,
        ),
        (1, 1),
    )?;
    check_priors(s, settings);
    let [.., height, width] = s.nchw(0)?;
    s.checkpoint()?;
    let ratios = aspect_ratios(settings);
    let mut per_cell =
        ((1 + ratios.len()) * settings.count("min_size") + settings.count("max_size")) as i64;
    if settings.flag_or_default("denser_prior_boxes") {
        per_cell *= 2;
    }
    s.plan.flow.shape_only_from = Some(0);
    s.on_host();
    if may_be_densified(settings, per_cell) && !s.layer.is_sure_of(Stability::Varying) {
        return s.top(shape![1, 2, Dim::UNKNOWN]);
    }
    s.plan.role = Role::Priors { per_cell };
    if per_cell <= MOST_LISTED_PRIORS {
        s.plan.formula = Formula::Priors(Box::new(priors(settings, &ratios)));
    }
    s.top(shape![1, 2, height * width * per_cell * 4])
}

fn check_priors(s: &mut Setup, settings: Block) {
    let smallest = settings.count("min_size");
    let largest = settings.count("max_size");
    if smallest == 0 {
        s.invalid(
            settings.head(),
            "has no min_size",
            "Set min_size to the side length of the smallest prior box, in input pixels.",
        );
    } else if largest > 0 && largest != smallest {
        s.invalid(
            settings.place_of("max_size"),
            format!("has {largest} max_size for {smallest} min_size"),
            "Give one max_size for each min_size, or none.",
        );
    } else if let Some((min, max)) = settings
        .floats("min_size")
        .zip(settings.floats("max_size"))
        .find(|(min, max)| max.value <= min.value)
    {
        s.invalid(
            max.span,
            format!("has max_size: {}, but min_size: {}", max.value, min.value),
            "Make max_size larger than min_size.",
        );
    }
    if !matches!(settings.count("variance"), 0 | 1 | 4) {
        s.invalid(
            settings.place_of("variance"),
            format!("has {} variance values", settings.count("variance")),
            "Give one variance value, or four.",
        );
    }
    for field in [
        "min_size", "variance", "img_size", "img_h", "img_w", "step", "step_h", "step_w",
    ] {
        s.require(settings, field, |value| value > 0.0, "above 0");
    }
    for (both, parts) in [
        ("img_size", ["img_h", "img_w"]),
        ("step", ["step_h", "step_w"]),
    ] {
        super::geometry::sizes(s, settings, both, parts, true);
    }
}

/// Returns the aspect ratios other than 1, in Caffe's order.
fn aspect_ratios(settings: Block) -> Vec<f32> {
    let flips = settings.flag_or_default("flip");
    // Round to millionths, because Caffe treats two ratios within 1e-6 as equal.
    let key = |ratio: f32| (f64::from(ratio) * 1e6).round() as i64;
    let mut known = BTreeSet::from([key(1.0)]);
    let mut ratios = Vec::new();
    for ratio in settings.floats("aspect_ratio").map(|ratio| ratio.value) {
        if known.insert(key(ratio)) {
            ratios.push(ratio);
            if flips {
                known.insert(key(1.0 / ratio));
                ratios.push(1.0 / ratio);
            }
        }
    }
    ratios
}

fn priors(settings: Block, ratios: &[f32]) -> Priors {
    let values = |field| settings.floats(field).map(|given| given.value);
    let mut sizes = Vec::new();
    let mut largest = values("max_size").map(f32::trunc);
    for side in values("min_size").map(f32::trunc) {
        sizes.push([side; 2]);
        sizes.extend(largest.next().map(|large| [(side * large).sqrt(); 2]));
        sizes.extend(
            ratios
                .iter()
                .map(|ratio| [side * ratio.sqrt(), side / ratio.sqrt()]),
        );
    }
    let pair = |both, width, height| {
        let side = |own| values(own).chain(values(both)).next();
        Some([side(width)?, side(height)?])
    };
    let variances: Vec<f32> = values("variance").collect();
    Priors {
        sizes,
        drops_fractions: values("min_size")
            .chain(values("max_size"))
            .any(|size| size.fract() != 0.0),
        image: pair("img_size", "img_w", "img_h"),
        step: pair("step", "step_w", "step_h"),
        offset: settings.float_or_default("offset"),
        clips: settings.flag_or_default("clip"),
        variances: match variances[..] {
            [x, y, width, height] => [x, y, width, height],
            [all] => [all; 4],
            _ => [USUAL_VARIANCE; 4],
        },
    }
}

fn detections(settings: Block) -> Formula {
    let coding = match settings.choice_or_default("code_type") {
        "CORNER" => BoxCoding::Corner,
        "CENTER_SIZE" => BoxCoding::CenterSize,
        "CORNER_SIZE" => BoxCoding::CornerSize,
        _ => return Formula::Unknown,
    };
    let suppression = settings.block("nms_param");
    let most_overlap = suppression.float_or_default("nms_threshold");
    let limit = |block: Block, field| {
        block
            .int(field)
            .map(|given| given.value)
            .filter(|most| *most >= 0)
    };
    Formula::Detections(Box::new(Detections {
        classes: settings.int_or_default("num_classes"),
        background: settings.int_or_default("background_label_id"),
        shares_boxes: settings.flag_or_default("share_location"),
        coding,
        applies_variances: !settings.flag_or_default("variance_encoded_in_target"),
        clips: settings.flag("clip").is_some_and(|given| given.value),
        least_score: settings
            .float("confidence_threshold")
            .map(|given| given.value),
        most_overlap,
        adapts_overlap: suppression.float_or_default("eta") < 1.0 && most_overlap > 0.5,
        top_k: limit(suppression, "top_k"),
        keep_top_k: limit(settings, "keep_top_k"),
    }))
}

/// Checks that the first two bottoms hold box offsets and scores for each prior in the third bottom. Returns the number
/// of priors.
fn reads_boxes(s: &mut Setup, settings: Block) -> Outcome<Dim> {
    let classes = s.at_least(settings, "num_classes", 1);
    let mut offsets = Outline::of(settings).values();
    if !settings.flag_or_default("share_location") {
        offsets *= classes;
    }
    let [images, given_offsets, ..] = s.nchw(0)?;
    let [other_images, given_scores, ..] = s.nchw(1)?;
    let priors = s.nchw(2)?[2] / 4;
    s.checkpoint()?;
    s.plan.role = Role::BoxReader {
        offsets,
        scores: classes,
    };
    if images.differs(other_images) {
        return Err(s.bottoms_differ(0, 1, Some(0), Agreement::Batch));
    }
    for (slot, given, each) in [(0, given_offsets, offsets), (1, given_scores, classes)] {
        if given.differs(priors * each) {
            let mismatch = ShapeMismatch::Predictions {
                are_scores: slot == 1,
                given,
                each,
                priors,
            };
            s.mismatch_in(&[(slot, Some(1))], mismatch);
        }
    }
    s.checkpoint().map(|()| priors)
}

fn multibox_loss(s: &mut Setup) -> Outcome {
    let settings = s.settings("multibox_loss_param");
    s.plan.gradient.refuses = (2, 4);
    s.plan.gradient.label = Some(1);
    s.plan.facts.classes = settings
        .int("num_classes")
        .map(|given| Classes {
            count: given.value.into(),
            labels: Some(3),
            ignored_label: s
                .settings("loss_param")
                .int("ignore_label")
                .map(|given| given.value),
        })
        .map(Box::new);
    let mining = settings.choice_or_default("mining_type");
    let classes = settings.int_or_default("num_classes");
    let background = settings.int_or_default("background_label_id");
    if settings
        .flag("do_neg_mining")
        .is_some_and(|mines| mines.value == (mining == "NONE"))
    {
        s.invalid(
            settings.place_of("do_neg_mining"),
            format!("has a do_neg_mining that contradicts mining_type: {mining}"),
            "Remove do_neg_mining.",
        );
    }
    if mining != "NONE" && !settings.flag_or_default("share_location") {
        s.invalid(
            settings.place_of("share_location"),
            "mines negatives without share_location",
            "Set share_location: true, or set mining_type: NONE.",
        );
    }
    if classes > 0
        && background >= classes
        && settings.choice_or_default("conf_loss_type") == "SOFTMAX"
    {
        let predicate = format!("has background_label_id: {background} with {classes} classes");
        s.invalid(
            settings.place_of("background_label_id"),
            predicate,
            "Set background_label_id below num_classes.",
        );
    }
    if mining == "HARD_EXAMPLE" {
        s.at_least(settings, "sample_size", 1);
    }
    let priors = reads_boxes(s, settings)?;
    scalar_loss(s)?;
    s.on_host();
    if mining != "NONE" {
        s.touch(When::FORWARD, Buffer::BottomData(1));
        let probabilities = if settings.choice_or_default("conf_loss_type") == "SOFTMAX" {
            classes
        } else {
            0
        };
        s.touch(
            When::FORWARD,
            Buffer::Temporary(s.input().dim(0) * priors * (2 + probabilities)),
        );
    }
    Ok(())
}

fn detection_output(s: &mut Setup) -> Outcome {
    let settings = s.settings("detection_output_param");
    s.plan.gradient.is_absent = true;
    s.require(
        settings.block("nms_param"),
        "nms_threshold",
        |threshold| threshold >= 0.0,
        "0 or more",
    );
    s.require(
        settings.block("nms_param"),
        "eta",
        |eta| eta > 0.0 && eta <= 1.0,
        "above 0 and at most 1",
    );
    s.plan.formula = detections(settings);
    reads_boxes(s, settings)?;
    s.on_host();
    for slot in 0..3 {
        s.touch(When::FORWARD, Buffer::BottomData(slot));
    }
    s.keep(
        When::FORWARD,
        s.input().count()
            * if settings.flag_or_default("share_location") {
                1
            } else {
                2
            }
            + s.inputs[1].count(),
    );
    let mut rows = Dim::UNKNOWN;
    let kept = settings.int_or_default("keep_top_k");
    if kept > 0 {
        rows = s.at_most(2, s.input().dim(0) * kept, "keep_top_k");
    }
    s.top(shape![1, 1, rows, Outline::of(settings).columns()])
}

fn detection_evaluate(s: &mut Setup) -> Outcome {
    let settings = s.settings("detection_evaluate_param");
    s.plan.gradient.is_absent = true;
    s.on_host();
    // Other forks have different layers named DetectionEvaluate. Skip the checks if the layer lacks SSD's settings, or if
    // its input has Cascade R-CNN's format.
    let has_settings = settings.exists() || s.layer.block.takes("detection_evaluate_param");
    let has_other_rows = s.input().tail(1) == shape![7, 1, 1];
    if !s.layer.is_sure_of(Stability::Varying) && (!has_settings || has_other_rows) {
        return Ok(());
    }
    if !settings.has("num_classes") {
        s.lacks(settings, "num_classes", 0);
    }
    s.require(
        settings,
        "overlap_threshold",
        |overlap| overlap > 0.0,
        "above 0",
    );
    let outline = Outline::of(settings);
    let mut label_columns = Dim::from(8);
    if outline != Outline::Upright {
        label_columns = Dim::UNKNOWN;
    }
    for (slot, columns) in [(0, outline.columns().into()), (1, label_columns)] {
        let wanted = shape![1, 1, Dim::UNKNOWN, columns];
        if let Some(axis) = wanted.first_difference(&s.nchw(slot)?.into_iter().collect()) {
            let mismatch = ShapeMismatch::DetectionRows { wanted };
            s.mismatch_in(&[(slot, Some(axis))], mismatch);
        }
    }
    s.top(shape![1, 1, Dim::UNKNOWN, 5])
}

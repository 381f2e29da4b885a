//! The layers that run YOLO in Caffe.

use crate::base::fault::FaultKind;
use crate::base::shape::Dim;
use crate::base::source::Spanned;
use crate::base::wording::counted;
use crate::caffe::layers::facts::{Detector, Grid};
use crate::caffe::layers::loss::scalar_loss;
use crate::caffe::layers::mismatch::Agreement;
use crate::caffe::layers::plan::{Buffer, When};
use crate::caffe::layers::setup::{Outcome, Setup};
use crate::caffe::layers::{Family, LayerType, MANY, shape};
use crate::caffe::model::Block;

const MOBILENET_YOLO: &str = "eric612/MobileNet-YOLO";
const YOLO_V2: &str = "gklz1982/caffe-yolov2";

const COORDINATES: i64 = 4;
/// Gaussian YOLO predicts a mean and a variance for each of the four coordinates.
const GAUSSIAN_COORDINATES: i64 = 8;

pub const TYPES: &[LayerType] = &[
    LayerType::new("Reorg", Family::Plumbing, &["reorg_param"], reorganize).from_fork(YOLO_V2),
    LayerType::new("RegionLoss", Family::Loss, &["region_loss_param"], v2_loss)
        .bottoms(2, 2)
        .from_fork(YOLO_V2),
    LayerType::new(
        "EvalDetection",
        Family::Loss,
        &["eval_detection_param"],
        evaluation,
    )
    .bottoms(2, MANY)
    .from_fork(YOLO_V2),
    LayerType::new("Yolov3", Family::Loss, &["yolov3_param"], |s| {
        v3_loss(s, COORDINATES)
    })
    .loss()
    .bottoms(2, 2)
    .tops(0, 1)
    .from_fork(MOBILENET_YOLO),
    LayerType::new("GaussianYolov3", Family::Loss, &["yolov3_param"], |s| {
        v3_loss(s, GAUSSIAN_COORDINATES)
    })
    .loss()
    .bottoms(2, 2)
    .tops(0, 1)
    .from_fork(MOBILENET_YOLO),
    LayerType::new("YoloSeg", Family::Loss, &["yolo_seg_param"], mask_loss)
        .loss()
        .bottoms(3, 3)
        .tops(0, 1)
        .from_fork(MOBILENET_YOLO),
    LayerType::new(
        "YoloDetectionOutput",
        Family::Detection,
        &["yolo_detection_output_param"],
        v2_output,
    )
    .bottoms(1, MANY)
    .from_fork(MOBILENET_YOLO),
    LayerType::new(
        "Yolov3DetectionOutput",
        Family::Detection,
        &["yolov3_detection_output_param"],
        v3_output,
    )
    .bottoms(1, MANY)
    .from_fork(MOBILENET_YOLO),
];

fn reorganize(s: &mut Setup) -> Outcome {
    let settings = s.settings("reorg_param");
    s.plan.refuses_in_place = true;
    let stride = s.at_least(settings, "stride", 1);
    let [images, channels, height, width] = s.nchw(0)?;
    s.checkpoint()?;
    s.plan.flow.keeps_range = true;
    s.keep(When::INPUT, s.input().count());
    if settings.flag_or_default("reverse") {
        let channels = channels / stride / stride;
        s.top(shape![images, channels, height * stride, width * stride])
    } else {
        let channels = channels * stride * stride;
        s.top(shape![images, channels, height / stride, width / stride])
    }
}

/// Describes the YOLO predictions in the first bottom. `classes` and `anchors` name the settings that give those counts.
fn grid(settings: Block, classes: &'static str, anchors: &str, coordinates: i64) -> Grid {
    Grid {
        classes: Spanned {
            value: settings.int_or_default(classes),
            span: settings.place_of(classes),
        },
        setting: classes,
        anchors: settings.int_or_default(anchors),
        other_values: coordinates + 1,
        heads: 1,
    }
}

fn loss_on_grid(s: &mut Setup, grid: Grid) -> Outcome {
    s.plan.facts.detector = Some(Box::new(Detector::Grid(grid)));
    s.plan.gradient.refuses = (1, MANY);
    s.plan.gradient.label = Some(1);
    s.on_host();
    scalar_loss(s)
}

fn v2_loss(s: &mut Setup) -> Outcome {
    let settings = s.settings("region_loss_param");
    let coordinates = settings.int_or_default("coords");
    loss_on_grid(s, grid(settings, "num_class", "num", coordinates))
}

fn v3_loss(s: &mut Setup, coordinates: i64) -> Outcome {
    let settings = s.settings("yolov3_param");
    loss_on_grid(s, grid(settings, "num_class", "num", coordinates))?;
    activates_on_gpu(s);
    Ok(())
}

/// Records the GPU buffers. The GPU applies the sigmoids to a copy of the input, and scales the gradient that the CPU
/// computes.
fn activates_on_gpu(s: &mut Setup) {
    s.touch(When::FORWARD, Buffer::BottomData(0));
    s.keep(When::FORWARD, s.input().count());
    s.keep(When::INPUT, s.input().count());
    s.touch(When::INPUT, Buffer::BottomDiff(0));
}

fn mask_loss(s: &mut Setup) -> Outcome {
    s.plan.gradient.label = Some(1);
    scalar_loss(s)?;
    if s.input().count().differs(s.inputs[1].count()) {
        let axis = s.input().first_difference(s.inputs[1]);
        return Err(s.bottoms_differ(0, 1, axis, Agreement::Targets));
    }
    s.on_host();
    activates_on_gpu(s);
    Ok(())
}

fn evaluation(s: &mut Setup) -> Outcome {
    let settings = s.settings("eval_detection_param");
    let side = Dim::from(settings.int_or_default("side"));
    let boxes = side * side * settings.int_or_default("num_object");
    let values = boxes * 4 + settings.int_or_default("num_class");
    s.on_host();
    s.top(shape![s.input().dim(0), values])
}

/// Adds a top in SSD's detection format. Each row has an image index, a class, a score and two corners.
fn detections(s: &mut Setup, settings: Block, grid: Grid) -> Outcome {
    if settings.has("num_classes") {
        s.plan.facts.detector = Some(Box::new(Detector::Grid(grid)));
    } else {
        s.lacks(settings, "num_classes", 1);
    }
    s.on_host();
    s.top(shape![1, 1, Dim::UNKNOWN, 7])
}

fn v2_output(s: &mut Setup) -> Outcome {
    let settings = s.settings("yolo_detection_output_param");
    let coordinates = settings.int_or_default("coords");
    let grid = grid(settings, "num_classes", "num_box", coordinates);
    detections(s, settings, grid)
}

fn v3_output(s: &mut Setup) -> Outcome {
    let settings = s.settings("yolov3_detection_output_param");
    let heads = s.inputs.len();
    let groups = settings.int_or_default("mask_group_num");
    if groups != heads as i64 {
        s.fail(
            FaultKind::Setting,
            settings.place_of("mask_group_num"),
            format!(
                "has mask_group_num: {groups} for {}",
                counted(heads, "bottom")
            ),
            "Set mask_group_num to the number of bottoms.",
        );
    }
    let coordinates = if settings.flag_or_default("gaussian_box") {
        GAUSSIAN_COORDINATES
    } else {
        COORDINATES
    };
    // The layer reuses one buffer for all bottoms, so the buffer is as large as the largest bottom.
    let mut largest = Dim::from(0);
    for slot in 0..heads {
        s.touch(When::FORWARD, Buffer::BottomData(slot));
        if largest.is_below(s.inputs[slot].count()) {
            largest = s.inputs[slot].count();
        }
    }
    s.keep(When::FORWARD, largest);
    let first = grid(settings, "num_classes", "num_box", coordinates);
    detections(s, settings, Grid { heads, ..first })
}

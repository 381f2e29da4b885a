//! Layers from R-FCN, PVANet and RRPN that propose regions, pool over regions, or select hard examples.

use crate::base::shape::Dim;
use crate::caffe::layers::facts::{Anchors, Detector};
use crate::caffe::layers::loss::needs_targets;
use crate::caffe::layers::loss::{box_loss_for_each, softmax_against_labels};
use crate::caffe::layers::mismatch::{Agreement, Content, ShapeMismatch};
use crate::caffe::layers::plan::{Buffer, Overlap, When};
use crate::caffe::layers::setup::{Outcome, Setup};
use crate::caffe::layers::{Family, LayerType, Operation, shape};

const R_FCN: &str = "bharatsingh430/py-R-FCN-multiGPU";
const RRPN: &str = "mjq11302010044/RRPN";

/// A region is an image index and the coordinates of two corners.
pub const REGION_VALUES: i64 = 5;

pub const TYPES: &[LayerType] = &[
    LayerType::new(
        "PSROIPooling",
        Family::Pooling,
        &["psroi_pooling_param"],
        position_sensitive,
    )
    .bottoms(2, 2)
    .from_fork(R_FCN),
    LayerType::new(
        "RotateROIPooling",
        Family::Pooling,
        &["rotate_pooling_param"],
        |s| rotated(s, "rotate_pooling_param", 1),
    )
    .bottoms(2, 3)
    .from_fork(RRPN),
    LayerType::new(
        "RotateROIAlign",
        Family::Pooling,
        &["rotate_align_param"],
        |s| rotated(s, "rotate_align_param", 2),
    )
    .bottoms(2, 3)
    .from_fork(RRPN),
    LayerType::new("Proposal", Family::Detection, &["proposal_param"], proposal)
        .bottoms(3, 3)
        .tops(1, 2)
        .from_fork("sanghoon/caffe"),
    LayerType::new(
        "BoxAnnotatorOHEM",
        Family::Detection,
        &["box_annotator_ohem_param"],
        hard_examples,
    )
    .bottoms(4, 4)
    .tops(2, 2)
    .from_fork(R_FCN),
    LayerType::new(
        "SmoothL1LossOHEM",
        Family::Loss,
        &["loss_param"],
        box_loss_for_each,
    )
    .computes(Operation::BoxLoss)
    .bottoms(2, 3)
    .tops(0, 2)
    .from_fork(R_FCN),
    LayerType::new(
        "SoftmaxWithLossOHEM",
        Family::Loss,
        &["loss_param", "softmax_param"],
        softmax_loss_for_each,
    )
    .loss()
    .bottoms(2, 2)
    .tops(0, 3)
    .from_fork(R_FCN),
];

/// Adds a top with one feature map for each region in the second bottom. The layer also keeps `buffers` buffers of the
/// same size for the backward pass.
pub(super) fn pool_regions(s: &mut Setup, map: [Dim; 3], buffers: i64) -> Outcome {
    let [channels, height, width] = map;
    let top = shape![s.nchw(1)?[0], channels, height, width];
    needs_targets(s, 1..2, shape![top.dim(0), REGION_VALUES]);
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.always_resizes = true;
    s.keep(When::FORWARD, top.count() * buffers);
    s.top(top)
}

/// Checks that the given axis of a bottom has the size `wanted`.
pub(super) fn has_size(
    s: &mut Setup,
    (slot, axis): (usize, usize),
    wanted: Dim,
    content: Content,
) -> Outcome {
    if s.nchw(slot)?[axis].differs(wanted) {
        let mismatch = ShapeMismatch::AxisSize {
            axis,
            wanted,
            content,
        };
        return Err(s.mismatch_in(&[(slot, Some(axis))], mismatch));
    }
    Ok(())
}

/// Checks that the first `bottoms` bottoms all have the same number of rows.
pub(super) fn same_rows(s: &mut Setup, bottoms: usize) -> Outcome {
    let rows = s.nchw(0)?[0];
    for slot in 1..bottoms {
        if rows.differs(s.nchw(slot)?[0]) {
            return Err(s.bottoms_differ(0, slot, Some(0), Agreement::Regions));
        }
    }
    Ok(())
}

fn position_sensitive(s: &mut Setup) -> Outcome {
    let settings = s.settings("psroi_pooling_param");
    let outputs = Dim::from(s.at_least(settings, "output_dim", 1));
    let side = Dim::from(s.at_least(settings, "group_size", 1));
    s.checkpoint()?;
    has_size(
        s,
        (0, 1),
        outputs * side * side,
        Content::PositionScores { outputs, side },
    )?;
    pool_regions(s, [outputs, side, side], 1)
}

fn rotated(s: &mut Setup, settings: &str, buffers: i64) -> Outcome {
    let settings = s.settings(settings);
    let height = s.at_least(settings, "pooled_h", 1);
    let width = s.at_least(settings, "pooled_w", 1);
    let channels = s.nchw(0)?[1];
    pool_regions(s, [channels, height.into(), width.into()], buffers)
}

fn proposal(s: &mut Setup) -> Outcome {
    /// NMS compares boxes in groups of this size, and stores the overlaps with each group in a 64-bit mask.
    const NMS_GROUP: i64 = 64;
    let settings = s.settings("proposal_param");
    let [images, _, height, width] = s.nchw(0)?;
    let anchors = Dim::from(settings.count("ratio") as i64) * settings.count("scale") as i64;
    if let Some(count) = anchors.get().filter(|&count| count > 0) {
        s.plan.facts.detector = Some(Box::new(Detector::Anchors(Anchors {
            count,
            without_ratios: count,
            span: settings.place_of("scale"),
            shifts: Some(1),
        })));
    }
    let kept = settings.int_or_default("post_nms_topn");
    let rows = s.at_most(0, images * kept, "post_nms_topn");

    let candidates = anchors * height * width;
    let compared = candidates.map(|all| all.min(settings.int_or_default("pre_nms_topn")));
    let overlap_bits = compared * ((compared + NMS_GROUP - 1) / NMS_GROUP) * 2;
    s.keep(When::FORWARD, candidates * REGION_VALUES);
    s.keep(When::FORWARD, overlap_bits);
    s.keep(When::FORWARD, anchors * 4 + kept);
    s.plan.traffic.bottoms_on_host = true;
    s.plan.traffic.backward_on_host = true;
    s.touch(When::FORWARD, Buffer::BottomData(0));
    s.touch(When::FORWARD, Buffer::BottomData(1));
    s.top(shape![rows, REGION_VALUES])?;
    s.top(shape![rows])
}

/// Sets up BoxAnnotatorOHEM. It reads regions, losses, labels and box weights, and clears the labels and weights of
/// easy regions.
fn hard_examples(s: &mut Setup) -> Outcome {
    s.at_least(s.settings("box_annotator_ohem_param"), "roi_per_img", 1);

    has_size(s, (0, 1), REGION_VALUES.into(), Content::Regions)?;
    same_rows(s, 4)?;
    let [rows, _, height, width] = s.nchw(0)?;
    let weights = s.nchw(3)?[1];
    s.on_host();
    s.top(shape![rows, 1, height, width])?;
    s.top(shape![rows, weights, height, width])
}

/// Sets up SoftmaxWithLossOHEM. Its second top holds the probabilities, and its third top holds the loss for each
/// label.
fn softmax_loss_for_each(s: &mut Setup) -> Outcome {
    softmax_against_labels(s)?;
    s.plan.gradient.litters = false;
    s.same_shape()?;
    s.top(s.inputs[1].clone())
}

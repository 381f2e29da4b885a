//! The message and advice for each kind of shape mismatch.

use crate::base::wording::counted;
use crate::caffe::layers::mismatch::{Agreement, Content, ShapeMismatch};

/// Returns the text that follows the layer's title, and the advice. `slot` is the mismatched bottom, and `describe`
/// formats a bottom's name and shape.
pub(super) fn word(
    mismatch: &ShapeMismatch,
    slot: usize,
    describe: impl Fn(usize) -> String,
) -> (String, String) {
    let bottom = describe(slot);
    let (predicate, advice): (String, &str) = match mismatch {
        ShapeMismatch::Groups { channels, groups } => (
            format!("cannot divide the {channels} channels of {bottom} into {groups} groups"),
            "Set group to a number that divides both the number of input channels and num_output.",
        ),
        ShapeMismatch::WindowOutside => (
            format!("has a window that lies completely outside {bottom}"),
            "Use a smaller stride.",
        ),
        ShapeMismatch::PyramidBins { bins } => (
            format!("cannot cut {bottom} into {bins}×{bins} bins"),
            "Lower pyramid_height, or use a larger input.",
        ),
        ShapeMismatch::UnequalSlices { axis, parts } => (
            format!("cannot cut axis {axis} of {bottom} into {parts} equal parts"),
            "Give a slice_point for each cut.",
        ),
        ShapeMismatch::SliceOutside {
            point,
            axis,
            length,
        } => (
            format!("has slice_point: {point}, but axis {axis} of {bottom} has size {length}"),
            "Make each slice_point smaller than the size of the axis.",
        ),
        ShapeMismatch::WideSelector => (
            format!("uses {bottom} as its selector, which has more than one value for each sample"),
            "Give the selector as the last bottom.",
        ),
        ShapeMismatch::ShuffleGroups { channels, groups } => (
            format!("cannot divide the {channels} channels of {bottom} into {groups} groups"),
            "Set group to a number that divides the number of channels.",
        ),
        ShapeMismatch::DeformableOffsets { offsets } => (
            format!("needs offsets with {offsets} channels, but reads {bottom}"),
            "Give the offsets 2 × kernel height × kernel width × deformable_group channels.",
        ),
        ShapeMismatch::AttentionWeights { wanted } => (
            format!("needs attention weights of shape {wanted}, but reads {bottom}"),
            "Give the weights one channel for each position in the attention mask. By default, the mask's size \
             depends on the input's size.",
        ),
        ShapeMismatch::FlowChannels => (
            format!("needs an optical flow blob with 2 channels, but reads {bottom}"),
            "Give the flow one channel for the x displacement and one for y.",
        ),
        ShapeMismatch::CropTooLarge { rows, columns } => (
            format!("crops {rows}×{columns} out of {bottom}"),
            "Use a crop that is no larger than the image.",
        ),
        ShapeMismatch::ReshapeAxes => (
            format!("refers to axes that {bottom} does not have"),
            "Make sure that axis, num_axes and each dim: 0 refer to axes that the input has.",
        ),
        ShapeMismatch::ReshapeCount { target, infers } => (
            format!(
                "cannot reshape {bottom} to {}",
                target.to_string().replace('?', "-1")
            ),
            if *infers {
                "The product of the dimensions other than -1 must divide the number of values."
            } else {
                "Both shapes must have the same number of values. Write dim: 0 to copy an axis, or dim: -1 to let \
                 Caffe compute one."
            },
        ),
        ShapeMismatch::NamedAxis { axis } => (
            format!("uses axis {axis}, which {bottom} does not have"),
            "Use an axis that the input has. Axes are counted from 0.",
        ),
        ShapeMismatch::SpatialValues {
            field,
            given,
            spatial,
        } => (
            format!(
                "gives {field} for {}, but the number of spatial axes in {bottom} is {spatial}",
                counted(*given, "axis")
            ),
            "Give one value, or one for each spatial axis.",
        ),
        ShapeMismatch::FirstState { wanted } => (
            format!("needs an initial state of shape {wanted}, but reads {bottom}"),
            "Give the state the shape 1 × streams × num_output.",
        ),
        ShapeMismatch::LstmUnit { wanted } => (
            format!("needs a bottom of shape {wanted}, but reads {bottom}"),
            "Its bottoms are the cell (1×N×D), the gates (1×N×4D) and the continuation flags (1×N).",
        ),
        ShapeMismatch::CropOffsets { offsets, axes } => (
            format!(
                "has {} for the {} that it crops in {bottom}",
                counted(*offsets, "offset"),
                counted(*axes, "axis")
            ),
            "Give one offset, or one for each cropped axis.",
        ),
        ShapeMismatch::CropOutside { offset } => (
            format!(
                "cannot crop {bottom} to the size of {} with offset {offset}",
                describe(1)
            ),
            "Make the first bottom at least as large as the second bottom plus the \
                 offset. If the bottoms are in the wrong order, swap them.",
        ),
        ShapeMismatch::Predictions {
            are_scores,
            given,
            each,
            priors,
        } => (
            format!(
                "needs {} {} ({each} for each of the {priors} prior boxes), but {bottom} has {given}",
                *priors * *each,
                if *are_scores {
                    "class scores"
                } else {
                    "box offsets"
                }
            ),
            "",
        ),
        ShapeMismatch::DetectionRows { wanted } => (
            format!("needs a bottom of shape {wanted}, but reads {bottom}"),
            if slot == 0 {
                "Use the top of a DetectionOutput layer as the first bottom."
            } else {
                "Use the boxes from an AnnotatedData layer as the second bottom, not class labels."
            },
        ),
        ShapeMismatch::CoveredAxes { axis, axes } => (
            format!(
                "needs {} starting at axis {axis}, but {bottom} does not have that many",
                counted(*axes, "axis")
            ),
            "Lower num_axes or axis.",
        ),
        ShapeMismatch::Broadcast { axis } => (
            format!(
                "cannot broadcast {bottom} over {}, starting at axis {axis}",
                describe(0)
            ),
            "Give the second bottom the same sizes as the first bottom has from that \
                 axis on, or change the axis field.",
        ),
        ShapeMismatch::Levels { cells, axis } => (
            format!("has levels with {cells} cells for axis {axis} of {bottom}"),
            "The squares of the levels must add up to that axis.",
        ),
        ShapeMismatch::FewCandidates { top_k, candidates } => (
            format!("has top_k: {top_k}, but {bottom} has only {candidates} values to choose from"),
            "Lower top_k.",
        ),
        ShapeMismatch::FewClasses { top_k, classes } => (
            format!("has top_k: {top_k}, but {bottom} has scores for only {classes} classes"),
            "Lower top_k, or remove the layer.",
        ),
        ShapeMismatch::LabelCount {
            positions,
            labels,
            axis,
        } => (
            format!(
                "needs {positions} labels for the scores {}, but {bottom} has {labels}",
                describe(0)
            ),
            &format!(
                "Give one class number for each prediction. Axis {axis} of the scores holds the classes."
            ),
        ),
        ShapeMismatch::SeveralValues { from_axis } => (
            format!("needs size 1 on axis {from_axis} and all later axes, but reads {bottom}"),
            "This layer type does not support spatial maps or several labels for each sample.",
        ),
        ShapeMismatch::MissingAxis { field, axis, rank } => (
            format!(
                "works on {field} {axis}, but {bottom} has {}",
                counted(*rank, "axis")
            ),
            "Use an axis that the input has. Axes are counted from 0, and -1 is the last one.",
        ),
        ShapeMismatch::Rank { given, least, most } => (
            format!(
                "needs a blob with {}, but reads {bottom}",
                rank_bound(*given, *least, *most)
            ),
            "Change the number of axes with a Reshape layer.",
        ),
        ShapeMismatch::AxisSize {
            axis,
            wanted,
            content,
        } => (
            format!("needs size {wanted} on axis {axis}, but reads {bottom}"),
            &content_advice(*content, slot),
        ),
        ShapeMismatch::Bottoms { first, agreement } => (
            format!("cannot combine {} with {bottom}", describe(*first)),
            &agreement_advice(agreement),
        ),
    };
    (predicate, advice.to_owned())
}

fn rank_bound(given: usize, least: usize, most: usize) -> String {
    if least == most {
        counted(least, "axis")
    } else if given > most {
        format!("at most {}", counted(most, "axis"))
    } else {
        format!("at least {}", counted(least, "axis"))
    }
}

fn agreement_advice(agreement: &Agreement) -> String {
    let advice = match agreement {
        Agreement::Shape => "Give all of the layer's bottoms the same shape.",
        Agreement::Batch => "Give both bottoms the same batch size.",
        Agreement::Selector => "The selector needs one value for each sample.",
        Agreement::ChannelFactors => {
            "The first bottom needs one factor for each image and channel of the second."
        }
        Agreement::Addends => "Give the second and third bottoms the same shape.",
        Agreement::Regions => "Both bottoms need one row for each region.",
        Agreement::PoolingMask => {
            "The second bottom must be the mask of a Pooling layer whose output has \
                 the same shape as the first bottom."
        }
        Agreement::Targets => "The layer needs one target for each prediction.",
        Agreement::Image => "Give both bottoms the same channels, height and width.",
        Agreement::StepsAndStreams => {
            "Both bottoms must have the time steps on axis 0 and the streams on axis 1."
        }
        Agreement::StaticInput => "The static input must have one row for each stream.",
        Agreement::SampleSize => "Give both bottoms the same number of values for each sample.",
        Agreement::Features => "Give both bottoms the same number of features.",
        Agreement::OtherAxes { axis } => &format!(
            "The bottoms must have the same size on every axis except axis \
            {axis}."
        ),
        Agreement::GainMatrix { wanted } => &format!("The gain matrix must be {wanted}."),
    };
    advice.to_owned()
}

fn content_advice(content: Content, slot: usize) -> String {
    let advice = match content {
        Content::Regions if slot == 0 => "The first bottom must hold the regions.",
        Content::Regions => "The second bottom must hold the regions.",
        Content::Proposals => "The first bottom must hold the proposed regions.",
        Content::SharedBox => "The layer needs one box for all classes (cls_aware: false).",
        Content::AnchorScores => "That size must equal the layer's cls_num.",
        Content::Shifts => "The second bottom must hold the box offsets.",
        Content::PositionScores { outputs, side } => &format!(
            "Set num_output in the previous layer to output_dim × group_size², which \
                 is {outputs} × {side} × {side}."
        ),
    };
    advice.to_owned()
}

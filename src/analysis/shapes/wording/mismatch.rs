//! What is said of each shape mismatch.

use crate::base::wording::counted;
use crate::caffe::layers::mismatch::{Agreement, Content, ShapeMismatch};

/// What follows the layer's title, and the advice. `slot` is the bottom at fault, and `describe` words a bottom.
pub(super) fn word(
    mismatch: &ShapeMismatch,
    slot: usize,
    describe: impl Fn(usize) -> String,
) -> (String, String) {
    let bottom = describe(slot);
    let (predicate, advice): (String, &str) = match mismatch {
        ShapeMismatch::Groups { channels, groups } => (
            format!("cannot divide the {channels} channels of {bottom} into {groups} groups"),
            "group must divide both the input's channels and num_output.",
        ),
        ShapeMismatch::WindowOutside => (
            format!("has a window that lies wholly outside {bottom}"),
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
            format!("cuts at {point}, but axis {axis} of {bottom} ends at {length}"),
            "Each slice_point must lie inside the axis.",
        ),
        ShapeMismatch::WideSelector => (
            format!("selects by {bottom}, which has more than one value a sample"),
            "The last bottom is the selector.",
        ),
        ShapeMismatch::ShuffleGroups { channels, groups } => (
            format!("cannot divide the {channels} channels of {bottom} into {groups} groups"),
            "group must divide the channels.",
        ),
        ShapeMismatch::DeformableOffsets { offsets } => (
            format!("takes offsets of {offsets} channels, not {bottom}"),
            "That is two for each tap of the kernel, times deformable_group.",
        ),
        ShapeMismatch::AttentionWeights { wanted } => (
            format!("takes weights of shape {wanted}, not {bottom}"),
            "They need a channel for each offset in the attention mask, which by default follows the input's size.",
        ),
        ShapeMismatch::FlowChannels => (
            format!("takes a flow of 2 channels, not {bottom}"),
            "Those are the steps in x and y.",
        ),
        ShapeMismatch::CropTooLarge { rows, columns } => (
            format!("crops {rows}×{columns} out of {bottom}"),
            "The crop may not exceed the image.",
        ),
        ShapeMismatch::ReshapeAxes => (
            format!("reads axes that {bottom} does not have"),
            "axis, num_axes and each dim: 0 must lie within the input's axes.",
        ),
        ShapeMismatch::ReshapeCount { target, infers } => (
            format!(
                "cannot lay {bottom} out as {}",
                target.to_string().replace('?', "-1")
            ),
            if *infers {
                "The other dimensions must divide the number of values."
            } else {
                "Both must hold the same number of values; dim: 0 copies an axis and dim: -1 takes the rest."
            },
        ),
        ShapeMismatch::NamedAxis { axis } => (
            format!("names axis {axis}, which {bottom} does not have"),
            "Axes are counted from 0.",
        ),
        ShapeMismatch::SpatialValues {
            field,
            given,
            spatial,
        } => (
            format!(
                "gives {field} for {}, but {bottom} has {spatial} after the channels",
                counted(*given, "axis")
            ),
            "Give one value, or one for each of those axes.",
        ),
        ShapeMismatch::FirstState { wanted } => (
            format!("takes a first state of shape {wanted}, not {bottom}"),
            "That is 1, the streams and num_output.",
        ),
        ShapeMismatch::LstmUnit { wanted } => (
            format!("takes a blob of shape {wanted} here, not {bottom}"),
            "Its bottoms are the cell (1×N×D), the gates (1×N×4D) and the continuation flags (1×N).",
        ),
        ShapeMismatch::CropOffsets { offsets, axes } => (
            format!(
                "has {} for the {} that it crops of {bottom}",
                counted(*offsets, "offset"),
                counted(*axes, "axis")
            ),
            "Give one offset, or one for each axis from axis on.",
        ),
        ShapeMismatch::CropOutside { offset } => (
            format!(
                "cannot cut the size of {} out of {bottom} at offset {offset}",
                describe(1)
            ),
            "The first bottom is the one that is cut, and must be the larger.",
        ),
        ShapeMismatch::Predictions {
            are_scores,
            given,
            each,
            priors,
        } => (
            format!(
                "needs {} {} ({each} for each of {priors} priors), but {bottom} has {given}",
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
            format!("takes rows of shape {wanted} here, not {bottom}"),
            if slot == 0 {
                "The first bottom is a DetectionOutput's top."
            } else {
                "The second bottom is the boxes of an AnnotatedData layer, not class labels."
            },
        ),
        ShapeMismatch::CoveredAxes { axis, axes } => (
            format!(
                "covers {} from axis {axis}, which {bottom} does not have",
                counted(*axes, "axis")
            ),
            "Lower num_axes or axis.",
        ),
        ShapeMismatch::Broadcast { axis } => (
            format!(
                "cannot line {bottom} up with {} from axis {axis}",
                describe(0)
            ),
            "The second bottom's axes must equal those of the first, starting at axis.",
        ),
        ShapeMismatch::Levels { cells, axis } => (
            format!("has levels with {cells} cells for axis {axis} of {bottom}"),
            "The squares of the levels must add up to that axis.",
        ),
        ShapeMismatch::FewCandidates { top_k, candidates } => (
            format!("has top_k: {top_k}, but {bottom} offers only {candidates} to choose from"),
            "Lower top_k.",
        ),
        ShapeMismatch::FewClasses { top_k, classes } => (
            format!("has top_k: {top_k}, but {bottom} scores only {classes} classes"),
            "Lower top_k, or remove the layer.",
        ),
        ShapeMismatch::LabelCount {
            positions,
            labels,
            axis,
        } => (
            format!(
                "has {positions} predictions in {} for {labels} labels in {bottom}",
                describe(0)
            ),
            &format!(
                "Give one class number for each prediction. Axis {axis} of the scores holds the classes."
            ),
        ),
        ShapeMismatch::SeveralValues { from_axis } => (
            format!("takes size 1 from axis {from_axis} on, but reads {bottom}"),
            "It has no form for maps or for several labels.",
        ),
        ShapeMismatch::MissingAxis { field, axis, rank } => (
            format!(
                "works on {field} {axis}, but {bottom} has {}",
                counted(*rank, "axis")
            ),
            "Axes are counted from 0, or back from -1.",
        ),
        ShapeMismatch::Rank { given, least, most } => (
            format!(
                "takes a blob of {}, not {bottom}",
                rank_bound(*given, *least, *most)
            ),
            "A Reshape layer can change the number of axes.",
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
        Agreement::Shape => "All of its bottoms must have one shape.",
        Agreement::Batch => "Both must have the same batch size.",
        Agreement::Selector => "The selector needs one value for each sample.",
        Agreement::ChannelFactors => {
            "The first bottom needs one factor for each image and channel of the second."
        }
        Agreement::Addends => "The second and third bottom must have one shape.",
        Agreement::Regions => "Both need one row for each region.",
        Agreement::PoolingMask => {
            "The second bottom is the mask of a pooling whose output had the first one's shape."
        }
        Agreement::Targets => "It needs one target for each prediction.",
        Agreement::Image => "Both must have the same channels, height and width.",
        Agreement::StepsAndStreams => "Both start with the time steps and then the streams.",
        Agreement::StaticInput => "The static input has one row for each stream.",
        Agreement::SampleSize => "Both must have as many values for each sample.",
        Agreement::Features => "Both must have as many features.",
        Agreement::OtherAxes { axis } => &format!("Its bottoms may differ only on axis {axis}."),
        Agreement::GainMatrix { wanted } => &format!("The gain matrix must be {wanted}."),
    };
    advice.to_owned()
}

fn content_advice(content: Content, slot: usize) -> String {
    let advice = match content {
        Content::Regions if slot == 0 => "The first bottom is the regions.",
        Content::Regions => "The second bottom is the regions.",
        Content::Proposals => "The first bottom is the proposed regions.",
        Content::SharedBox => "It takes one box for all classes (cls_aware: false).",
        Content::AnchorScores => "That is its cls_num.",
        Content::Shifts => "The second bottom is the shifts.",
        Content::PositionScores { outputs, side } => &format!(
            "It takes output_dim × group_size² channels: {outputs} × {side} × {side}. \
                 Set num_output to that in the layer before it."
        ),
    };
    advice.to_owned()
}

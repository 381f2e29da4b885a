//! Layers from forks for image classification and face recognition.

use crate::caffe::layers::formula::Formula;
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::layers::plan::{Need, Overlap, WeightKind, When};
use crate::caffe::layers::rearrange::{copies, plumbing};
use crate::caffe::layers::setup::{Outcome, Setup};
use crate::caffe::layers::{Family, LayerType, MANY, shape};

pub const TYPES: &[LayerType] = &[
    plumbing(
        "ShuffleChannel",
        &["shuffle_channel_param"],
        shuffle_channels,
    )
    .from_fork("farmingyard/ShuffleNet"),
    plumbing("Axpy", &[], scale_and_add)
        .bottoms(3, 3)
        .from_fork("hujie-frank/SENet"),
    plumbing("Flip", &["flip_param"], |s| {
        copies(s);
        s.same_shape()
    })
    .from_fork("happynear/caffe-windows"),
    LayerType::new(
        "LargeMarginInnerProduct",
        Family::Dense,
        &["largemargin_inner_product_param"],
        large_margin,
    )
    .bottoms(2, 2)
    .tops(2, 2)
    .from_fork("wy1iu/LargeMargin_Softmax_Loss"),
];

fn shuffle_channels(s: &mut Setup) -> Outcome {
    let settings = s.settings("shuffle_channel_param");
    let groups = s.at_least(settings, "group", 1);
    let dims @ [_, channels, ..] = s.nchw(0)?;
    s.checkpoint()?;
    if channels.is(|channels| channels % groups != 0) {
        let mismatch = ShapeMismatch::ShuffleGroups { channels, groups };
        s.mismatch_at(settings.place_of("group"), Some(1), mismatch);
    }
    copies(s);
    s.plan.formula = Formula::ShuffleChannels { groups };
    s.top(dims.into_iter().collect())
}

/// Sets up Axpy, which multiplies each channel of the second bottom by a factor from the first, and adds the third
/// bottom.
fn scale_and_add(s: &mut Setup) -> Outcome {
    let [factors, scaled, added] = [0, 1, 2].map(|slot| s.inputs[slot]);
    s.rank_within(0, 2, MANY)?;
    s.rank_within(1, 2, MANY)?;
    let mut wanted = scaled.head(2).opened();
    if factors.rank() == Some(4) {
        wanted = scaled.head(2).then(&shape![1, 1]);
    }
    if let Some(axis) = factors.first_difference(&wanted) {
        return Err(s.bottoms_differ(0, 1, Some(axis), Agreement::ChannelFactors));
    }
    if scaled.differs(added) {
        return Err(s.bottoms_differ(1, 2, scaled.first_difference(added), Agreement::Addends));
    }
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.needs_input = Need::Each;
    s.plan.formula = Formula::ScaleAndAdd;
    s.top(scaled.merged(added))
}

/// Sets up an InnerProduct without a bias that lowers the score of the correct class by a margin. Its second top is a
/// single number that controls the margin.
fn large_margin(s: &mut Setup) -> Outcome {
    let settings = s.settings("largemargin_inner_product_param");
    s.store(WeightKind::Matrix, Some((settings, "weight_filler")));
    let outputs = s.at_least(settings, "num_output", 1);
    let axis = s.axis(settings, "axis")?;
    let input = s.input();
    if input.dim(0).differs(s.inputs[1].dim(0)) {
        return Err(s.bottoms_differ(0, 1, Some(0), Agreement::Batch));
    }
    let top = input.head(axis).then(&shape![outputs]);
    s.size_weights([shape![outputs, input.count_from(axis)]]);
    s.plan.macs = Some(input.count() * outputs);
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.weights_need_input = true;
    s.plan.gradient.label = Some(1);
    // The number of buffers in which the layer stores powers and signs of the cosine. It depends on the margin `type`.
    let tables = match settings.choice_or_default("type") {
        "SINGLE" => 2,
        "DOUBLE" => 3,
        "TRIPLE" => 6,
        _ => 7,
    };
    s.keep(
        When::FORWARD,
        top.count() * tables + input.count_of(0..axis) + outputs,
    );
    s.top(top)?;
    s.top(shape![1])
}

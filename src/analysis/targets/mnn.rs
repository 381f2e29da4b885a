//! What MNN's converter does with the standard layers.

use super::fields::Unlisted;
use super::shared::{self, REWRITE};
use super::view::View;
use super::{Importer, Outcome, Target, mnn_forks};
use crate::caffe::forks::Claim;

pub static IMPORTER: Importer = Importer {
    target: Target::Mnn,
    title: "MNN 3.6.1",
    types: "AbsVal ArgMax BatchNorm Bias BNLL Concat Convolution Convolution3D ConvolutionDepthwise Crop \
            CuDNNBatchNorm CuDNNGroupedConvolutionForward CuDNNLRNCrossChannel CuDNNLstmForward Deconvolution \
            DepthwiseConv DetectionOutput Dropout Eltwise ELU Embed Exp Flatten Im2seq InnerProduct Input Interp Log \
            LRN Lstm MVN Normalize OCRLSTM OCRLSTMQ Permute Pooling Pooling3D Power PReLU PriorBox Reduction ReLU \
            ReLU6 Reshape Resize ROIPooling Scale Seq2out ShuffleChannel Sigmoid Silence Slice Softmax SpatialProduct \
            Split TanH Threshold Upsample",
    has_any_case: false,
    classes: &["ProposalLayer"],
    lacks: &["swish_param"],
    unlisted_fields: Unlisted::Refused,
    v1_layers: Some(Outcome::Differs),
    twins: Some(Outcome::Differs),
    check,
};

fn check(v: &mut View) {
    let kind = v.layer.kind.span;
    match v.kind() {
        "Input" => shared::one_input_each(v),
        "Convolution" | "ConvolutionDepthwise" | "Deconvolution" => convolution(v),
        "Pooling" => pooling(v),
        "InnerProduct" => negative_axis(v, "inner_product_param"),
        "Embed" => {
            v.refuses(
                kind,
                "is an embedding lookup",
                "Use an InnerProduct on one-hot vectors.",
            );
        }
        "Log" if v.settings("log_param").float_or_default("base") == -1.0 => {
            let fix = v
                .explicit("log_param", "base", "2.7182818")
                .filter(|_| !v.settings("log_param").has("base"));
            v.differs(
                kind,
                "uses the default base (-1, which means e)",
                "does not treat -1 as e",
                "Write base: 2.7182818.",
            )
            .fix = fix.map(|fix| fix.safe_if(false));
        }
        "Eltwise" => eltwise(v),
        "BatchNorm" => shared::batch_statistics(v),
        "LRN" => shared::lrn_offset(v),
        "MVN"
            if v.settings("mvn_param")
                .flag_or_default("normalize_variance") =>
        {
            v.differs(
                kind,
                "subtracts the mean and divides by the deviation",
                "does not subtract the mean",
                "Add an MVN with normalize_variance: false before this layer.",
            );
        }
        "Scale" if v.bottoms() > 1 => {
            v.refuses(
                v.layer.bottoms[1].span,
                "has two bottoms",
                "Use an Eltwise product of two blobs with the same shape. The converter \
                     crashes on this layer.",
            );
        }
        "Scale" => shared::scales_channels_only(v),
        "Bias" => bias(v),
        "Python" => {
            v.differs(
                kind,
                "gets its proposal settings from Python code",
                "always keeps 32 of the best 300 regions, and uses anchors of base size 8",
                "Edit the Proposal layer in the converted model, or compute the proposals in your own code.",
            );
        }
        "Slice" => slice(v),
        "Flatten" => flatten(v),
        "Reshape" => reshape(v),
        "Crop" => crop(v),
        "Reduction" if v.settings("reduction_param").float_or_default("coeff") != 1.0 => {
            v.ignores(
                v.settings("reduction_param"),
                "coeff",
                "Scale the top with a Power layer.",
            );
        }
        "ArgMax"
            if v.input().rank() != Some(2)
                || v.settings("argmax_param")
                    .int("axis")
                    .is_none_or(|axis| axis.value != 1) =>
        {
            v.differs(
                kind,
                "is used on a blob other than N×C, or without axis: 1",
                "arranges the result differently in that case",
                "Take the maximum in your own code.",
            );
        }
        _ => mnn_forks::check(v),
    }
}

fn convolution(v: &mut View) {
    if shared::is_not_2d(v) || v.bottoms() > 1 {
        v.differs(
            v.layer.kind.span,
            shared::why_not_plain_2d(v),
            "runs it as a 2-D convolution with one bottom",
            REWRITE,
        );
    }
    for (field, fix) in shared::uneven_lists(v) {
        shared::misreads_list(v, field, "swaps the two values", fix);
    }
}

fn pooling(v: &mut View) {
    let block = v.settings("pooling_param");
    let fits_evenly = v.input().count_from(2).get().is_some()
        && !v.on_some_axis(|window, size| {
            window
                .pooled(size, true, false)
                .differs(window.pooled(size, false, false))
        });
    if block
        .choice("round_mode")
        .is_some_and(|mode| mode.value == "FLOOR")
        && !fits_evenly
    {
        v.ignores(
            block,
            "round_mode",
            "Use an input size that the windows fit exactly, because the converter always rounds up.",
        );
    }
    shared::keeps_last_window(v);
    shared::empty_window(v);
}

fn negative_axis(v: &mut View, holder: &str) {
    let block = v.settings(holder);
    if block.int_or_default("axis") < 0 {
        let fix = v.positive_axis(block);
        v.refuses(
            block.place_of("axis"),
            "has a negative axis",
            "Write the axis as a positive number.",
        )
        .fix = fix;
    }
}

fn eltwise(v: &mut View) {
    let block = v.settings("eltwise_param");
    let factors: Vec<f32> = block.floats("coeff").map(|given| given.value).collect();
    if !factors.is_empty() && factors != [1.0, -1.0] {
        v.refuses_field(
            block,
            "coeff",
            "Scale the bottoms with Power layers. MNN supports only the coefficients 1, -1.",
        );
    }
    if v.is_in_place() && block.choice_or_default("operation") != "SUM" {
        v.differs(
            v.layer.tops[0].span,
            "works in place",
            "connects its blobs wrongly",
            "Give the top a different name from the bottoms.",
        );
    }
}

fn bias(v: &mut View) {
    let block = v.settings("bias_param");
    let is_per_channel = v.axis(block, "axis") == Some(1) && block.int_or_default("num_axes") == 1;
    if is_per_channel && block.int_or_default("axis") < 0 {
        let fix = v.positive_axis(block);
        v.differs(
            block.place_of("axis"),
            "uses a negative number for the channel axis",
            "adds the bias on the wrong axis",
            "Write axis: 1.",
        )
        .fix = fix;
    } else {
        negative_axis(v, "bias_param");
    }
    let biases = v.net.plans[v.id].weights.first();
    let is_fused_wrongly = shared::follows_convolution(v)
        && block.int_or_default("axis") > 1
        && !biases.is_some_and(|biases| biases.shape.count().differs(v.input().dim(1)));
    if v.bottoms() == 1 && block.int_or_default("num_axes") == 0 {
        v.refuses_field(block, "num_axes", "Use a Power layer with a shift.");
    } else if v.bottoms() > 1 || v.input().rank() == Some(2) || is_fused_wrongly {
        v.differs(
            v.layer.kind.span,
            "does not add one stored bias to each channel of an image",
            "assumes that every Bias layer does",
            REWRITE,
        );
    }
}

fn slice(v: &mut View) {
    shared::old_axis(v, "slice_param", "slice_dim");
    if !v.settings("slice_param").has("slice_point") {
        let fix = shared::slice_points(v);
        v.lacks(
            v.layer.kind.span,
            "slice_point",
            "Write each slice_point explicitly. The converter crashes without them.",
        )
        .fix = fix;
    }
}

fn flatten(v: &mut View) {
    let block = v.settings("flatten_param");
    let end = block.int_or_default("end_axis");
    if end < -1 || matches!((v.input().rank(), end), (Some(2), 1) | (Some(3), 2)) {
        v.refuses_field(block, "end_axis", "Use a Reshape layer instead.");
    } else if block.int_or_default("axis") < 0 && (end >= 0 || v.axis(block, "axis") != Some(1)) {
        let fix = v.positive_axis(block);
        v.differs(
            block.place_of("axis"),
            "has a negative axis",
            "reads that value wrongly",
            "Write the axis as a positive number.",
        )
        .fix = fix;
    } else if end >= 0 && block.int_or_default("axis") > 0 {
        v.differs(
            block.place_of("end_axis"),
            "has a non-negative end_axis",
            "reads that value wrongly",
            "Use a Reshape layer instead.",
        );
    }
}

fn reshape(v: &mut View) {
    let block = v.settings("reshape_param");
    let Some(field) = shared::truly_partial_reshape(v) else {
        return;
    };
    if shared::reshape_dims(v) != [-1] {
        v.refuses_field(
            block,
            field,
            "Remove axis and num_axes, and write every dim of the output shape. \
                 Otherwise the converted model fails when it runs.",
        );
    } else if block.int_or_default("axis") != 1 {
        v.ignores(
            block,
            field,
            "Remove axis and num_axes, and write every dim of the output shape.",
        );
    }
}

fn crop(v: &mut View) {
    let block = v.settings("crop_param");
    if !block.has("offset") {
        // In HED and the first fully convolutional nets, Crop has no settings and computes its own offset.
        let has_settings = block.exists() || v.layer.fork().is_sure_of(Claim::Schema);
        let fix = v.explicit("crop_param", "offset", "0");
        let advice = if has_settings && fix.is_some() {
            "Write offset: 0."
        } else {
            "Write the offset that your Caffe uses. BVLC Caffe uses 0, but a fork without crop_param, such as HED's, \
             aligns the two maps."
        };
        v.differs(
            v.layer.kind.span,
            "has no offset",
            "leaves out a Crop layer without an offset",
            advice,
        )
        .fix = fix.map(|fix| {
            let is_safe = fix.safe && has_settings;
            fix.safe_if(is_safe)
        });
    } else if block.int_or_default("axis") == -1 {
        v.differs(
            block.place_of("axis"),
            "crops only the last axis",
            "crops the height too",
            "Use a Slice layer instead.",
        );
    }
}

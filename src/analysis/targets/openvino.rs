//! What the last release of OpenVINO's Model Optimizer does with a net. Its failures happen during conversion.

use super::fields::Unlisted;
use super::shared::{self, REWRITE};
use super::view::View;
use super::{Importer, Target};

pub static IMPORTER: Importer = Importer {
    target: Target::OpenVino,
    title: "OpenVINO 2024.6",
    types: "ArgMax Axpy BatchNorm Bias BN Concat Convolution ConvolutionBinary Crop CTCGreedyDecoder Deconvolution \
            DetectionOutput Dropout Eltwise ELU Flatten GRN InnerProduct Input Interp LRN MVN Normalize Permute \
            Pooling Power PReLU PriorBox PriorBoxClustered Proposal PSROIPooling RegionYolo ReLU ReLU6 ReorgYolo \
            Resample Reshape ROIPooling Scale ShuffleChannel Sigmoid Slice Softmax Swish TanH Tile",
    has_any_case: true,
    classes: &["ProposalLayer"],
    lacks: &["round_mode", "swish_param", "clip_param"],
    unlisted_fields: Unlisted::RefusedInStockLayers,
    v1_layers: None,
    twins: None,
    check,
};

fn check(v: &mut View) {
    match v.kind() {
        "Input" => shared::one_input_each(v),
        "Convolution" | "Deconvolution" => convolution(v),
        "Pooling" => pooling(v),
        "InnerProduct"
            if v.axis(v.settings("inner_product_param"), "axis")
                .is_some_and(|axis| axis > 1) =>
        {
            v.refuses_field(
                v.settings("inner_product_param"),
                "axis",
                "Replace this layer with a Convolution.",
            );
        }
        "Eltwise"
            if v.bottoms() > 2
                && v.settings("eltwise_param")
                    .floats("coeff")
                    .any(|factor| factor.value != 1.0) =>
        {
            v.ignores(
                v.settings("eltwise_param"),
                "coeff",
                "Add the bottoms in pairs, because OpenVINO reads coeff only for two bottoms.",
            );
        }
        "BatchNorm" => shared::batch_statistics(v),
        "LRN"
            if !shared::is_across_channels(v)
                && v.settings("lrn_param").float_or_default("k") != 1.0 =>
        {
            v.differs(
                v.settings("lrn_param").place_of("k"),
                "sets k, which Caffe ignores for WITHIN_CHANNEL",
                "uses it",
                "Remove k.",
            );
        }
        "MVN" if v.settings("mvn_param").flag_or_default("across_channels") => {
            v.differs(
                v.settings("mvn_param").place_of("across_channels"),
                "normalises across channels",
                "normalises over different axes",
                REWRITE,
            );
        }
        "MVN" => shared::mvn_eps(v),
        "Scale" => scale(v),
        "Bias" => bias(v),
        "Reshape" => {
            if let Some(field) = shared::partial_reshape(v) {
                v.refuses_field(
                    v.settings("reshape_param"),
                    field,
                    "Write the whole shape, with dim: 0 for each unchanged axis.",
                );
            }
        }
        "ArgMax" => arg_max(v),
        _ => {}
    }
}

fn convolution(v: &mut View) {
    let block = v.settings("convolution_param");
    if shared::is_not_2d(v) || v.bottoms() > 1 {
        v.refuses(v.layer.kind.span, shared::why_not_plain_2d(v), REWRITE);
    }
    for (field, fix) in shared::uneven_lists(v) {
        if field == "kernel_size" {
            v.refuses(
                block.place_of(field),
                "has two values of kernel_size",
                "Write kernel_h and kernel_w.",
            )
            .fix = fix;
        } else {
            shared::misreads_list(v, field, "uses the first value for both", fix);
        }
    }
    let has_wide_groups = v.input().dim(1).differs(block.int_or_default("group"));
    if v.kind() == "Deconvolution" && has_wide_groups && shared::is_grouped_before_batch_norm(v) {
        v.differs(
            block.place_of("group"),
            "has groups and a BatchNorm after it",
            "fuses the two layers wrongly",
            "Merge the BatchNorm into this layer before you convert the net.",
        );
    }
}

fn pooling(v: &mut View) {
    if shared::has_kernel_beyond_input(v) {
        v.refuses(
            v.layer.kind.span,
            "has a kernel larger than its input",
            "Use global_pooling: true, or a smaller kernel.",
        );
    }
    if let Some(mask) = v.layer.tops.get(1) {
        v.differs(
            mask.span,
            "has a top for its mask",
            "numbers the positions differently",
            "Do not use the mask.",
        );
    }
    let overruns = v.on_some_axis(|window, size| {
        window
            .pooled(size, true, true)
            .differs(window.pooled(size, false, false))
    });
    if shared::pools(v, "AVE") && shared::is_padded(v) && overruns {
        let advice = "Use an input size that the windows fit exactly.";
        v.differs(
            v.layer.kind.span,
            "has a last window that runs past the padding",
            "divides that window's sum by the full kernel size",
            advice,
        );
    }
    shared::keeps_last_window(v);
}

fn scale(v: &mut View) {
    let block = v.settings("scale_param");
    if shared::has_bias_and_two_bottoms(v) {
        v.differs(
            block.place_of("bias_term"),
            "has two bottoms and a bias",
            "loses the bias",
            "Add the bias in a separate Scale layer.",
        );
    }
    let Some(field) = shared::odd_scale(v) else {
        return;
    };
    let Some(factors) = v.net.plans[v.id]
        .weights
        .first()
        .and_then(|weight| weight.shape.count().get())
    else {
        return;
    };
    if factors == 1 {
        return;
    }
    if v.input().dim(1).differs(factors) {
        v.refuses_field(
            block,
            field,
            "Move that axis to position 1, because OpenVINO scales only the channels.",
        );
    } else {
        shared::scales_channels_only(v);
    }
}

fn bias(v: &mut View) {
    let block = v.settings("bias_param");
    if block.int_or_default("axis") < 0 {
        let fix = v.positive_axis(block);
        v.refuses(
            block.place_of("axis"),
            "has a negative axis",
            "Write the axis as a positive number.",
        )
        .fix = fix;
    } else if v.bottoms() > 1 {
        v.refuses(v.layer.kind.span, "has two bottoms", "Use an Eltwise sum.");
    } else if !matches!(block.int_or_default("num_axes"), 0 | 1) {
        v.refuses(
            v.layer.kind.span,
            "has a bias that spans several axes",
            "Use an Eltwise sum.",
        );
    }
}

fn arg_max(v: &mut View) {
    let block = v.settings("argmax_param");
    if block.flag_or_default("out_max_val") {
        v.refuses(
            v.layer.kind.span,
            "has out_max_val: true",
            "Remove out_max_val, and make sure that axis is set.",
        );
    } else if !block.has("axis") {
        v.lacks(v.layer.kind.span, "axis", "Set axis in argmax_param.");
    } else if block.int_or_default("top_k") > 1 {
        v.differs(
            block.place_of("top_k"),
            "gives several indices",
            "orders them differently",
            "Sort the indices in your own code.",
        );
    }
}

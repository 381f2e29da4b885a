//! What OpenCV's `dnn` module does with the standard layers. Most failures happen in `forward()`, not while it reads
//! the net.

use super::fields::Unlisted;
use super::shared::{self, REWRITE};
use super::view::View;
use super::{Importer, Outcome, Target, opencv_forks};
use crate::base::wording::quoted;
use crate::caffe::layers::Operation;

pub static IMPORTER: Importer = Importer {
    target: Target::OpenCv,
    title: "OpenCV 4.14",
    types: "AbsVal Accum Axpy BatchNorm BNLL ChannelsPReLU Concat Convolution ConvolutionDepthwise Correlation Crop \
            DataAugmentation Deconvolution DetectionOutput Dropout Eltwise ELU Exp Flatten FlowWarp HardSigmoid \
            HardSwish Identity InnerProduct Input Interp Log LRN Mish MVN Normalize Padding Permute Pooling Power \
            PReLU PriorBox Proposal PSROIPooling Region ReLU ReLU6 Reorg Resample Reshape Resize ROIPooling Scale \
            ShuffleChannel Sigmoid Silence Slice Softmax Split Swish TanH",
    has_any_case: false,
    classes: &[],
    lacks: &["round_mode"],
    unlisted_fields: Unlisted::Skipped,
    v1_layers: None,
    twins: Some(Outcome::Refuses),
    check,
};

fn check(v: &mut View) {
    match v.kind() {
        "Input" => input(v),
        "Convolution" | "ConvolutionDepthwise" => convolution(v),
        "Deconvolution" => deconvolution(v),
        "Pooling" if shared::has_kernel_beyond_input(v) => {
            v.refuses(
                v.layer.kind.span,
                "has a kernel larger than its input",
                "Use global_pooling: true, or a smaller kernel.",
            );
        }
        "Pooling" => pooling(v),
        "InnerProduct" => shared::transposed(v),
        "Log" => shared::function_settings(v, "log_param"),
        "Swish" if v.settings("swish_param").float_or_default("beta") != 1.0 => {
            v.ignores(
                v.settings("swish_param"),
                "beta",
                "Remove beta, and add Power layers that multiply the input by beta and \
                     divide the output by beta.",
            );
        }
        "Eltwise" => eltwise(v),
        "BatchNorm"
            if shared::uses_batch_statistics(v) && v.input().dim(0).is(|batch| batch > 1) =>
        {
            v.refuses_field(
                v.settings("batch_norm_param"),
                "use_global_stats",
                "Remove the field. OpenCV supports use_global_stats: false only if the batch size is 1.",
            );
        }
        "LRN" => lrn(v),
        "MVN" => shared::mvn_eps(v),
        "Scale" => scale(v),
        "Concat"
            if v.bottoms() == 1
                && v.feeder()
                    .is_some_and(|(id, _)| v.net.computes(id, Operation::Input)) =>
        {
            v.differs(
                v.layer.kind.span,
                "has the net's input as its only bottom",
                "makes a mistake when it optimises such a layer",
                "Remove the layer.",
            );
        }
        "Slice" => slice(v),
        "Reshape" => reshape(v),
        _ => opencv_forks::check(v),
    }
}

fn input(v: &mut View) {
    let tops = &v.layer.tops;
    if tops.len() > 1 && v.settings("input_param").count("shape") == 1 {
        v.refuses(
            tops[1].span,
            "has one shape for several tops",
            "Give each top a shape.",
        );
    }
    let has_other_layers = v.net.layers().any(|(_, layer)| !layer.bottoms.is_empty());
    for (slot, top) in tops.iter().enumerate() {
        if has_other_layers && v.readers(slot).is_empty() {
            v.refuses(
                top.span,
                &format!("includes the unused blob {}", quoted(&top.value)),
                "Remove this input, because no layer reads it.",
            );
        }
    }
}

fn convolution(v: &mut View) {
    let block = v.settings("convolution_param");
    if v.input().rank() == Some(5) && block.count("kernel_size") == 1 {
        v.refuses(
            block.place_of("kernel_size"),
            "has a single kernel_size for a 3-D convolution",
            "Give one kernel_size for each of the three spatial axes.",
        );
    } else if shared::has_other_channel_axis(v) {
        v.ignores(
            block,
            "axis",
            "Move that axis to position 1, where the channels are.",
        );
    }
    shared::lone_pad(v);
}

fn deconvolution(v: &mut View) {
    let block = v.settings("convolution_param");
    if shared::is_not_2d(v) {
        v.refuses(v.layer.kind.span, "is not a 2-D deconvolution", REWRITE);
    }
    if v.windows().iter().any(|window| window.dilation > 1) {
        v.ignores(
            block,
            "dilation",
            "Use a larger kernel, with zeros between the weights.",
        );
    }
    if shared::is_padded(v) && v.windows().iter().all(|window| window.kernel == 1) {
        v.differs(
            block.place_of("pad"),
            "pads a 1×1 kernel",
            "skips the padding",
            "Use a Crop layer instead of the pad.",
        );
    }
    if shared::is_grouped_before_batch_norm(v) {
        v.differs(
            block.place_of("group"),
            "has groups and a BatchNorm after it",
            "fuses the two layers wrongly",
            "Call net.enableFusion(false) in OpenCV, or merge the BatchNorm into this layer first.",
        );
    }
    shared::lone_pad(v);
}

fn pooling(v: &mut View) {
    let block = v.settings("pooling_param");
    if block.flag_or_default("global_pooling") && !block.has("pool") {
        v.needs("pooling_param", "pool", "MAX");
    }
    shared::empty_window(v);
}

/// Returns true if the layer is the only reader of a convolution, in which case OpenCV fuses the two.
fn is_fused(v: &View) -> bool {
    let graph = &v.net.graph;
    let top = v
        .feeder()
        .and_then(|(id, _)| graph.node(id).tops.first().copied());
    v.bottoms() == 1
        && shared::follows_convolution(v)
        && top.is_some_and(|top| graph.readers(top).len() == 1)
}

fn eltwise(v: &mut View) {
    let block = v.settings("eltwise_param");
    if block.has("coeff") && block.choice_or_default("operation") != "SUM" {
        v.refuses_field(
            block,
            "coeff",
            "Remove coeff, which applies only to the SUM operation.",
        );
    }
}

fn lrn(v: &mut View) {
    if !v.settings("lrn_param").has("alpha") {
        let fix = v.explicit("lrn_param", "alpha", "1");
        v.differs(
            v.layer.kind.span,
            "leaves alpha at Caffe's default of 1",
            "uses 0.0001",
            "Write alpha: 1.",
        )
        .fix = fix;
    }
    shared::lrn_offset(v);
}

fn scale(v: &mut View) {
    let block = v.settings("scale_param");
    let weights = v.net.plans[v.id].weights.first();
    let is_misfit = weights.is_some_and(|factors| {
        factors.shape.count().differs(v.input().dim(1)) && factors.shape.count().differs(1)
    });
    if is_fused(v) && is_misfit {
        v.refuses(
            block.head(),
            "comes after a convolution and does not have exactly one factor for each channel",
            "Call net.enableFusion(false) in OpenCV. Otherwise OpenCV fails in fuseWeights.",
        );
    } else if block.int_or_default("axis") < 0 && !(is_fused(v) && v.axis(block, "axis") == Some(1))
    {
        let fix = v.positive_axis(block);
        v.refuses(
            block.place_of("axis"),
            "has a negative axis",
            "Write the axis as a positive number.",
        )
        .fix = fix;
    } else if shared::has_bias_and_two_bottoms(v) {
        v.differs(
            block.place_of("bias_term"),
            "has two bottoms and a bias",
            "confuses the bias with the factors",
            "Add the bias in a separate Scale layer.",
        );
    } else if v.bottoms() == 1 && block.int_or_default("axis") > 1 && shared::follows_convolution(v)
    {
        v.differs(
            block.place_of("axis"),
            "scales a spatial axis after a convolution",
            "fuses the layer as if it scaled the channels",
            "Call net.enableFusion(false) in OpenCV.",
        );
    }
}

fn slice(v: &mut View) {
    shared::old_axis(v, "slice_param", "slice_dim");
    let is_read = (0..v.layer.tops.len()).any(|slot| !v.readers(slot).is_empty());
    if !is_read && !v.settings("slice_param").has("slice_point") {
        let fix = shared::slice_points(v);
        v.refuses(
            v.layer.kind.span,
            "has unused tops and no slice_point",
            "Write each slice_point explicitly.",
        )
        .fix = fix;
    }
}

fn reshape(v: &mut View) {
    let block = v.settings("reshape_param");
    if block.int_or_default("axis") < 0 {
        v.refuses(
            block.place_of("axis"),
            "has a negative axis",
            "Write the whole shape, with dim: 0 for each unchanged axis.",
        );
    } else if block.int_or_default("num_axes") == 0 {
        v.refuses_field(
            block,
            "num_axes",
            "Remove axis and num_axes, and write every dim of the output shape.",
        );
    }
}

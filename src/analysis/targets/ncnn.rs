//! What `caffe2ncnn` does with the standard layers. It converts any type, so most failures happen when ncnn loads the
//! result. ncnn's blobs have no batch axis.

use super::fields::Unlisted;
use super::shared::{self, REWRITE};
use super::view::View;
use super::{Importer, Outcome, Target, ncnn_forks};
use crate::base::finding::{Edit, Fix};
use crate::caffe::model::Format;

pub static IMPORTER: Importer = Importer {
    target: Target::Ncnn,
    title: "ncnn 1.0.20261020",
    types: "AbsVal BatchNorm BN BNLL Concat Convolution ConvolutionDepthwise Crop Deconvolution DepthwiseConvolution \
            DetectionOutput Dropout Eltwise ELU Embed Exp Flatten HardSigmoid HardSwish InnerProduct Input Interp Log \
            LRN LSTM MemoryData Mish MVN Normalize Permute Pooling Power PReLU PriorBox PSROIPooling Reduction ReLU \
            ReLU6 Reorg Reshape ROIAlign ROIPooling Scale ShuffleChannel Sigmoid Silence Slice Softmax Split Swish \
            TanH Threshold Tile YoloDetectionOutput Yolov3DetectionOutput",
    has_any_case: false,
    classes: &["ProposalLayer"],
    lacks: &["round_mode", "swish_param", "clip_param", "parameter_param"],
    unlisted_fields: Unlisted::Refused,
    v1_layers: Some(Outcome::Refuses),
    twins: Some(Outcome::Refuses),
    check,
};

const LONGEST_NAME: usize = 255;

fn check(v: &mut View) {
    wiring(v);
    match v.kind() {
        "Convolution" | "ConvolutionDepthwise" | "DepthwiseConvolution" | "Deconvolution" => {
            convolution(v)
        }
        "Pooling" => pooling(v),
        "InnerProduct" => inner_product(v),
        "Exp" => shared::function_settings(v, "exp_param"),
        "Log" => shared::function_settings(v, "log_param"),
        "BatchNorm" => shared::batch_statistics(v),
        "LRN" => shared::lrn_offset(v),
        "Softmax" => axis(v, "softmax_param"),
        "Slice" => axis(v, "slice_param"),
        "Concat" => concat(v),
        "Scale" => scale(v),
        "Flatten" => flatten(v),
        "Reshape" => reshape(v),
        "Crop" => crop(v),
        "Reduction" => reduction(v),
        "Tile" => {
            v.differs(
                v.layer.kind.span,
                "repeats its input",
                "passes the input on unchanged",
                "Use a Concat that lists the same bottom several times.",
            );
        }
        "LSTM" => {
            v.differs(
                v.layer.kind.span,
                "uses Caffe's layout for its inputs and weights",
                "expects a different layout",
                REWRITE,
            );
        }
        _ => ncnn_forks::check(v),
    }
}

fn wiring(v: &mut View) {
    let layer = v.layer;
    if layer.format == Format::NetInput {
        if let Some(slot) = (0..layer.tops.len()).find(|&slot| v.readers(slot).len() > 1) {
            let fix = input_layer(v);
            let advice = "Declare the input in an Input layer. Otherwise ncnn fails with an error \
                 from find_blob_index_by_name.";
            v.refuses(
                layer.tops[slot].span,
                "is declared with the legacy input field and is read by several layers",
                advice,
            )
            .fix = fix;
        }
        return;
    }
    let name = &layer.name.value;
    let bad_name = if name.is_empty() {
        Some("has an empty name")
    } else if name.len() > LONGEST_NAME {
        Some("has a very long name")
    } else {
        name.contains(char::is_whitespace)
            .then_some("has a space in its name")
    };
    if let Some(what) = bad_name {
        v.refuses(
            layer.name.span,
            what,
            "Rename the layer, both here and in the weights file.",
        );
    }
    if !v.is_in_place() {
        return;
    }
    let follows_same_name = v
        .feeder()
        .is_some_and(|(id, above)| above.name.value == *name && v.net.graph.is_in_place(id, 0));
    if v.bottoms() > 1 {
        v.refuses(
            layer.tops[0].span,
            "has several bottoms and works in place",
            "Give the top a different name from the bottoms.",
        );
    } else if follows_same_name {
        v.refuses(
            layer.name.span,
            "works in place after a layer of the same name",
            "Rename one of the two layers.",
        );
    }
}

/// The fix that turns a net's only `input` into an Input layer, as Caffe's upgrade does.
fn input_layer(v: &View) -> Option<Fix> {
    let net = v.layer.block;
    let [name] = &v.layer.tops[..] else {
        return None;
    };
    let place = net.place_of("input");
    let dims: Option<Vec<String>> = v
        .output()
        .dims()
        .iter()
        .map(|dim| Some(format!("dim: {}", dim.get()?)))
        .collect();
    let is_as_written = v.net.overrides.shapes.is_empty() && v.net.overrides.batch_size.is_none();
    let has_list = net.fields().any(|(_, field, _)| field.in_list);
    if !is_as_written
        || has_list
        || v.output().rank().is_none()
        || net.place_of("layer").start() < place.start()
    {
        return None;
    }
    let text = format!(
        "layer {{ name: \"input\" type: \"Input\" top: {} input_param {{ shape {{ {} }} }} }}",
        net.document.source.text(name.span),
        dims?.join(" ")
    );
    let sizes = net
        .fields()
        .filter(|(_, _, declared)| matches!(declared.name, "input_dim" | "input_shape"));
    let mut edits: Vec<Edit> = sizes
        .map(|(_, field, _)| Edit::new(field.span(), ""))
        .collect();
    edits.push(Edit::new(place, text));
    edits.sort();
    // This fix needs --unsafe-fixes: older forks have no Input layer, and comments inside the old fields are lost.
    Some(Fix::new("Declare it in an Input layer", edits))
}

fn convolution(v: &mut View) {
    let block = v.settings("convolution_param");
    if v.bottoms() > 1 {
        v.refuses(
            v.layer.kind.span,
            "has more than one bottom",
            "Use a separate layer for each bottom.",
        );
    } else if v.windows().len() == 1 {
        v.refuses(
            v.layer.kind.span,
            "is a 1-D convolution",
            "Reshape the input to four axes, and use a 2-D convolution.",
        );
    } else if shared::is_not_2d(v) {
        v.differs(
            v.layer.kind.span,
            "is not a 2-D convolution",
            "runs it as a 2-D convolution",
            REWRITE,
        );
    }
    if v.kind() == "DepthwiseConvolution"
        && block.int_or_default("group") != block.int_or_default("num_output")
    {
        v.refuses(
            block.place_of("group"),
            "has a group that differs from num_output",
            "Replace this layer with a Convolution. ncnn crashes on this layer.",
        );
    }
    let is_tall = matches!(v.windows(), [height, width] if height.kernel > width.kernel);
    for (field, fix) in shared::uneven_lists(v) {
        if field == "kernel_size" && is_tall && v.kind() == "Deconvolution" {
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
    shared::lone_pad(v);
}

fn pooling(v: &mut View) {
    if let Some(mask) = v.layer.tops.get(1) {
        v.refuses(mask.span, "has a top for its mask", REWRITE);
    }
    if shared::pools(v, "AVE") && shared::is_padded(v) {
        let advice = "After you convert the net, add the option 6=1 to this layer's line in \
             ncnn's .param file, to include the padding.";
        v.differs(
            v.settings("pooling_param").place_of("pad"),
            "includes the padding in its average",
            "excludes the padding",
            advice,
        );
    }
    if shared::has_kernel_beyond_input(v) {
        v.differs(
            v.layer.kind.span,
            "has a kernel larger than its input",
            "computes a different output size",
            "Use global_pooling: true instead of the kernel.",
        );
    }
    shared::keeps_last_window(v);
}

fn inner_product(v: &mut View) {
    let block = v.settings("inner_product_param");
    if v.axis(block, "axis").is_some_and(|axis| axis > 1) {
        v.ignores(block, "axis", "Replace this layer with a Convolution.");
    }
    shared::transposed(v);
}

/// Checks a layer's `axis`. The converter subtracts 1 because ncnn has no batch axis, and wrongly does so for a
/// negative axis too.
fn axis(v: &mut View, holder: &str) {
    let block = v.settings(holder);
    let span = block.place_of("axis");
    let given = block.int_or_default("axis");
    if given > 0 || v.input().rank() == Some(2) && given == -1 {
        return;
    }
    let fix = v.positive_axis(block);
    match v.axis(block, "axis") {
        Some(0) => v.differs(
            span,
            "works along the batch axis (axis 0)",
            "stores blobs without a batch axis",
            REWRITE,
        ),
        Some(1) if v.kind() != "Softmax" => v.refuses(
            span,
            "uses a negative number for the channel axis",
            "Write axis: 1.",
        ),
        _ => v.differs(
            span,
            "has a negative axis",
            "uses the axis before that one",
            "Write the axis as a positive number.",
        ),
    }
    .fix = fix;
}

fn concat(v: &mut View) {
    axis(v, "concat_param");
    let block = v.settings("concat_param");
    let follows_global_pooling = v.feeder().is_some_and(|(_, above)| {
        above.is("Pooling")
            && above
                .settings("pooling_param")
                .flag_or_default("global_pooling")
    });
    if follows_global_pooling && block.int_or_default("axis") > 1 {
        v.differs(
            block.place_of("axis"),
            "joins the outputs of global poolings on a spatial axis",
            "gives those outputs no spatial axes",
            "Reshape the pooled blobs first.",
        );
    }
}

fn scale(v: &mut View) {
    let factors = v.net.bottom_shape(v.id, 1);
    if shared::has_bias_and_two_bottoms(v) {
        v.refuses(
            v.settings("scale_param").place_of("bias_term"),
            "has two bottoms and a bias",
            "Add the bias in a separate Scale layer.",
        );
    } else if v.bottoms() > 1 && factors.rank() > Some(2) && factors.count_from(2).differs(1) {
        v.differs(
            v.layer.bottoms[1].span,
            "has a scale factor for each pixel",
            "expects one factor for each channel",
            "Use an Eltwise product.",
        );
    }
    shared::scales_channels_only(v);
}

fn flatten(v: &mut View) {
    let block = v.settings("flatten_param");
    if v.output().rank().is_some_and(|rank| rank > 2) {
        let field = if block.int_or_default("axis") > 1 || !block.has("end_axis") {
            "axis"
        } else {
            "end_axis"
        };
        v.ignores(
            block,
            field,
            "Use a Reshape, because ncnn always flattens the whole sample.",
        );
    }
}

fn reshape(v: &mut View) {
    let block = v.settings("reshape_param");
    let dims = shared::reshape_dims(v);
    let span = block.place_of("shape");
    let flattens = dims == [-1] && block.int_or_default("axis") == 1;
    if let Some(field) = shared::truly_partial_reshape(v) {
        if !flattens {
            v.ignores(
                block,
                field,
                "Remove axis and num_axes, and write every dim of the output shape.",
            );
        }
    } else if dims.len() > 4 {
        v.differs(
            span,
            "makes more than four axes",
            "reads at most four",
            REWRITE,
        );
    } else if dims.len() > 1 && v.output().dim(0).differs(v.input().dim(0)) {
        v.differs(
            span,
            "changes the batch size",
            "stores blobs without a batch axis",
            "Make the first dim equal to the input's batch size, or write dim: 0 to copy it.",
        );
    } else if dims.len() == 3 && dims[1..].contains(&0) && v.input().rank() == Some(4) {
        v.differs(
            span,
            "copies an axis with dim: 0",
            "counts such axes from the end",
            "Write the real size instead of 0.",
        );
    }
}

fn crop(v: &mut View) {
    let block = v.settings("crop_param");
    let has_both_offsets = v.axis(block, "axis") == Some(2) && block.count("offset") == 2;
    if block.int_or_default("axis") <= 0 && !has_both_offsets {
        let fix = v.positive_axis(block);
        v.differs(
            block.place_of("axis"),
            "has an axis that is negative or 0",
            "applies the offsets to the wrong axes",
            "Use a positive axis.",
        )
        .fix = fix;
    } else if v.bottoms() > 1
        && v.output()
            .tail(1)
            .differs(&v.net.bottom_shape(v.id, 1).tail(1))
    {
        let advice = "Use a second bottom that has the same number of channels as the first.";
        v.differs(
            v.layer.bottoms[1].span,
            "keeps some axes at their full size",
            "crops every axis, including the channels, to the size of the second bottom",
            advice,
        );
    }
}

fn reduction(v: &mut View) {
    let block = v.settings("reduction_param");
    let advice = |option: String| {
        format!(
            "After you convert the net, add the option {option} to this layer's line in ncnn's .param file."
        )
    };
    if v.axis(block, "axis").is_some_and(|axis| axis > 1) {
        v.ignores(block, "axis", REWRITE);
    }
    // These are in the order of ncnn's own numbers for the operations.
    let operations = ["SUM", "ASUM", "SUMSQ", "MEAN"];
    let operation = block.choice_or_default("operation");
    if let Some(number @ 1..) = operations.iter().position(|known| *known == operation) {
        v.ignores(
            block,
            "operation",
            &advice(format!("0={number} (which means {operation})")),
        );
    }
    let coeff = block.float_or_default("coeff");
    if coeff != 1.0 {
        v.ignores(
            block,
            "coeff",
            &advice(format!("2={coeff:?} (which sets the coefficient)")),
        );
    }
}

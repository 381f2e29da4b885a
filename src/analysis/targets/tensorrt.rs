//! What TensorRT's Caffe parser does with a net, with the standard plug-ins and an implicit batch. These checks were
//! not tested against a real TensorRT.

use super::fields::Unlisted;
use super::shared::{self, REWRITE};
use super::view::View;
use super::{Importer, Outcome, Target};
use crate::base::wording::counted;
use crate::caffe::layers::{Family, Operation};

pub static IMPORTER: Importer = Importer {
    target: Target::TensorRt,
    title: "TensorRT 8.6",
    types: "AbsVal BatchNorm BNLL Clip Concat Convolution Crop Deconvolution DetectionOutput Dropout Eltwise ELU \
            Flatten InnerProduct Input LRN Normalize Permute Pooling Power PReLU PriorBox Reduction ReLU Reshape \
            RPROI Scale Sigmoid Softmax SoftmaxWithLoss TanH",
    has_any_case: false,
    classes: &[],
    lacks: &[
        "round_mode",
        "swish_param",
        "parameter_param",
        "recurrent_param",
    ],
    unlisted_fields: Unlisted::Refused,
    v1_layers: Some(Outcome::Differs),
    twins: Some(Outcome::Differs),
    check,
};

fn check(v: &mut View) {
    let kind = v.layer.kind.span;
    wiring(v);
    match v.kind() {
        "Input" if v.output().rank().is_some_and(|rank| rank != 4) => {
            v.refuses(
                kind,
                "has a shape with more or fewer than four axes",
                "Give the input exactly four axes, for example by adding axes of length 1.",
            );
        }
        "Deconvolution" => deconvolution(v),
        "Pooling" if v.layer.tops.len() > 1 => {
            v.refuses(kind, "has a top for its mask", REWRITE);
        }
        "Pooling" if shared::pools(v, "STOCHASTIC") => {
            v.refuses(kind, "has pool: STOCHASTIC", REWRITE);
        }
        "Eltwise" if v.bottoms() != 2 => {
            v.refuses(
                kind,
                &format!("has {}", counted(v.bottoms(), "bottom")),
                "Use exactly two bottoms in each Eltwise layer.",
            );
        }
        "Eltwise"
            if v.settings("eltwise_param")
                .floats("coeff")
                .any(|factor| factor.value != 1.0) =>
        {
            v.ignores(
                v.settings("eltwise_param"),
                "coeff",
                "Scale the bottoms with Power layers.",
            );
        }
        "InnerProduct" => inner_product(v),
        "Scale" => scale(v),
        "BatchNorm" => shared::batch_statistics(v),
        "LRN" => lrn(v),
        "Concat" => axis(v, "concat_param"),
        "SoftmaxWithLoss" if v.bottoms() > 1 => {
            v.refuses(
                v.layer.bottoms[1].span,
                "has a bottom for its labels",
                "Replace the layer with a Softmax without the labels. TensorRT reads it as a Softmax anyway.",
            );
        }
        "Softmax" | "SoftmaxWithLoss" => axis(v, "softmax_param"),
        "Reduction" if v.settings("reduction_param").int_or_default("axis") == 0 => {
            v.refuses(kind, "works along the batch axis", REWRITE);
        }
        "Reduction" => {
            v.differs(
                kind,
                "removes the axes that it reduces",
                "keeps those axes",
                "Add a Reshape after it.",
            );
        }
        "Crop"
            if v.axis(v.settings("crop_param"), "axis")
                .is_some_and(|axis| axis < 2) =>
        {
            v.refuses_field(
                v.settings("crop_param"),
                "axis",
                "Crop only the height and the width.",
            );
        }
        "DetectionOutput" if v.layer.tops.len() == 1 => {
            let advice = "Add top: \"keep_count\" in a copy of the net for TensorRT. Without it, TensorRT prints \
                \"Plugin layer output count is not equal to caffe output count\".";
            v.lacks(kind, "second top for the number of boxes", advice);
        }
        "Permute" if shared::moves_the_batch(v) => {
            v.refuses(kind, "moves the batch axis", "Keep axis 0 first.");
        }
        "Reshape"
            if shared::partial_reshape(v).is_none()
                && shared::reshape_dims(v)
                    .first()
                    .is_some_and(|first| *first != 0) =>
        {
            v.lacks(
                v.settings("reshape_param").place_of("shape"),
                "dim: 0 for the batch axis",
                "Write 0 as the first dim.",
            );
        }
        "Flatten"
            if v.readers(0)
                .iter()
                .any(|&reader| v.net.plans[reader].family != Family::Dense) =>
        {
            v.differs(
                kind,
                "flattens its input",
                "skips the layer with a warning",
                "Use a Reshape layer with dim: [0, -1, 1, 1] instead.",
            );
        }
        _ => {}
    }
}

fn wiring(v: &mut View) {
    if v.is_in_place()
        && v.feeder()
            .is_some_and(|(id, _)| v.net.computes(id, Operation::Input))
    {
        v.refuses(
            v.layer.tops[0].span,
            "works in place on an input",
            "Give the top a different name from the bottoms.",
        );
    }
    if v.layer
        .block
        .choice("phase")
        .is_some_and(|phase| phase.value == "TEST")
    {
        v.differs(
            v.layer.block.place_of("phase"),
            "has phase: TEST",
            "skips a layer with that field",
            "Remove the field.",
        );
    }
}

fn deconvolution(v: &mut View) {
    if v.windows().iter().any(|window| window.dilation > 1) {
        v.refuses_field(
            v.settings("convolution_param"),
            "dilation",
            "Use a larger kernel, with zeros between the weights.",
        );
    }
    for (field, fix) in shared::uneven_lists(v) {
        shared::misreads_list(v, field, "swaps the two values", fix);
    }
}

fn inner_product(v: &mut View) {
    let block = v.settings("inner_product_param");
    if v.axis(block, "axis").is_some_and(|axis| axis != 1) {
        v.ignores(block, "axis", "Replace this layer with a Convolution.");
    }
    shared::transposed(v);
}

fn scale(v: &mut View) {
    if v.bottoms() > 1 {
        v.refuses(
            v.layer.bottoms[1].span,
            "has two bottoms",
            "Use an Eltwise product.",
        );
    }
    shared::scales_channels_only(v);
}

fn lrn(v: &mut View) {
    let block = v.settings("lrn_param");
    if !block.has("beta") {
        let fix = v.explicit("lrn_param", "beta", "0.75");
        v.differs(
            v.layer.kind.span,
            "leaves beta at Caffe's default of 0.75",
            "uses 5",
            "Write beta: 0.75.",
        )
        .fix = fix;
    }
    if !shared::is_across_channels(v) {
        v.ignores(block, "norm_region", REWRITE);
    }
}

fn axis(v: &mut View, holder: &str) {
    let block = v.settings(holder);
    if block.int_or_default("axis") <= 0 {
        let fix = v.positive_axis(block);
        v.refuses(
            block.place_of("axis"),
            "has an axis that is negative or 0",
            "Use a positive axis.",
        )
        .fix = fix;
    }
}

//! What MNN does with forks' layers.

use super::shared::REWRITE;
use super::shared_forks::{self, DECODE, GIVE_SIZE};
use super::view::View;

pub fn check(v: &mut View) {
    let kind = v.layer.kind.span;
    match v.kind() {
        "Interp" => interp(v),
        "Upsample" => upsample(v),
        "PriorBox" => prior_box(v),
        "DetectionOutput" if shared_forks::is_ssd_output(v) => detection_output(v),
        "Permute" if shared_forks::has_short_order(v) && v.input().rank() > Some(3) => {
            let fix = shared_forks::whole_order(v);
            v.differs(
                kind,
                "lists only some of the axes in its order field",
                "adds the missing axes wrongly",
                "List every axis in the order field.",
            )
            .fix = fix;
        }
        "Normalize"
            if v.settings("norm_param").flag_or_default("channel_shared")
                && !v.layer.block.has("normalize_param")
                && !v.input().dim(1).is(|channels| channels == 1) =>
        {
            v.differs(
                kind,
                "has one factor for all channels",
                "reads one factor for each channel",
                "Store the factor once for each channel, and write channel_shared: false.",
            );
        }
        "DepthwiseConv" => depthwise(v),
        "Convolution3D" => {
            v.differs(
                kind,
                "is a 3-D convolution",
                "computes a different output size",
                REWRITE,
            );
        }
        _ => {}
    }
}

fn depthwise(v: &mut View) {
    let block = v.settings("convolution_param");
    let channels = v.input().dim(1);
    if block.has("num_output") && channels.differs(block.int_or_default("num_output")) {
        v.refuses_field(
            block,
            "num_output",
            "Replace this layer with a Convolution. MNN computes only one output for each input channel.",
        );
    } else if block.has("group") && channels.differs(block.int_or_default("group")) {
        v.ignores(
            block,
            "group",
            "Replace this layer with a Convolution, because MNN filters each channel separately.",
        );
    }
}

fn interp(v: &mut View) {
    let block = v.settings("interp_param");
    if shared_forks::refuses_interp(v) {
        return;
    }
    let Some(field) = ["zoom_factor", "shrink_factor"]
        .into_iter()
        .find(|field| block.has(field))
    else {
        return;
    };
    // The converter's scale factor is 1 / shrink_factor + 1 / zoom_factor.
    let inverse = |field| block.int(field).map(|factor| 1.0 / factor.value as f64);
    let factor = inverse("shrink_factor").unwrap_or(1.0) + inverse("zoom_factor").unwrap_or(0.0);
    let agrees = [(2, "height"), (3, "width")]
        .into_iter()
        .all(|(axis, side)| {
            let scaled = v
                .input()
                .dim(axis)
                .get()
                .map(|size| (size as f64 * factor) as i64);
            let size = block.int(side).map(|given| given.value).or(scaled);
            size.is_some() && size == v.output().dim(axis).get()
        });
    if !agrees {
        v.differs(
            block.place_of(field),
            &format!("gives its size by {field}"),
            "computes a different size",
            GIVE_SIZE,
        );
    }
}

fn upsample(v: &mut View) {
    let block = v.settings("upsample_param");
    if !block.has("scale") {
        v.lacks(
            block.head(),
            "scale",
            "Write the scale. Without it, the converted layer's output is empty.",
        );
    } else if let Some(mask) = v.layer.bottoms.get(1) {
        v.differs(
            mask.span,
            "puts each value at the position that its pooling mask gives",
            "interpolates bilinearly",
            REWRITE,
        );
    } else if block.float_or_default("scale") != 1.0 && !shared_forks::is_one_pixel(v) {
        v.differs(
            v.layer.kind.span,
            "repeats each pixel",
            "interpolates bilinearly",
            "Use a Deconvolution with a group for each channel and weights of 1.",
        );
    }
}

fn prior_box(v: &mut View) {
    let block = v.settings("prior_box_param");
    if shared_forks::lacks_variance(v) {
        v.lacks(
            block.head(),
            "variance",
            "Write variance: 0.1 four times. MNN crashes without these values.",
        );
    } else if block.count("variance") == 1 {
        v.differs(
            block.place_of("variance"),
            "has one variance for all four offsets",
            "reads four variances",
            "Write the variance four times.",
        );
    }
    for field in ["step", "step_h", "step_w"] {
        if block.float_or_default(field).fract() != 0.0 {
            v.differs(
                block.place_of(field),
                "has a fractional step",
                "supports only whole steps",
                "Compute the priors in your own code.",
            );
        }
    }
}

fn detection_output(v: &mut View) {
    let block = v.settings("detection_output_param");
    if !block.flag_or_default("share_location") {
        v.refuses_field(block, "share_location", DECODE);
    }
    // Report only a `top_k` below `keep_top_k`. A higher limit rarely changes which boxes are kept.
    let nms = block.block("nms_param");
    if nms
        .int("top_k")
        .is_some_and(|limit| (0..block.int_or_default("keep_top_k")).contains(&limit.value))
    {
        v.ignores(
            nms,
            "top_k",
            "Lower keep_top_k, because MNN limits only the number of boxes that it keeps.",
        );
    }
    shared_forks::box_limits(v);
    shared_forks::fixed_box_coding(v);
}

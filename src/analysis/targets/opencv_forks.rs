//! What OpenCV does with forks' layers.

use super::shared::REWRITE;
use super::shared_forks::{self, DECODE, GIVE_SIZE};
use super::view::View;

pub fn check(v: &mut View) {
    match v.kind() {
        "Axpy" => axpy(v),
        "Interp" => interp(v),
        "Normalize" => normalize(v),
        "PriorBox" => prior_box(v),
        "DetectionOutput" if shared_forks::is_ssd_output(v) => detection_output(v),
        "Proposal" => proposal(v),
        "Resample" => resample(v),
        "Permute" if shared_forks::has_short_order(v) && shared_forks::permutes(v) => {
            let fix = shared_forks::whole_order(v);
            v.refuses(
                v.settings("permute_param").head(),
                "lists only some of the axes in its order field",
                "List every axis in the order field.",
            )
            .fix = fix;
        }
        "ReLU6" if v.settings("relu6_param").float_or_default("negative_slope") != 0.0 => {
            v.ignores(v.settings("relu6_param"), "negative_slope", REWRITE);
        }
        "Reorg" if v.settings("reorg_param").flag_or_default("reverse") => {
            v.refuses_field(v.settings("reorg_param"), "reverse", REWRITE);
        }
        "ROIPooling"
            if v.settings("roi_pooling_param")
                .float("pad_ratio")
                .is_some_and(|ratio| ratio.value != 0.0) =>
        {
            v.ignores(
                v.settings("roi_pooling_param"),
                "pad_ratio",
                "Remove pad_ratio, and enlarge the regions before they reach this layer.",
            );
        }
        "Correlation"
            if v.settings("correlation_param")
                .choice_or_default("correlation_type")
                == "SUBTRACT" =>
        {
            v.ignores(v.settings("correlation_param"), "correlation_type", REWRITE);
        }
        _ => {}
    }
}

fn axpy(v: &mut View) {
    if let [_, scaled, added] = &v.layer.bottoms[..]
        && scaled.value != added.value
    {
        v.differs(
            scaled.span,
            "scales its second bottom and adds its third bottom",
            "scales the third and adds the second",
            "Make a copy of the net for OpenCV, and swap the second and third bottoms in it.",
        );
    }
}

fn interp(v: &mut View) {
    let block = v.settings("interp_param");
    if shared_forks::refuses_interp(v) || !block.has("shrink_factor") {
        return;
    }
    if !block.has("zoom_factor") && !block.has("height") {
        v.refuses(
            block.place_of("shrink_factor"),
            "sets its output size only with shrink_factor",
            GIVE_SIZE,
        );
    } else if block.int_or_default("shrink_factor") > 1 {
        v.ignores(block, "shrink_factor", GIVE_SIZE);
    }
}

fn normalize(v: &mut View) {
    let block = v.settings("norm_param");
    let is_image = v.input().count_from(2).differs(1);
    if v.layer.block.has("normalize_param") && is_image {
        v.differs(
            v.layer.kind.span,
            "normalises each pixel's channels",
            "normalises the whole sample",
            "Write norm_param with across_spatial: false.",
        );
    } else if is_image
        && block.flag_or_default("across_spatial")
        && !block.flag_or_default("channel_shared")
        && v.input().dim(1).differs(1)
    {
        v.refuses(
            block.place_of("channel_shared"),
            "normalises the whole sample with a factor for each channel",
            "Move the factors to a separate Scale layer.",
        );
    }
}

fn prior_box(v: &mut View) {
    let block = v.settings("prior_box_param");
    if shared_forks::lacks_variance(v) {
        v.needs("prior_box_param", "variance", "0.1");
    }
    if block.exists() && !block.has("clip") {
        let fix = v.explicit("prior_box_param", "clip", "false");
        v.differs(
            block.head(),
            "leaves clip at SSD's default of false",
            "clips the priors",
            "Write clip: false.",
        )
        .fix = fix;
    }
    let image = v.net.bottom_shape(v.id, 1);
    let sides = [("img_size", 2), ("img_size", 3), ("img_h", 2), ("img_w", 3)];
    let other_side = sides.into_iter().find(|&(field, axis)| {
        block
            .int(field)
            .is_some_and(|side| side.value > 0 && image.dim(axis).differs(side.value))
    });
    if let Some((field, _)) = other_side {
        v.ignores(
            block,
            field,
            "Make this value equal to the size of the second bottom, which OpenCV uses instead.",
        );
    }
}

fn detection_output(v: &mut View) {
    const HOLDER: &str = "detection_output_param";
    let block = v.settings(HOLDER);
    for (field, default) in [
        ("share_location", "true"),
        ("background_label_id", "0"),
        ("code_type", "CORNER"),
    ] {
        if !block.has(field) {
            v.needs(HOLDER, field, default);
        }
    }
    let nms = block.block("nms_param");
    if !nms.has("nms_threshold") {
        v.lacks(
            nms.head(),
            "nms_threshold",
            "Write nms_threshold: 0.3 in nms_param.",
        )
        .fix = nms.insertion("nms_threshold", "0.3");
    }
    if block.choice_or_default("code_type") == "CORNER_SIZE" {
        v.refuses_field(block, "code_type", DECODE);
    }
    if block.flag_or_default("variance_encoded_in_target")
        && v.net.bottom_shape(v.id, 2).dim(1).differs(1)
    {
        v.refuses_field(
            block,
            "variance_encoded_in_target",
            "Remove the variances from the priors with a Slice layer. With this setting, OpenCV expects priors \
             without variances.",
        );
    }
    if block.int_or_default("background_label_id") == -1 && block.flag_or_default("share_location")
    {
        v.refuses_field(
            block,
            "background_label_id",
            "Set background_label_id to num_classes, which also means that no class is the background.",
        );
    }
    shared_forks::box_limits(v);
}

fn proposal(v: &mut View) {
    let block = v.settings("proposal_param");
    if block.exists() && !(block.has("ratio") && block.has("scale")) {
        let missing = if block.has("ratio") {
            "anchor scale"
        } else {
            "anchor ratio"
        };
        v.lacks(
            block.head(),
            missing,
            "Write every ratio and scale in proposal_param.",
        );
    }
}

fn resample(v: &mut View) {
    let block = v.settings("resample_param");
    if !block.exists() {
        return;
    }
    match block.choice("type").map(|given| given.value) {
        None => v.needs("resample_param", "type", "LINEAR"),
        Some("NEAREST") => {}
        Some("LINEAR") => {
            v.differs(
                block.place_of("type"),
                "interpolates between the pixels' centres",
                "samples at different positions",
                REWRITE,
            );
        }
        Some(_) => {
            v.refuses_field(
                block,
                "type",
                "Use NEAREST or LINEAR, the only types that OpenCV supports.",
            );
        }
    }
}

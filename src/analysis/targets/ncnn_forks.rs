//! What ncnn does with forks' layers.

use super::shared::{self, REWRITE};
use super::shared_forks::{self, DECODE, GIVE_SIZE};
use super::view::View;

pub fn check(v: &mut View) {
    let kind = v.layer.kind.span;
    match v.kind() {
        "Interp" => interp(v),
        "Permute" => permute(v),
        "PriorBox" => prior_box(v),
        "DetectionOutput" if shared_forks::is_ssd_output(v) => detection_output(v),
        "Normalize" if v.input().rank() == Some(2) => normalize_vector(v),
        "BN" if v.settings("bn_param").choice_or_default("bn_mode") != "INFERENCE" => {
            v.differs(
                kind,
                "normalises its input and then scales and shifts it",
                "skips the normalisation",
                "Merge the mean and variance into the layer's scale and shift, or use BatchNorm \
                 and Scale layers.",
            );
        }
        "HardSwish" => {
            v.differs(
                kind,
                "uses a slope of 1/6 in its hard sigmoid",
                "uses 0.2",
                "Add 0=0.1666667 to the layer's line in the .param file.",
            );
        }
        "Reorg" => {
            v.differs(
                kind,
                "arranges its output values in Darknet's order",
                "arranges them in a different order",
                REWRITE,
            );
        }
        "ROIPooling" | "PSROIPooling" | "ROIAlign" => {
            v.differs(
                kind,
                "takes a list of regions, each as (image index, x1, y1, x2, y2)",
                "takes only one region, as (x1, y1, x2, y2)",
                "Run the layer once for each region, and leave out the image index.",
            );
        }
        "Yolov3DetectionOutput" => {
            v.differs(
                kind,
                "computes a box's score as objectness × class probability",
                "uses another formula, which gives higher scores",
                DECODE,
            );
        }
        "Python" if has_own_anchors(v) => {
            v.differs(
                v.settings("python_param").place_of("param_str"),
                "has custom anchors",
                "always uses scales of 8, 16 and 32 and ratios of 0.5, 1 and 2",
                "Compute the region proposals in your own code.",
            );
        }
        _ => {}
    }
}

/// Returns true if a ProposalLayer's `param_str` (YAML) has scales or ratios other than Faster R-CNN's defaults.
fn has_own_anchors(v: &View) -> bool {
    let settings = v.settings("python_param").text_or_default("param_str");
    [("scales", [8.0, 16.0, 32.0]), ("ratios", [0.5, 1.0, 2.0])]
        .into_iter()
        .any(|(key, usual)| {
            settings.split_once(key).is_some_and(|(_, rest)| {
                let list = rest.split([']', ')']).next().unwrap_or(rest);
                let numbers = list
                    .split(|c: char| !c.is_ascii_digit() && c != '.')
                    .filter_map(|word| word.parse::<f32>().ok());
                !numbers.eq(usual)
            })
        })
}

fn interp(v: &mut View) {
    if shared_forks::refuses_interp(v) {
        return;
    }
    let block = v.settings("interp_param");
    let is_resized = v.output().differs(&v.input()) || v.input().count_from(2).get().is_none();
    if block.int_or_default("shrink_factor") > 1 {
        v.ignores(block, "shrink_factor", GIVE_SIZE);
    } else if block.int_or_default("zoom_factor") > 1
        || block.has("height") && is_resized && !shared_forks::is_one_pixel(v)
    {
        let advice = "Before you convert the net, give the output size with height and width \
             in interp_param. Then add the option 6=1 (align corners) to this layer's \
             line in ncnn's .param file.";
        v.differs(
            v.layer.kind.span,
            "resizes with the corner pixels aligned",
            "resizes with the pixel centres aligned",
            advice,
        );
    }
}

fn permute(v: &mut View) {
    let kind = v.layer.kind.span;
    let rank = v.input().rank().filter(|_| shared_forks::permutes(v));
    if shared::moves_the_batch(v) {
        v.differs(
            kind,
            "moves the batch axis",
            "skips such a Permute",
            "Keep axis 0 first.",
        );
    } else if rank == Some(3) {
        v.refuses(
            kind,
            "permutes a blob of three axes",
            "Write 0=1 in the layer's line in the .param file. Otherwise the \
                 converted model fails when it runs.",
        );
    } else if rank > Some(4) {
        v.differs(
            kind,
            "permutes more than four axes",
            "skips such a Permute",
            REWRITE,
        );
    }
}

fn normalize_vector(v: &mut View) {
    let block = v.settings("norm_param");
    if !block.flag_or_default("across_spatial") || !block.flag_or_default("channel_shared") {
        v.differs(
            v.layer.kind.span,
            "normalises the channels of a vector",
            "treats the vector as a single channel",
            "Reshape the input to four axes first.",
        );
    }
}

fn prior_box(v: &mut View) {
    let block = v.settings("prior_box_param");
    let mut seen: Vec<f32> = Vec::new();
    for ratio in block
        .floats("aspect_ratio")
        .filter(|ratio| ratio.value != 1.0)
    {
        if seen
            .iter()
            .any(|earlier| (earlier - ratio.value).abs() < 1e-6)
        {
            v.differs(
                ratio.span,
                "repeats an aspect ratio, which SSD counts once",
                "generates its priors twice",
                "Remove the repeated aspect_ratio.",
            );
            return;
        }
        seen.push(ratio.value);
        seen.extend(block.flag_or_default("flip").then(|| ratio.value.recip()));
    }
}

/// Checks a DetectionOutput. ncnn converts only the class count, the thresholds, `top_k` and `keep_top_k`.
fn detection_output(v: &mut View) {
    let block = v.settings("detection_output_param");
    let nms = block.block("nms_param");
    if nms.int("top_k").is_none_or(|limit| limit.value < 0) {
        v.lacks(
            nms.place_of("top_k"),
            "limit on the number of boxes that enter NMS",
            "Give nms_param a top_k above 0. Otherwise ncnn finds no boxes, or crashes.",
        );
    }
    if !block.flag_or_default("share_location") {
        v.ignores(block, "share_location", DECODE);
    }
    shared_forks::box_limits(v);
    shared_forks::fixed_box_coding(v);
}

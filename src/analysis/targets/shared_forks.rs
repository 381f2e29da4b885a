//! The mistakes that several importers make with forks' layers.

use super::view::View;
use crate::base::finding::Fix;
use crate::base::source::Span;

pub const DECODE: &str = "Remove the layer from the net, and decode the boxes in your own code.";
pub const GIVE_SIZE: &str = "Give the output size with height and width in interp_param instead.";

/// Reports the Interp features that no importer supports. Returns true if the layer is refused.
pub fn refuses_interp(v: &mut View) -> bool {
    if let Some(model) = v.layer.bottoms.get(1) {
        v.refuses(
            model.span,
            "takes its output size from a second bottom",
            GIVE_SIZE,
        );
        return true;
    }
    let block = v.settings("interp_param");
    for field in ["pad_beg", "pad_end"] {
        if block.int_or_default(field) != 0 {
            let advice = "Remove this setting, and cut the same border off the input with a Crop \
                 or Slice layer.";
            v.ignores(block, field, advice);
        }
    }
    false
}

pub fn is_one_pixel(v: &View) -> bool {
    v.input().count_from(2).is(|pixels| pixels == 1)
}

/// Whether a Permute's order moves any axis.
pub fn permutes(v: &View) -> bool {
    let order = v.settings("permute_param").ints("order");
    order.zip(0..).any(|(given, axis)| given.value != axis)
}

pub fn has_short_order(v: &View) -> bool {
    let given = v.settings("permute_param").count("order");
    v.input().rank().is_some_and(|rank| given < rank)
}

/// Returns a fix that lists the omitted axes, which Caffe appends in their original order.
pub fn whole_order(v: &View) -> Option<Fix> {
    let block = v.settings("permute_param");
    let (_, last, _) = block.fields().last()?;
    let separator = if last.in_list { ", " } else { " order: " };
    let mut text = String::new();
    for axis in 0..i64::try_from(v.input().rank()?).ok()? {
        if block.ints("order").all(|given| given.value != axis) {
            text += &format!("{separator}{axis}");
        }
    }
    let fix = Fix::replace(Span::at(last.value.end()), text, "Write the whole order");
    Some(fix.safe_if(v.net.plans[v.id].is_valid))
}

/// Returns true if the layer is a DetectionOutput with SSD's settings.
pub fn is_ssd_output(v: &View) -> bool {
    v.settings("detection_output_param").exists() && v.net.plans[v.id].is_known
}

/// Checks `keep_top_k` and `eta`. Every importer needs a limit on the boxes, and none supports an adaptive NMS
/// threshold.
pub fn box_limits(v: &mut View) {
    let block = v.settings("detection_output_param");
    if block.int_or_default("keep_top_k") < 0 {
        v.lacks(
            block.place_of("keep_top_k"),
            "limit on the number of boxes that it keeps",
            "Give a keep_top_k above 0.",
        );
    }
    let nms = block.block("nms_param");
    if nms.float_or_default("eta") < 1.0 && nms.float_or_default("nms_threshold") > 0.5 {
        v.ignores(nms, "eta", DECODE);
    }
}

/// Reports box settings other than those of the published SSD nets, for an importer that supports only those.
pub fn fixed_box_coding(v: &mut View) {
    let block = v.settings("detection_output_param");
    if block.choice_or_default("code_type") != "CENTER_SIZE" {
        v.differs(
            block.place_of("code_type"),
            "encodes its boxes by their corners",
            "decodes them as a centre and a size",
            DECODE,
        );
    }
    if block.flag_or_default("variance_encoded_in_target") {
        v.ignores(block, "variance_encoded_in_target", DECODE);
    }
    if block.int_or_default("background_label_id") != 0 {
        v.ignores(
            block,
            "background_label_id",
            "Make class 0 the background, because class 0 is never reported.",
        );
    }
}

/// Returns true if a PriorBox omits `variance`, which defaults to 0.1 in SSD.
pub fn lacks_variance(v: &View) -> bool {
    let block = v.settings("prior_box_param");
    block.exists() && !block.has("variance")
}

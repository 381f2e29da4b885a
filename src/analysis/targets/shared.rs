//! The mistakes that several importers make.

use super::view::View;
use crate::base::finding::{Edit, Fix};
use crate::base::source::Span;
use crate::caffe::forks::Claim;
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::{Block, Format};

pub const REWRITE: &str =
    "Remove the layer from the net, and do its work in your own code or with other layers.";
const WINDOW_LISTS: [(&str, &str); 4] = [
    ("kernel_size", "kernel"),
    ("pad", "pad"),
    ("stride", "stride"),
    ("dilation", ""),
];
/// Below this value, it makes almost no difference where `eps` is added.
const SMALL_EPS: f32 = 1e-4;

/// Runs the checks that apply to every importer.
pub fn check(v: &mut View) {
    if v.kind() == "Concat" {
        old_axis(v, "concat_param", "concat_dim");
    }
    let eltwise = v.settings("eltwise_param");
    if v.kind() == "Eltwise" && v.is_in_place() && eltwise.choice_or_default("operation") == "SUM" {
        let advice = "Give the top a different name from the bottoms, and train again.";
        v.differs(
            v.layer.tops[0].span,
            "sums in place, which makes Caffe lose the first bottom",
            "computes the whole sum",
            advice,
        );
    }
}

pub fn old_axis(v: &mut View, holder: &str, field: &str) {
    let block = v.settings(holder);
    if block.int(field).is_some_and(|given| given.value != 1) {
        let start = block.place_of(field).start();
        // For a V1 net, the fix can need --unsafe-fixes, because Caffe versions of that age have no `axis` field.
        let has_axis = v.layer.format != Format::V1 || v.layer.fork().is_sure_of(Claim::Schema);
        let name = Span::new(start, start + field.len());
        let fix = Fix::replace(name, "axis", "Write axis").safe_if(has_axis);
        let is_plain = block.takes("axis") && !block.has("axis") && names(block, field).len() == 1;
        v.ignores(block, field, "Rename the field to axis.").fix = is_plain.then_some(fix);
    }
}

/// Returns the span of the name for each occurrence of a field, except occurrences in a list.
fn names(block: Block, name: &str) -> Vec<Span> {
    let fields = block
        .fields()
        .filter(|(_, field, declared)| declared.name == name && !field.in_list);
    fields.map(|(_, field, _)| field.name).collect()
}

/// Returns the convolution fields that have different values for height and width. Each comes with a fix that uses the
/// `_h` and `_w` fields, if one is possible.
pub fn uneven_lists(v: &View) -> Vec<(&'static str, Option<Fix>)> {
    let block = v.settings("convolution_param");
    let mut found = Vec::new();
    for (field, stem) in WINDOW_LISTS {
        let values: Vec<i64> = block.ints(field).map(|given| given.value).collect();
        if !matches!(values[..], [height, width] if height != width) {
            continue;
        }
        let fix = match names(block, field)[..] {
            [height, width] if !stem.is_empty() && v.net.plans[v.id].is_valid => Some(
                Fix::new(
                    format!("Write {stem}_h and {stem}_w"),
                    [
                        Edit::new(height, format!("{stem}_h")),
                        Edit::new(width, format!("{stem}_w")),
                    ],
                )
                .safe_if(true),
            ),
            _ => None,
        };
        found.push((field, fix));
    }
    found
}

pub fn misreads_list(v: &mut View, field: &str, how: &str, fix: Option<Fix>) {
    let span = v.settings("convolution_param").place_of(field);
    let advice = if field == "dilation" {
        "Use one dilation for both axes."
    } else {
        &format!(
            "Write {0}_h and {0}_w instead.",
            field.trim_end_matches("_size")
        )
    };
    v.differs(
        span,
        &format!("has two {field} values, for the height and for the width"),
        how,
        advice,
    )
    .fix = fix;
}

pub fn lone_pad(v: &mut View) {
    let block = v.settings("convolution_param");
    for (given, absent) in [("pad_h", "pad_w"), ("pad_w", "pad_h")] {
        if block.int(given).is_some_and(|pad| pad.value > 0) && !block.has(absent) {
            let fix = v.explicit("convolution_param", absent, "0");
            let what = format!("has {given} without {absent}");
            v.differs(
                block.place_of(given),
                &what,
                "applies the padding only if both are set",
                &format!("Add {absent}: 0."),
            )
            .fix = fix;
        }
    }
}

/// Returns true unless the convolution has the usual N×C×H×W layout.
pub fn is_not_2d(v: &View) -> bool {
    v.input().rank().is_some_and(|rank| rank != 4) || has_other_channel_axis(v)
}

/// Says why a convolution is not a 2-D convolution with one bottom.
pub fn why_not_plain_2d(v: &View) -> &'static str {
    if v.bottoms() > 1 {
        "has more than one bottom"
    } else {
        "is not a 2-D convolution"
    }
}

pub fn has_other_channel_axis(v: &View) -> bool {
    v.axis(v.settings("convolution_param"), "axis")
        .is_some_and(|axis| axis != 1)
}

pub fn is_grouped_before_batch_norm(v: &View) -> bool {
    v.net.plans[v.id]
        .facts
        .groups
        .is_some_and(|groups| groups > 1)
        && v.readers(0)
            .iter()
            .any(|&reader| v.net.computes(reader, Operation::BatchNorm))
}

pub fn follows_convolution(v: &View) -> bool {
    v.feeder()
        .is_some_and(|(id, _)| v.net.plans[id].family == Family::Convolution)
}

pub fn is_padded(v: &View) -> bool {
    v.windows().iter().any(|window| window.pad > 0)
}

pub fn pools(v: &View, method: &str) -> bool {
    v.settings("pooling_param").choice_or_default("pool") == method
}

pub fn has_kernel_beyond_input(v: &View) -> bool {
    v.on_some_axis(|window, size| (size + 2 * window.pad).is_below(window.kernel))
}

pub fn keeps_last_window(v: &mut View) {
    let rounds_down = v
        .settings("pooling_param")
        .flag("ceil_mode")
        .is_some_and(|given| !given.value);
    let is_dropped = v.on_some_axis(|window, size| {
        window
            .pooled(size, true, true)
            .differs(window.pooled(size, true, false))
    });
    if is_padded(v) && is_dropped && !rounds_down {
        let what = "has a last window that starts in the padding, which Caffe drops";
        v.differs(
            v.layer.kind.span,
            what,
            "keeps it",
            "Change the pad or the input's size.",
        );
    }
}

pub fn empty_window(v: &mut View) {
    if pools(v, "MAX")
        && !is_padded(v)
        && v.on_some_axis(|window, size| {
            window.starts_outside(window.pooled(size, true, false), size)
        })
    {
        let advice = "Use a kernel that is at least the stride, or change the input's size.";
        v.differs(
            v.layer.kind.span,
            "has a last window completely outside the input",
            "gives that window a different value",
            advice,
        );
    }
}

pub fn uses_batch_statistics(v: &View) -> bool {
    v.settings("batch_norm_param")
        .flag("use_global_stats")
        .is_some_and(|given| !given.value)
}

pub fn batch_statistics(v: &mut View) {
    if uses_batch_statistics(v) {
        let advice = &format!(
            "Remove use_global_stats, because {} always uses the stored mean and variance.",
            v.importer.name()
        );
        v.ignores(v.settings("batch_norm_param"), "use_global_stats", advice);
    }
}

pub fn is_across_channels(v: &View) -> bool {
    v.settings("lrn_param").choice_or_default("norm_region") == "ACROSS_CHANNELS"
}

pub fn lrn_offset(v: &mut View) {
    let block = v.settings("lrn_param");
    if is_across_channels(v) && block.float_or_default("k") != 1.0 {
        v.ignores(
            block,
            "k",
            "Remove k, divide alpha by k, and add a Power layer that scales the output by k^(-beta).",
        );
    }
}

pub fn transposed(v: &mut View) {
    let block = v.settings("inner_product_param");
    if block.flag_or_default("transpose") {
        v.ignores(
            block,
            "transpose",
            "Store the weights transposed, and remove the field.",
        );
    }
}

/// Reports a non-default `base`, `scale` or `shift` in an Exp or Log layer.
pub fn function_settings(v: &mut View, holder: &str) {
    let block = v.settings(holder);
    for (field, default) in [("base", -1.0), ("scale", 1.0), ("shift", 0.0)] {
        if block.float_or_default(field) != default {
            v.ignores(
                block,
                field,
                "Remove this setting, and get the same result with a Power layer that \
                     scales and shifts the values.",
            );
        }
    }
}

pub fn mvn_eps(v: &mut View) {
    let block = v.settings("mvn_param");
    if block.flag_or_default("normalize_variance") && block.float_or_default("eps") > SMALL_EPS {
        v.differs(
            block.place_of("eps"),
            "has a large eps, which Caffe adds to the deviation",
            "adds it to the variance",
            "Use a smaller eps.",
        );
    }
}

/// Returns the field that makes a Scale's weights something other than one factor for each channel, if there is one.
pub fn odd_scale(v: &View) -> Option<&'static str> {
    let block = v.settings("scale_param");
    if v.bottoms() > 1 {
        None
    } else if v.axis(block, "axis").is_some_and(|axis| axis != 1) {
        Some("axis")
    } else {
        let is_one_axis = block.int_or_default("num_axes") == 1
            || block.int_or_default("num_axes") == -1 && v.input().rank() == Some(2);
        (!is_one_axis).then_some("num_axes")
    }
}

pub fn scales_channels_only(v: &mut View) {
    let block = v.settings("scale_param");
    let spans_one_sample = v.axis(block, "axis") == Some(0)
        && block.int_or_default("num_axes") == 2
        && v.input().dim(0).is(|batch| batch == 1);
    if let Some(field) = odd_scale(v).filter(|_| !spans_one_sample) {
        v.ignores(
            block,
            field,
            "Move the scaled axis to position 1, because only the channel axis can \
                 be scaled. For a single factor, use a Power layer.",
        );
    }
}

pub fn has_bias_and_two_bottoms(v: &View) -> bool {
    v.bottoms() > 1 && v.settings("scale_param").flag_or_default("bias_term")
}

/// Returns the field (`axis` or `num_axes`) that limits a Reshape to some of the axes, if there is one.
pub fn partial_reshape(v: &View) -> Option<&'static str> {
    let block = v.settings("reshape_param");
    [("axis", 0), ("num_axes", -1)]
        .into_iter()
        .find(|&(field, default)| block.int_or_default(field) != default)
        .map(|(field, _)| field)
}

/// Like `partial_reshape`, but accepts a negative `axis` that refers to the first axis.
pub fn truly_partial_reshape(v: &View) -> Option<&'static str> {
    let block = v.settings("reshape_param");
    // Reshape counts a negative axis from one past the last.
    let is_whole = block.int_or_default("axis") < 0
        && v.axis(block, "axis") == Some(-1)
        && block.int_or_default("num_axes") == -1;
    partial_reshape(v).filter(|_| !is_whole)
}

pub fn reshape_dims(v: &View) -> Vec<i64> {
    v.settings("reshape_param")
        .block("shape")
        .ints("dim")
        .map(|dim| dim.value)
        .collect()
}

pub fn moves_the_batch(v: &View) -> bool {
    v.settings("permute_param")
        .ints("order")
        .next()
        .is_some_and(|first| first.value != 0)
}

pub fn one_input_each(v: &mut View) {
    let is_readable = v.layer.format == Format::NetInput && !v.layer.block.has("input_dim");
    if v.layer.tops.len() > 1 && !is_readable {
        v.refuses(
            v.layer.tops[1].span,
            "declares several inputs at once",
            "Declare each input in a separate Input layer.",
        );
    }
}

/// Returns a fix that adds the `slice_point` values of an equal split. It needs --unsafe-fixes, because the values are
/// right only for the current input size.
pub fn slice_points(v: &View) -> Option<Fix> {
    let block = v.settings("slice_param");
    let axis = block
        .int("slice_dim")
        .map(|given| given.value)
        .or(v.axis(block, "axis"))?;
    let size = v.output().dim(usize::try_from(axis).ok()?).get()?;
    let parts = i64::try_from(v.layer.tops.len())
        .ok()
        .filter(|parts| *parts > 1)?;
    let points: Vec<String> = (1..parts)
        .map(|part| size.saturating_mul(part).to_string())
        .collect();
    Some(
        v.explicit("slice_param", "slice_point", &points.join(" slice_point: "))?
            .safe_if(false),
    )
}

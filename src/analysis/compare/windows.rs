//! Normalises the different spellings of a convolution or pooling window.

use super::Scope;
use super::side::{Side, are_equal};
use crate::caffe::layers::{Family, Window};

/// One property of a window: kernel, stride, pad or dilation.
struct Part {
    /// The field names: the standard name, the height and width variants, and then the names that forks use.
    fields: &'static [&'static str],
    default: Option<&'static str>,
    of: fn(&Window) -> i64,
}

const PARTS: [Part; 4] = [
    Part {
        fields: &["kernel_size", "kernel_h", "kernel_w", "kernel_shape"],
        default: None,
        of: |window| window.kernel,
    },
    Part {
        fields: &["stride", "stride_h", "stride_w", "stride_shape"],
        default: Some("1"),
        of: |window| window.stride,
    },
    Part {
        fields: &["pad", "pad_h", "pad_w", "pad_shape"],
        default: Some("0"),
        of: |window| window.pad,
    },
    Part {
        fields: &[
            "dilation",
            "dilation_h",
            "dilation_w",
            "hole",
            "hole_h",
            "hole_w",
        ],
        default: Some("1"),
        // Dilation has no effect on a kernel of size 1.
        of: |window| {
            if window.kernel == 1 {
                1
            } else {
                window.dilation
            }
        },
    },
];
const GLOBAL: &str = "pooling_param.global_pooling";
const ROUNDING: [&str; 2] = ["pooling_param.round_mode", "pooling_param.ceil_mode"];

impl Part {
    fn paths(&self, block: &str) -> Vec<String> {
        self.fields
            .iter()
            .map(|field| format!("{block}.{field}"))
            .collect()
    }
}

pub fn resolve(sides: &mut [Side; 2], scope: Scope) {
    let block = match sides[0].plan.family {
        Family::Convolution => "convolution_param",
        Family::Pooling => "pooling_param",
        _ => return,
    };
    let is_global = |side: &Side| side.get(GLOBAL) == Some("true");
    let has_global = sides.iter().any(is_global);
    // A training net often does not state its image size. In that case, assume that a fixed window matches a global
    // pooling.
    let if_unknown = scope == Scope::Drift && has_global;
    let pool_everything = sides
        .iter()
        .all(|side| is_global(side) || covers_input(side).unwrap_or(if_unknown));
    let has_windows = sides
        .iter()
        .all(|side| side.plan.is_valid && !side.plan.facts.windows.is_empty());
    let round_alike = scope == Scope::Whole && are_equal(&sides[0].output(), &sides[1].output());
    for side in sides {
        if pool_everything {
            side.remove(GLOBAL);
        }
        if pool_everything || round_alike {
            ROUNDING.iter().for_each(|path| side.remove(path));
        }
        for part in &PARTS {
            let paths = part.paths(block);
            if pool_everything || has_global {
                paths.iter().for_each(|path| side.remove(path));
            } else if has_windows {
                set_from_plan(side, part, &paths);
            } else {
                set_from_text(side, part, &paths);
            }
        }
    }
}

/// Returns whether a pooling has a single unpadded window that covers its whole input, or `None` if a size is unknown.
fn covers_input(side: &Side) -> Option<bool> {
    let windows = &side.plan.facts.windows;
    if side.plan.family != Family::Pooling || windows.iter().any(|window| window.pad != 0) {
        return Some(false);
    }
    windows.first()?;
    let input = side.input();
    for (axis, window) in (2..).zip(windows) {
        if window.kernel < input.dim(axis).get()? {
            return Some(false);
        }
    }
    // A window that is far too large gives no output at all.
    Some(side.output().count_from(2).get()? == 1)
}

fn set_from_plan(side: &mut Side, part: &Part, paths: &[String]) {
    let sizes = side
        .plan
        .facts
        .windows
        .iter()
        .map(|window| (part.of)(window).to_string());
    let text = joined(sizes.collect());
    let span = side.place(paths);
    paths.iter().for_each(|path| side.remove(path));
    side.set_at(&paths[0], text, span);
}

/// Normalises kernel, stride, pad or dilation from the written fields. It is used when a shape error left the window unknown.
fn set_from_text(side: &mut Side, part: &Part, paths: &[String]) {
    let span = side.place(paths);
    let sizes: Vec<&str> = match [0, 1, 2].map(|index| side.get(&paths[index])) {
        [Some(list), None, None] => list.split(", ").collect(),
        [None, Some(height), Some(width)] => vec![height, width],
        [None, None, None] => part.default.into_iter().collect(),
        _ => return,
    };
    if !sizes.is_empty() {
        let text = joined(sizes.into_iter().map(str::to_owned).collect());
        paths[..3].iter().for_each(|path| side.remove(path));
        side.set_at(&paths[0], text, span);
    }
}

/// Joins the sizes with "×", or returns a single size if they are all equal.
fn joined(mut sizes: Vec<String>) -> String {
    if sizes.iter().all(|size| *size == sizes[0]) {
        sizes.truncate(1);
    }
    sizes.join("×")
}

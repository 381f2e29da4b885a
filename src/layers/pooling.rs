//! Pooling over windows, pyramids and regions.

use super::convolution::sizes;
use super::plan::{Buffer, Overlap, When};
use super::setup::{Outcome, Setup};
use super::window::Window;
use super::{Dim, Engine, Family, LayerType, shape};
use crate::schema::Dialect;

pub const TYPES: &[LayerType] = &[
    LayerType::new("Pooling", Family::Pooling, &["pooling_param"], pooling).tops(1, 2),
    LayerType::new("SPP", Family::Pooling, &["spp_param"], pyramid),
    LayerType::new(
        "ROIPooling",
        Family::Pooling,
        &["roi_pooling_param"],
        regions,
    )
    .bottoms(2, 2)
    .varies(),
];

fn pooling(s: &mut Setup) -> Outcome {
    let settings = s.settings("pooling_param");
    let method = settings.choice_or("pool", "MAX");
    s.arity((1, 1), (1, if method == "MAX" { 2 } else { 1 }))?;
    let is_global = settings.flag_or("global_pooling", false);
    let pair =
        |s: &mut Setup, field, parts, default| match sizes(s, settings, field, parts, true).0[..] {
            [height, width, ..] => [height, width],
            [both] => [both; 2],
            [] => [default; 2],
        };
    let kernel_field = ["kernel_size", "kernel_h", "kernel_w"]
        .into_iter()
        .find(|field| settings.has(field));
    let kernels = match (is_global, kernel_field) {
        (true, Some(field)) => {
            return Err(s.invalid(
                settings.place_of(field),
                format!("has both global_pooling and {field}"),
                "Keep one of them.",
            ));
        }
        (false, None) => {
            let advice = format!(
                "Give kernel_size, kernel_h and kernel_w, or global_pooling: true.{}",
                s.misplaced("kernel_size")
            );
            return Err(s.invalid(settings.head(), "has no kernel_size", &advice));
        }
        // A lone kernel_h beside kernel_size is ignored.
        _ if settings.has("kernel_size")
            && settings.has("kernel_h") != settings.has("kernel_w") =>
        {
            [settings.int_or("kernel_size", 1); 2]
        }
        _ => pair(s, "kernel_size", ["kernel_h", "kernel_w"], 1),
    };
    let (strides, pads) = (
        pair(s, "stride", ["stride_h", "stride_w"], 1),
        pair(s, "pad", ["pad_h", "pad_w"], 0),
    );
    s.checkpoint()?;
    let is_padded = pads != [0; 2];
    if kernels.contains(&0) || strides.contains(&0) {
        let field = if kernels.contains(&0) {
            "kernel_size"
        } else {
            "stride"
        };
        s.invalid(
            settings.place_of(field),
            format!("has a {field} of 0"),
            "It must be at least 1.",
        );
    } else if is_global && (is_padded || strides != [1; 2]) {
        let field = if is_padded { "pad" } else { "stride" };
        s.invalid(
            settings.place_of(field),
            format!("has both global_pooling and a {field}"),
            &format!("Remove the {field}."),
        );
    } else if is_padded && method == "STOCHASTIC" {
        s.invalid(
            settings.place_of("pad"),
            "pads a STOCHASTIC pooling",
            "Only MAX and AVE can be padded.",
        );
    } else if let Some(axis) = (0..2).find(|&axis| pads[axis] >= kernels[axis]) {
        s.invalid(
            settings.place_of("pad"),
            format!("pads by {} with a kernel of {}", pads[axis], kernels[axis]),
            "The padding must be less than the kernel.",
        );
    }
    s.rank_within(0, 4, 4)?;
    s.checkpoint()?;

    let (input, rounds_up) = (
        s.input(),
        settings.choice_or("round_mode", "CEIL") == "CEIL",
    );
    let windows = [0, 1].map(|axis| Window {
        kernel: kernels[axis],
        stride: strides[axis],
        pad: pads[axis],
        dilation: 1,
    });
    let pooled = |window: Window, size| {
        if is_global {
            1.into()
        } else {
            window.pooled(size, rounds_up, is_padded)
        }
    };
    let output = [0, 1].map(|axis| pooled(windows[axis], input.dim(2 + axis)));
    if let Some(axis) = (0..2)
        .find(|&axis| is_padded && windows[axis].starts_outside(output[axis], input.dim(2 + axis)))
    {
        let predicate = format!("has a window that lies wholly outside {}", s.bottom(0));
        return Err(s.unfit(
            settings.place_of("stride"),
            Some(2 + axis),
            predicate,
            "Use a smaller stride.",
        ));
    }
    s.plan.always_resizes = s.conditions.in_place
        && windows
            .iter()
            .any(|&window| window.always_resizes(|size| pooled(window, size)));
    (s.plan.flow.overlap, s.plan.flow.keeps_range) = (Overlap::Destroys, true);
    let top = shape![input.dim(0), input.dim(1), output[0], output[1]];
    let has_mask_top = s.layer.tops.len() > 1;
    let suits_cudnn = !has_mask_top
        && if s.dialect.is_old() {
            !is_padded
        } else {
            method != "MAX"
        };
    if s.uses_cudnn(settings, suits_cudnn) {
        if method == "STOCHASTIC" {
            s.only_with(
                Engine::Cudnn,
                settings.place_of("pool"),
                "pools stochastically",
                "Add engine: CAFFE to its pooling_param.",
            );
        }
    } else if method == "MAX" && !has_mask_top || method == "STOCHASTIC" && s.is_training() {
        s.keep(When::FORWARD, top.count());
    }
    if has_mask_top {
        s.plan.traffic.backward_on_host = true;
        s.touch(When::INPUT, Buffer::TopDiff(0));
        s.touch(When::INPUT, Buffer::BottomDiff(0));
    }
    s.top(top.clone())?;
    s.top(top)
}

fn pyramid(s: &mut Setup) -> Outcome {
    let settings = s.settings("spp_param");
    let levels = s.at_least(settings, "pyramid_height", 0, 1);
    s.rank_within(0, 4, 4)?;
    s.checkpoint()?;
    let (input, method) = (s.input(), settings.choice_or("pool", "MAX"));
    let mut cells = Dim::from(0);
    for level in 0..levels.min(31) {
        let bins = 1_i64 << level;
        let windows = [2, 3].map(|axis| {
            let size = input.dim(axis).get().unwrap_or(bins);
            let kernel = (size + bins - 1) / bins;
            (
                Window {
                    kernel,
                    stride: kernel,
                    pad: (kernel * bins - size + 1) / 2,
                    dilation: 1,
                },
                input.dim(axis),
            )
        });
        let is_padded = windows.iter().any(|(window, _)| window.pad > 0);
        if windows
            .iter()
            .any(|(window, _)| window.pad >= window.kernel)
            || is_padded && method == "STOCHASTIC"
        {
            let predicate = format!("cannot cut {} into {bins}×{bins} bins", s.bottom(0));
            return Err(s.unfit(
                settings.place_of("pyramid_height"),
                Some(2),
                predicate,
                "Lower pyramid_height, or use a larger input.",
            ));
        }
        let [height, width] = windows.map(|(window, size)| {
            if level == 0 {
                1.into()
            } else {
                window.pooled(size, true, is_padded)
            }
        });
        cells = cells + height * width;
    }
    let is_plain_pooling = levels == 1 && s.dialect != Dialect::Tsn;
    let pooled = input.count_of(0..2) * cells;
    s.plan.flow.overlap = Overlap::Destroys;
    if method == "MAX" || method == "STOCHASTIC" && s.is_training() {
        s.keep(When::FORWARD, pooled);
    }
    if is_plain_pooling {
        return s.top(shape![input.dim(0), input.dim(1), 1, 1]);
    }
    s.keep(When::FORWARD, pooled);
    s.keep(When::INPUT, pooled + input.count() * levels);
    s.top(shape![input.dim(0), input.dim(1) * cells])
}

fn regions(s: &mut Setup) -> Outcome {
    let settings = s.settings("roi_pooling_param");
    let [height, width] = ["pooled_h", "pooled_w"].map(|field| s.at_least(settings, field, 0, 1));
    let top = shape![s.nchw(1)?[0], s.nchw(0)?[1], height, width];
    s.plan.flow.overlap = Overlap::Destroys;
    s.keep(When::FORWARD, top.count());
    s.top(top)
}

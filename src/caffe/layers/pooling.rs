//! Pooling over windows, pyramids and regions.

use smallvec::SmallVec;

use super::effect::Effect;
use super::fault::{LayerFault, Stage};
use super::forks::regions::REGION_VALUES;
use super::formula::{Formula, PoolMethod};
use super::geometry::{Sizes, fits_the_axes, repeats_kernel_size, sizes};
use super::loss::needs_targets;
use super::plan::{Buffer, Overlap, When};
use super::setup::{Outcome, Setup, Stop};
use super::window::Window;
use super::{Dim, Engine, Family, LayerType, MANY, Shape, shape};
use crate::base::fault::{Certainty, FaultKind};
use crate::caffe::forks::Trait;
use crate::caffe::layers::mismatch::ShapeMismatch;
use crate::caffe::model::Block;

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

struct Pooling<'a> {
    settings: Block<'a>,
    method: &'static str,
    is_global: bool,
    /// Whether the layer accepts any number of spatial axes, as in the forks for video.
    is_nd: bool,
    windows: SmallVec<[Window; 2]>,
}

fn pooling(s: &mut Setup) -> Outcome {
    let pooling = Pooling::read(s)?;
    pooling.check_settings(s);
    if !pooling.is_nd {
        s.rank_within(0, 4, 4)?;
    }
    s.checkpoint()?;
    let top = pooling.top(s)?;
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.keeps_range = true;
    s.plan.effect = Effect::Pools {
        takes_largest: pooling.method != "AVE",
    };
    // BVLC Caffe takes a single `stride` and `pad`. Forks that accept lists differ from each other, so for a list
    // caffelint does not record what the layer computes.
    let has_lists = ["stride", "pad"]
        .iter()
        .any(|field| pooling.settings.count(field) > 1);
    if !pooling.is_nd && !has_lists {
        let rounds_up = pooling.rounds_up();
        s.plan.formula = formula(s, pooling.method, |method| Formula::Pooling {
            method,
            rounds_up,
        });
    }
    pooling.buffers(s, &top);
    s.top(top.clone())?;
    s.top(top)
}

fn formula(s: &Setup, method: &str, with: impl FnOnce(PoolMethod) -> Formula) -> Formula {
    match method {
        "MAX" => with(PoolMethod::Max),
        "AVE" => with(PoolMethod::Average),
        "STOCHASTIC" if s.is_training() => Formula::Random { setting: "phase" },
        "STOCHASTIC" => with(PoolMethod::Stochastic),
        _ => Formula::Unknown,
    }
}

fn kernels(s: &mut Setup, settings: Block, is_global: bool) -> Outcome<Sizes> {
    let given = ["kernel_size", "kernel_h", "kernel_w"]
        .into_iter()
        .find(|field| settings.has(field));
    match given {
        Some(field) if is_global => {
            let predicate = format!("has both global_pooling and {field}");
            Err(s.invalid(
                settings.place_of(field),
                predicate,
                "Remove one of the two.",
            ))
        }
        None if is_global => Ok(Sizes::listed(settings, "kernel_size")),
        None => {
            let misplaced = s.misplaced("kernel_size");
            let advice = format!(
                "Give kernel_size, kernel_h and kernel_w, or global_pooling: true.{misplaced}"
            );
            Err(s.invalid(settings.head(), "has no kernel_size", &advice))
        }
        // If `kernel_size` is set, Caffe ignores a `kernel_h` or `kernel_w` that is given without the other.
        Some("kernel_size") if settings.has("kernel_h") != settings.has("kernel_w") => {
            Ok(Sizes::listed(settings, "kernel_size"))
        }
        Some(_) => Ok(sizes(
            s,
            settings,
            "kernel_size",
            ["kernel_h", "kernel_w"],
            true,
        )),
    }
}

/// Whether the layer pools an input with more than four axes, in a fork with N-dimensional layers. If so, also reports
/// that the net needs N-dimensional pooling.
fn pools_volumes(s: &mut Setup) -> bool {
    let is_volume = s.input().dims().len() > 4 && s.fork.has(Trait::AnyAxisPooling);
    if is_volume {
        s.report(LayerFault {
            certainty: Certainty::Depends,
            need: Some("Pooling on blobs of more than 4 axes".to_owned()),
            ..LayerFault::refused(
                FaultKind::Setting,
                s.layer.kind.span,
                Stage::SetUp,
                "pools a blob of more than 4 axes",
                "Use a fork with N-D pooling.",
            )
        });
    }
    is_volume
}

fn spatial_axes(s: &mut Setup, kernels: &Sizes) -> Outcome<usize> {
    s.rank_within(0, 2, MANY)?;
    match s.input().rank() {
        Some(rank) => Ok(rank - 2),
        None if kernels.values.len() > 1 => Ok(kernels.values.len()),
        None => Err(Stop),
    }
}

impl<'a> Pooling<'a> {
    fn read(s: &mut Setup<'a, '_>) -> Outcome<Self> {
        let settings = s.settings("pooling_param");
        let method = settings.choice_or_default("pool");
        let is_global = settings.flag_or_default("global_pooling");
        s.plan.facts.variety = Some(if is_global {
            format!("global {method}").into()
        } else {
            method.into()
        });
        s.arity((1, 1), (1, if method == "MAX" { 2 } else { 1 }))?;
        let kernels = kernels(s, settings, is_global)?;
        let strides = sizes(s, settings, "stride", ["stride_h", "stride_w"], true);
        let pads = sizes(s, settings, "pad", ["pad_h", "pad_w"], true);
        s.checkpoint()?;
        let is_nd = settings.count("kernel_size") > 1
            || repeats_kernel_size(s, "PoolingParameter")
            || pools_volumes(s);
        let mut axes = 2;
        if is_nd {
            axes = spatial_axes(s, &kernels)?;
            for (field, sizes) in [
                ("kernel_size", &kernels),
                ("stride", &strides),
                ("pad", &pads),
            ] {
                fits_the_axes(s, settings, field, sizes, axes)?;
            }
        }
        let window = |axis| Window {
            kernel: kernels.on_axis(axis).unwrap_or(1),
            stride: strides.on_axis(axis).unwrap_or(1),
            pad: pads.on_axis(axis).unwrap_or(0),
            dilation: 1,
        };
        let windows: SmallVec<[Window; 2]> = (0..axes).map(window).collect();
        if !is_global {
            s.plan.facts.windows = windows[..].into();
        }
        Ok(Self {
            settings,
            method,
            is_global,
            is_nd,
            windows,
        })
    }

    fn any(&self, test: impl Fn(&Window) -> bool) -> bool {
        self.windows.iter().any(test)
    }

    fn is_padded(&self) -> bool {
        self.any(|window| window.pad != 0)
    }

    /// Whether Caffe drops the last window on this axis if that window starts beyond the input.
    fn clips(&self, window: Window) -> bool {
        if self.is_nd {
            window.pad != 0
        } else {
            self.is_padded()
        }
    }

    fn rounds_up(&self) -> bool {
        // Most forks lack `ceil_mode`. Test for the field first, because looking up its default loads the schemas of all
        // known forks, which is slow.
        let has_switch = self.settings.takes("ceil_mode") || self.settings.has("ceil_mode");
        self.settings.choice_or_default("round_mode") == "CEIL"
            && (!has_switch || self.settings.flag_or_default("ceil_mode"))
    }

    fn check_settings(&self, s: &mut Setup) {
        let mut refuse = |field: &str, predicate: &str, advice: &str| {
            s.invalid(self.settings.place_of(field), predicate, advice);
        };
        if self.any(|window| window.kernel == 0) {
            refuse(
                "kernel_size",
                "has a kernel_size of 0",
                "Set kernel_size to at least 1.",
            );
        } else if self.any(|window| window.stride == 0) {
            refuse("stride", "has a stride of 0", "Set stride to at least 1.");
        } else if self.is_global && self.is_padded() {
            refuse(
                "pad",
                "has both global_pooling and a pad",
                "Remove the pad.",
            );
        } else if self.is_global && self.any(|window| window.stride != 1) {
            refuse(
                "stride",
                "has both global_pooling and a stride",
                "Remove the stride.",
            );
        } else if self.is_padded() && self.method == "STOCHASTIC" {
            refuse(
                "pad",
                "has a pad with pool: STOCHASTIC",
                "Remove the pad. Only MAX and AVE pooling support padding.",
            );
        } else if let Some(window) = self
            .windows
            .iter()
            .find(|window| window.pad >= window.kernel)
        {
            let predicate = format!("pads by {} with a kernel of {}", window.pad, window.kernel);
            refuse(
                "pad",
                &predicate,
                "Make the padding smaller than the kernel.",
            );
        }
    }

    fn top(&self, s: &mut Setup) -> Outcome<Shape> {
        let rounds_up = self.rounds_up();
        let pooled = |window: Window, size: Dim| {
            if self.is_global {
                1.into()
            } else {
                window.pooled(size, rounds_up, self.clips(window))
            }
        };
        let input = s.input();
        let mut top = input.head(2);
        for (axis, &window) in (2..).zip(&self.windows) {
            let size = pooled(window, input.dim(axis));
            if self.clips(window) && window.starts_outside(size, input.dim(axis)) {
                let mismatch = ShapeMismatch::WindowOutside;
                return Err(s.mismatch_at(self.settings.place_of("stride"), Some(axis), mismatch));
            }
            top = top.then(&shape![size]);
        }
        s.plan.always_resizes = s.conditions.in_place
            && self.any(|&window| window.always_resizes(|size| pooled(window, size)));
        Ok(top)
    }

    fn buffers(&self, s: &mut Setup, top: &Shape) {
        let has_mask_top = s.layer.tops.len() > 1;
        let is_stochastic = self.method == "STOCHASTIC";
        let suits_cudnn = if s.fork.has(Trait::CudnnPoolsUnpadded) {
            !self.is_padded()
        } else {
            self.method != "MAX"
        };
        let uses_cudnn = s.uses_cudnn(self.settings, suits_cudnn && !has_mask_top);
        if uses_cudnn && is_stochastic {
            let advice = "Add engine: CAFFE to its pooling_param.";
            s.only_with(
                Engine::Cudnn,
                self.settings.place_of("pool"),
                "uses STOCHASTIC pooling, which cuDNN does not support",
                advice,
            );
        }
        let keeps_indices =
            self.method == "MAX" && !has_mask_top || is_stochastic && s.is_training();
        if keeps_indices && !uses_cudnn {
            s.keep(When::FORWARD, top.count());
        }
        if has_mask_top {
            s.plan.traffic.backward_on_host = true;
            s.touch(When::INPUT, Buffer::TopDiff(0));
            s.touch(When::INPUT, Buffer::BottomDiff(0));
        }
    }
}

fn pyramid(s: &mut Setup) -> Outcome {
    let settings = s.settings("spp_param");
    let levels = s.at_least(settings, "pyramid_height", 1);
    s.rank_within(0, 4, 4)?;
    s.checkpoint()?;
    let input = s.input();
    let method = settings.choice_or_default("pool");
    let mut cells = Dim::from(0);
    let mut all_windows = Vec::new();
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
            let mismatch = ShapeMismatch::PyramidBins { bins };
            return Err(s.mismatch_at(settings.place_of("pyramid_height"), Some(2), mismatch));
        }
        let [height, width] = windows.map(|(window, size)| {
            if level == 0 {
                1.into()
            } else {
                window.pooled(size, true, is_padded)
            }
        });
        cells = cells + height * width;
        all_windows.push(windows.map(|(window, _)| window));
    }
    if input.count_from(2).get().is_some() {
        s.plan.formula = formula(s, method, |method| {
            Formula::Pyramid(method, all_windows.into())
        });
    }
    let is_plain_pooling = levels == 1 && !s.fork.has(Trait::FlattensOneLevel);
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
    let [height, width] = ["pooled_h", "pooled_w"].map(|field| s.at_least(settings, field, 1));
    let top = shape![s.nchw(1)?[0], s.nchw(0)?[1], height, width];
    needs_targets(s, 1..2, shape![top.dim(0), REGION_VALUES]);
    s.plan.flow.overlap = Overlap::Destroys;
    s.keep(When::FORWARD, top.count());
    s.top(top)
}

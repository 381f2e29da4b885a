//! Convolution layers from forks, and the NdPooling layer that goes with NdConvolution.

use crate::base::shape::{Dim, Shape};
use crate::base::wording::counted;
use crate::caffe::layers::convolution::{Convolution, check_bottoms_agree};
use crate::caffe::layers::effect::Effect;
use crate::caffe::layers::formula::Formula;
use crate::caffe::layers::geometry::geometry;
use crate::caffe::layers::mismatch::ShapeMismatch;
use crate::caffe::layers::plan::{Overlap, WeightKind, When};
use crate::caffe::layers::setup::{Outcome, Setup};
use crate::caffe::layers::{Family, LayerType, MANY, Window, shape};
use crate::caffe::model::Block;

const fn convolution(
    name: &'static str,
    settings: &'static [&'static str],
    setup: fn(&mut Setup) -> Outcome,
) -> LayerType {
    LayerType::new(name, Family::Convolution, settings, setup)
}

const STOCK: &[&str] = &["convolution_param"];

pub const TYPES: &[LayerType] = &[
    convolution("DepthwiseConvolution", STOCK, depthwise_by_groups)
        .bottoms(1, MANY)
        .tops(1, MANY)
        .from_fork("yonghenglh6/DepthwiseConvolution"),
    convolution("ConvolutionDepthwise", STOCK, depthwise_by_channels)
        .from_fork("farmingyard/caffe-mobilenet"),
    convolution(
        "DeformableConvolution",
        &["deformable_convolution_param"],
        deformable,
    )
    .bottoms(2, 2)
    .from_fork("unsky/Deformable-ConvNets-caffe"),
    convolution("NdConvolution", STOCK, nd_convolution).from_fork("chuckcho/video-caffe"),
    LayerType::new("NdPooling", Family::Pooling, &["pooling_param"], nd_pooling)
        .from_fork("chuckcho/video-caffe"),
    convolution("DenseBlock", &["denseblock_param"], dense_block).from_fork("senlinuc/caffe_ocr"),
];

/// Sets up DepthwiseConvolution. It is a Convolution with its own GPU code, which needs neither cuDNN nor a column
/// buffer.
fn depthwise_by_groups(s: &mut Setup) -> Outcome {
    s.tops_match_bottoms(0)?;
    let convolution = Convolution::read(s, s.settings("convolution_param"), false)?;
    check_bottoms_agree(s);
    let output = convolution.size(s)?;
    s.plan.effect = Effect::weighs(convolution.outputs);
    s.plan.flow.overlap = Overlap::Destroys;
    (0..s.inputs.len()).try_for_each(|_| s.top(output.top.clone()))
}

/// Sets up ConvolutionDepthwise. It has one filter per input channel, and ignores `num_output` and `group`.
fn depthwise_by_channels(s: &mut Setup) -> Outcome {
    let settings = s.settings("convolution_param");
    let has_bias = s.store_matrix_and_bias(settings);
    s.rank_within(0, 4, 4)?;
    let geometry = geometry(s, settings)?;
    let input = s.input();
    let channels = input.dim(1);
    let windows = [0, 1].map(|axis| *geometry.all().get(axis).unwrap_or(&geometry.all()[0]));
    let [down, across] = windows;
    if geometry.axis == 1 {
        s.plan.formula = Formula::Convolution {
            axis: 1,
            is_transposed: false,
        };
    }
    let top = shape![
        input.dim(0),
        channels,
        down.convolved(input.dim(2)),
        across.convolved(input.dim(3))
    ];
    s.size_weights([
        shape![channels, 1, down.kernel, across.kernel],
        shape![channels],
    ]);
    let products = top.count() * down.kernel * across.kernel;
    let positions = top.with(1, 1).count();
    s.plan.macs = Some(products);
    s.plan.flow.overlap = Overlap::Destroys;
    // The backward pass stores every product in a buffer before it sums them into a gradient.
    s.keep(When::SETUP, positions);
    s.keep(When::WEIGHT, products);
    if has_bias {
        s.keep(When::SETUP, positions);
        s.keep(When::SECOND_WEIGHT, top.count());
    }
    s.top(top)
}

/// Sets up DeformableConvolution. The second bottom holds an offset for each element of the kernel.
fn deformable(s: &mut Setup) -> Outcome {
    let settings = s.settings("deformable_convolution_param");
    let convolution = Convolution::read(s, settings, false)?;
    let output = convolution.size(s)?;
    let taps = s.plan.weights[0].shape.count_from(2);
    let offsets = taps * 2 * settings.int_or_default("deformable_group");
    if offsets.differs(s.inputs[1].dim(1)) {
        let mismatch = ShapeMismatch::DeformableOffsets { offsets };
        return Err(s.mismatch_in(&[(1, Some(1))], mismatch));
    }
    convolution.own_buffers(s, output.columns, output.positions);
    s.plan.formula = Formula::Unknown;
    s.top(output.top)
}

/// Reads one window per spatial axis from `kernel_shape`, `stride_shape` and `pad_shape`. Checks that the bottom has
/// that many spatial axes.
fn shaped_windows(s: &mut Setup, settings: Block) -> Outcome<Vec<Window>> {
    let dims = |field| -> Vec<i64> {
        settings
            .block(field)
            .ints("dim")
            .map(|dim| dim.value)
            .collect()
    };
    let kernels = dims("kernel_shape");
    let strides = dims("stride_shape");
    let pads = dims("pad_shape");
    if kernels.is_empty() {
        return Err(s.invalid(
            settings.head(),
            "has no kernel_shape",
            "Add kernel_shape, with one dim for each axis after the channel axis.",
        ));
    }
    for (field, sizes, least) in [
        ("kernel_shape", &kernels, 1),
        ("stride_shape", &strides, 1),
        ("pad_shape", &pads, 0),
    ] {
        if settings.has(field) && sizes.len() != kernels.len() {
            let predicate = format!(
                "has {} in {field} and {} in kernel_shape",
                counted(sizes.len(), "dim"),
                kernels.len()
            );
            s.invalid(
                settings.place_of(field),
                predicate,
                "Give the same number of dims in both.",
            );
        } else if let Some(size) = sizes
            .iter()
            .find(|size| !(least..=i32::MAX.into()).contains(*size))
        {
            let advice =
                format!("Set each dim to at least {least}. It must also fit in a 32-bit integer.");
            s.invalid(
                settings.place_of(field),
                format!("has {size} in its {field}"),
                &advice,
            );
        }
    }
    s.rank_within(0, kernels.len() + 2, kernels.len() + 2)?;
    s.checkpoint()?;
    let window = |(axis, &kernel)| Window {
        kernel,
        stride: strides.as_slice().get::<usize>(axis).copied().unwrap_or(1),
        pad: pads.as_slice().get::<usize>(axis).copied().unwrap_or(0),
        dilation: 1,
    };
    let windows: Vec<Window> = kernels.iter().enumerate().map(window).collect();
    s.plan.facts.windows = windows.as_slice().into();
    Ok(windows)
}

fn nd_convolution(s: &mut Setup) -> Outcome {
    const HANDLES_PER_GROUP: i64 = 3;
    let settings = s.settings("convolution_param");
    s.store_matrix_and_bias(settings);
    let outputs = s.at_least(settings, "num_output", 1);
    let groups = s.at_least(settings, "group", 1);
    let windows = shaped_windows(s, settings)?;
    let input = s.input();
    let kernel: Shape = windows.iter().map(|window| window.kernel).collect();
    let weights = shape![outputs, input.dim(1) / groups].then(&kernel);
    let mut top = shape![input.dim(0), outputs];
    for (axis, window) in (2..).zip(windows) {
        // The layer drops output axes of size 1, so an unknown size also makes the number of axes unknown.
        match window.convolved(input.dim(axis)).get() {
            Some(1) => {}
            Some(size) => top = top.then(&shape![size]),
            None => top = top.opened(),
        }
    }
    s.plan.macs = Some(weights.count() * top.with(1, 1).count());
    s.size_weights([weights, shape![outputs]]);
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.traffic.cudnn.handles = u32::try_from(groups * HANDLES_PER_GROUP).unwrap_or(u32::MAX);
    s.top(top)
}

fn nd_pooling(s: &mut Setup) -> Outcome {
    let settings = s.settings("pooling_param");
    let windows = shaped_windows(s, settings)?;
    let is_global = settings.flag_or_default("global_pooling");
    let input = s.input();
    let mut top = input.head(2);
    for (axis, mut window) in (2..).zip(windows) {
        let mut size = input.dim(axis);
        if is_global {
            // Global pooling covers the whole axis, so compute the output as if both the kernel and the input had size
            // 1.
            window.kernel = 1;
            size = 1.into();
        }
        top = top.then(&shape![window.pooled(size, true, window.pad > 0)]);
    }
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.keeps_range = true;
    s.plan.traffic.cudnn.handles = 1;
    s.top(top)
}

/// Sets up DenseBlock, a series of BatchNorm, ReLU and 3×3 convolution steps. Each step appends its output to the
/// channels.
fn dense_block(s: &mut Setup) -> Outcome {
    /// If a DenseBlock has more steps than this, its weight shapes are not computed. Real nets have far fewer.
    const MOST_STEPS: i64 = 1024;
    /// A bottleneck's channel count is this multiple of the growth rate.
    const BOTTLENECK: i64 = 4;
    let settings = s.settings("denseblock_param");
    let steps = s.at_least(settings, "numTransition", 1);
    let growth = s.at_least(settings, "growthRate", 1);
    s.rank_within(0, 4, 4)?;
    s.checkpoint()?;
    let input = s.input();
    let top = input.with(1, input.dim(1) + steps * growth);
    if steps > MOST_STEPS {
        s.unknown_weights();
        return s.top(top);
    }
    let widths: Vec<Dim> = (0..steps)
        .map(|step| input.dim(1) + step * growth)
        .collect();
    let mut blobs = Vec::new();
    let has_bottleneck = settings.flag_or_default("use_BC");
    if has_bottleneck {
        let narrow = vec![Dim::from(BOTTLENECK * growth); widths.len()];
        declare_filters(s, &mut blobs, growth, &narrow, 3);
        declare_statistics(s, &mut blobs, &widths);
        declare_filters(s, &mut blobs, BOTTLENECK * growth, &widths, 1);
        declare_statistics(s, &mut blobs, &narrow);
    } else {
        declare_filters(s, &mut blobs, growth, &widths, 3);
        declare_statistics(s, &mut blobs, &widths);
    }
    s.store(WeightKind::Statistic, None);
    blobs.push(shape![1]);
    s.size_weights(blobs);

    let filters = s
        .plan
        .weights
        .iter()
        .filter(|weight| weight.kind == WeightKind::Matrix);
    let products = filters.fold(Dim::from(0), |sum, weight| sum + weight.shape.count());
    let positions = top.with(1, 1).count();
    s.plan.macs = Some(products * positions);
    s.plan.always_resizes = true;
    dense_block_buffers(s, settings, &top);
    if has_bottleneck {
        let kept = if settings.flag_or_default("BC_ultra_space_efficient") {
            1
        } else {
            steps
        };
        s.keep(When::SETUP, positions * BOTTLENECK * growth * (5 + kept));
    }
    s.top(top)
}

fn declare_filters(s: &mut Setup, blobs: &mut Vec<Shape>, outputs: i64, widths: &[Dim], side: i64) {
    for &width in widths {
        s.store(WeightKind::Matrix, None);
        blobs.push(shape![outputs, width, side, side]);
    }
}

/// Declares the BatchNorm blobs in stored order: the scales of all steps, then the biases, the means and the variances.
fn declare_statistics(s: &mut Setup, blobs: &mut Vec<Shape>, widths: &[Dim]) {
    for kind in [
        WeightKind::Other,
        WeightKind::Other,
        WeightKind::Statistic,
        WeightKind::Statistic,
    ] {
        for &width in widths {
            s.store(kind, None);
            blobs.push(shape![1, width, 1, 1]);
        }
    }
}

/// Records DenseBlock's GPU buffers: the values and gradients of every step, and two workspaces. The layer allocates them
/// in `LayerSetUp`, in both TRAIN and TEST.
fn dense_block_buffers(s: &mut Setup, settings: Block, top: &Shape) {
    const VALUES_PER_MIB: i64 = 1 << 18;
    const HANDLES: u32 = 4;
    let stages = if settings.flag_or_default("use_dropout") {
        4
    } else {
        3
    };
    let workspace = settings.int_or_default("workspace_MB").max(0) * VALUES_PER_MIB;
    s.keep(When::SETUP, top.count() * stages * 2 + workspace * 2);
    s.plan.traffic.cudnn.handles = HANDLES;
}

//! Convolution, Deconvolution and Im2col, in any number of dimensions.

use smallvec::SmallVec;

use super::plan::{Buffer, Overlap, When};
use super::run::known_count;
use super::setup::{Outcome, Setup};
use super::window::Window;
use super::{Dim, Engine, Family, LayerType, MANY, Shape, shape};
use crate::fault::FaultKind;
use crate::model::Block;
use crate::schema::Dialect;
use crate::wording::counted;

const SETTINGS: &[&str] = &["convolution_param"];

pub const TYPES: &[LayerType] = &[
    LayerType::new("Convolution", Family::Convolution, SETTINGS, |s| {
        convolve(s, false)
    })
    .bottoms(1, MANY)
    .tops(1, MANY),
    LayerType::new("Deconvolution", Family::Convolution, SETTINGS, |s| {
        convolve(s, true)
    })
    .bottoms(1, MANY)
    .tops(1, MANY),
    LayerType::new("Im2col", Family::Convolution, SETTINGS, im2col),
];

type Sizes = SmallVec<[i64; 3]>;

struct Geometry {
    /// The channel axis.
    axis: usize,
    /// One for each spatial axis. `None` if the number of those is unknown.
    windows: Option<SmallVec<[Window; 3]>>,
    /// The first axis's window, which is known in any case.
    first: Window,
}

/// The values of `field`, or of `stem_h` and `stem_w`, which only two dimensions can have.
pub(super) fn sizes(
    s: &mut Setup,
    settings: Block,
    field: &str,
    [height, width]: [&str; 2],
    needs_both: bool,
) -> (Sizes, bool) {
    let (has_height, has_width) = (settings.has(height), settings.has(width));
    if !has_height && !has_width {
        return (
            settings.ints(field).map(|given| given.value).collect(),
            false,
        );
    }
    let (given, other) = if has_height {
        (height, width)
    } else {
        (width, height)
    };
    if settings.has(field) {
        s.exclusive(settings, field, given);
    } else if needs_both && has_height != has_width {
        s.invalid(
            settings.place_of(given),
            format!("has {given} but no {other}"),
            &format!("Give both, or {field} alone."),
        );
    }
    (
        smallvec::smallvec![settings.int_or(height, 0), settings.int_or(width, 0)],
        true,
    )
}

fn geometry(s: &mut Setup, settings: Block) -> Outcome<Geometry> {
    let is_old = s.dialect.is_old();
    let kernels = sizes(s, settings, "kernel_size", ["kernel_h", "kernel_w"], true);
    let strides = sizes(s, settings, "stride", ["stride_h", "stride_w"], true);
    let pads = sizes(s, settings, "pad", ["pad_h", "pad_w"], is_old);
    let dilations = match settings.int("dilation_h") {
        Some(height) => (
            smallvec::smallvec![height.value, settings.int_or("dilation_w", 0)],
            true,
        ),
        None => (
            settings.ints("dilation").map(|given| given.value).collect(),
            false,
        ),
    };
    s.checkpoint()?;
    for (field, (values, _)) in [("kernel_size", &kernels), ("stride", &strides)] {
        if values.contains(&0) {
            s.invalid(
                settings.place_of(field),
                format!("has a {field} of 0"),
                "It must be at least 1.",
            );
        }
    }
    if is_old {
        s.rank_within(0, 4, 4)?;
    }
    let axis = s.axis(settings, "axis", 1)?;
    let lists = [
        ("kernel_size", &kernels),
        ("stride", &strides),
        ("pad", &pads),
        ("dilation", &dilations),
    ];
    let implied = lists
        .iter()
        .map(|(_, (values, _))| values.len())
        .find(|count| *count > 1)
        .or(is_old.then_some(2));
    let spatial = s.input().rank().map(|rank| rank - axis - 1).or(implied);
    if kernels.0.is_empty() && spatial != Some(0) {
        let advice = format!(
            "Give kernel_size, or kernel_h and kernel_w.{}",
            s.misplaced("kernel_size")
        );
        s.invalid(settings.head(), "has no kernel_size", &advice);
    }
    for (field, (values, is_pair)) in lists {
        if let Some(spatial) =
            spatial.filter(|&spatial| (values.len() > 1 || *is_pair) && values.len() != spatial)
        {
            let predicate = format!(
                "gives {field} for {}, but {} has {spatial} after the channels",
                counted(values.len(), "axis"),
                s.bottom(0)
            );
            return Err(s.unfit(
                settings.place_of(field),
                None,
                predicate,
                "Give one value, or one for each of those axes.",
            ));
        }
    }
    s.checkpoint()?;
    let pick = |(values, _): &(Sizes, bool), index: usize, default| {
        values
            .get(index)
            .or(values.first())
            .copied()
            .unwrap_or(default)
    };
    let window = |index| Window {
        kernel: pick(&kernels, index, 1),
        stride: pick(&strides, index, 1),
        pad: pick(&pads, index, 0),
        dilation: pick(&dilations, index, 1),
    };
    Ok(Geometry {
        axis,
        windows: spatial.map(|count| (0..count).map(window).collect()),
        first: window(0),
    })
}

impl Geometry {
    fn each(&self, size: impl Fn(Window, usize) -> Dim) -> Shape {
        let sized = |(index, window): (usize, &Window)| size(*window, self.axis + 1 + index);
        self.windows
            .as_ref()
            .map_or_else(Shape::unknown, |windows| {
                windows.iter().enumerate().map(sized).collect()
            })
    }

    fn all(&self) -> &[Window] {
        self.windows
            .as_deref()
            .unwrap_or(std::slice::from_ref(&self.first))
    }
}

fn convolve(s: &mut Setup, is_transposed: bool) -> Outcome {
    let settings = s.settings("convolution_param");
    let has_bias = s.store_matrix_and_bias(settings);
    s.tops_match_bottoms(0)?;
    let outputs = s.at_least(settings, "num_output", 0, 1);
    if !settings.exists() {
        return s.checkpoint();
    }
    let groups = s.at_least(settings, "group", 1, 1);
    let had_failed = std::mem::take(&mut s.has_failed);
    let geometry = geometry(s, settings);
    s.has_failed |= had_failed;
    let (geometry, input) = (geometry?, s.input());
    s.checkpoint()?;
    let channels = input.dim(geometry.axis);
    if outputs % groups != 0 {
        let predicate = format!("cannot divide num_output: {outputs} into {groups} groups");
        s.invalid(
            settings.place_of("group"),
            predicate,
            "group must divide both the input's channels and num_output.",
        );
    } else if channels.is(|channels| channels % groups != 0) {
        let predicate = format!(
            "cannot divide the {channels} channels of {} into {groups} groups",
            s.bottom(0)
        );
        s.unfit(
            settings.place_of("group"),
            Some(geometry.axis),
            predicate,
            "group must divide both the input's channels and num_output.",
        );
    }
    if let Some(slot) = s.inputs.iter().position(|other| other.differs(input)) {
        s.mismatch(
            0,
            slot,
            input.first_difference(s.inputs[slot]),
            "All of its bottoms must have one shape.",
        );
    }
    s.checkpoint()?;

    let resized = |window: Window, size| {
        if is_transposed {
            window.deconvolved(size)
        } else {
            window.convolved(size)
        }
    };
    let output = geometry.each(|window, axis| resized(window, input.dim(axis)));
    let kernel = geometry.each(|window, _| window.kernel.into());
    // A Deconvolution is a Convolution run from its output to its input.
    let (wide, narrow, positions) = if is_transposed {
        (outputs.into(), channels, input.tail(geometry.axis + 1))
    } else {
        (channels, outputs.into(), output.clone())
    };
    let weights = shape![narrow, wide / groups].then(&kernel);
    let copies = input.count_of(0..geometry.axis) * s.inputs.len() as i64;
    s.plan.macs = Some(weights.count() * positions.count() * copies);
    s.size_weights([weights, shape![outputs]]);
    s.plan.always_resizes = s.conditions.in_place
        && geometry
            .all()
            .iter()
            .any(|&window| window.always_resizes(|size| resized(window, size)));
    let top = input
        .head(geometry.axis)
        .then(&shape![outputs])
        .then(&output);

    let columns = shape![wide].then(&kernel).then(&positions);
    let is_sized = |shape: &Shape| !shape.dims().iter().any(|dim| dim.is_below(1));
    if known_count(&columns) > i32::MAX.into()
        && is_sized(&columns)
        && known_count(&top) <= i32::MAX.into()
    {
        let predicate = format!(
            "needs a column buffer of {columns} values for one image of {}",
            s.bottom(0)
        );
        let advice = "That is over INT_MAX, and it is sized under cuDNN too. A smaller batch does not help: use a smaller image.";
        return Err(s.fail(FaultKind::HugeBlob, s.layer.kind.span, predicate, advice));
    }
    buffers(
        s,
        settings,
        &geometry,
        is_transposed,
        groups,
        columns.count(),
        has_bias.then(|| output.count()),
    );
    (0..s.inputs.len()).try_for_each(|_| s.top(top.clone()))
}

fn buffers(
    s: &mut Setup,
    settings: Block,
    geometry: &Geometry,
    is_transposed: bool,
    groups: i64,
    columns: Dim,
    bias_ones: Option<Dim>,
) {
    let is_plain_1x1 = geometry
        .all()
        .iter()
        .all(|window| (window.kernel, window.stride, window.pad) == (1, 1, 0));
    let is_dilated =
        s.dialect != Dialect::Tsn && geometry.all().iter().any(|window| window.dilation > 1);
    let has_engines = !is_transposed || s.dialect == Dialect::Bvlc;
    let is_2d = geometry
        .windows
        .as_ref()
        .is_none_or(|windows| windows.len() == 2);
    if has_engines && is_dilated && settings.choice_or("engine", "DEFAULT") == "CUDNN" {
        s.invalid(
            settings.place_of("engine"),
            "asks for engine: CUDNN and has a dilation",
            "No build runs that. Leave engine out.",
        );
        return;
    }
    let may_use_cudnn =
        has_engines && !is_dilated && settings.choice_or("engine", "DEFAULT") != "CAFFE";
    s.plan.flow.overlap = match () {
        () if is_plain_1x1 || may_use_cudnn && s.conditions.engine == Some(Engine::Cudnn) => {
            Overlap::Destroys
        }
        () if may_use_cudnn && s.conditions.engine.is_none() => Overlap::DestroysWithCudnn,
        () => Overlap::Safe,
    };
    if has_engines && s.uses_cudnn(settings, !is_dilated) {
        if !is_2d {
            let advice = "Add engine: CAFFE to its convolution_param.";
            s.only_with(
                Engine::Cudnn,
                s.layer.kind.span,
                "does not have exactly two spatial axes",
                advice,
            );
        }
        let wanted = if is_plain_1x1 {
            0
        } else {
            (columns / groups * 4).get().unwrap_or(0)
        };
        s.plan.traffic.cudnn.handles = u32::try_from(groups * 3).unwrap_or(u32::MAX);
        s.plan.traffic.cudnn.workspace_wanted = u32::try_from(wanted).unwrap_or(u32::MAX);
        return;
    }
    // Going from output to input asks for the column buffer before it looks whether the kernel needs one.
    s.keep(
        if is_plain_1x1 && !is_transposed {
            When::INPUT
        } else {
            When::FORWARD
        },
        columns,
    );
    s.keep(When::FORWARD, bias_ones.unwrap_or(0.into()));
    for slot in 0..s.inputs.len() {
        s.touch(
            if is_transposed {
                When::BACKWARD
            } else {
                When::WEIGHT
            },
            Buffer::BottomDiff(slot),
        );
    }
}

fn im2col(s: &mut Setup) -> Outcome {
    let geometry = geometry(s, s.settings("convolution_param"))?;
    s.rank_within(0, geometry.axis + 2, MANY)?;
    let input = s.input();
    let channels =
        input.dim(geometry.axis) * geometry.each(|window, _| window.kernel.into()).count();
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.always_resizes = geometry.all().iter().any(|window| window.kernel > 1);
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    s.top(
        input
            .head(geometry.axis)
            .then(&shape![channels])
            .then(&geometry.each(|window, axis| window.convolved(input.dim(axis)))),
    )
}

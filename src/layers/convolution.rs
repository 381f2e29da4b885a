//! Convolution, Deconvolution and Im2col, in any number of dimensions.

use smallvec::SmallVec;

use super::plan::{Buffer, Overlap, When};
use super::run::{empty_axis, is_huge};
use super::setup::{Outcome, Setup};
use super::window::Window;
use super::{Dim, Engine, Family, LayerType, MANY, MAX_AXES, Operation, Shape, shape};
use crate::fault::FaultKind;
use crate::forks::Trait;
use crate::model::Block;
use crate::wording::counted;

const SETTINGS: &[&str] = &["convolution_param"];
const BYTES_PER_VALUE: i64 = 4;
/// One each for the forward pass, the weights' gradient and the input's.
const HANDLES_PER_GROUP: i64 = 3;

pub const TYPES: &[LayerType] = &[
    LayerType::new("Convolution", Family::Convolution, SETTINGS, |s| {
        convolve(s, false)
    })
    .bottoms(1, MANY)
    .tops(1, MANY),
    LayerType::new("Deconvolution", Family::Convolution, SETTINGS, |s| {
        convolve(s, true)
    })
    .computes(Operation::Deconvolution)
    .bottoms(1, MANY)
    .tops(1, MANY),
    LayerType::new("Im2col", Family::Convolution, SETTINGS, im2col),
];

/// The values of a setting such as `stride`, or of `stride_h` and `stride_w`.
pub(super) struct Sizes {
    pub values: SmallVec<[i64; 3]>,
    /// Given as height and width, which only two dimensions can have.
    is_pair: bool,
}

impl Sizes {
    fn listed(settings: Block, field: &str) -> Self {
        Self {
            values: settings.ints(field).map(|given| given.value).collect(),
            is_pair: false,
        }
    }

    fn pair(settings: Block, parts: [&str; 2]) -> Self {
        Self {
            values: parts
                .into_iter()
                .map(|part| settings.int_or_default(part))
                .collect(),
            is_pair: true,
        }
    }

    /// One value stands for every axis.
    pub fn on_axis(&self, index: usize) -> Option<i64> {
        self.values.get(index).or(self.values.first()).copied()
    }
}

struct Geometry {
    /// The channel axis.
    axis: usize,
    /// One for each spatial axis. `None` if the number of those is unknown.
    windows: Option<SmallVec<[Window; 3]>>,
    /// The first axis's window, which is known in any case.
    first: Window,
}

/// Reads `field`, or its two parts for height and width.
pub(super) fn sizes(
    s: &mut Setup,
    settings: Block,
    field: &str,
    parts: [&str; 2],
    needs_both: bool,
) -> Sizes {
    let (given, other) = match parts {
        [height, width] if settings.has(height) => (height, width),
        [height, width] if settings.has(width) => (width, height),
        _ => return Sizes::listed(settings, field),
    };
    if settings.has(field) {
        s.exclusive(settings, field, given);
    } else if needs_both && !settings.has(other) {
        let advice = format!("Give both, or {field} alone.");
        s.invalid(
            settings.place_of(given),
            format!("has {given} but no {other}"),
            &advice,
        );
    }
    Sizes::pair(settings, parts)
}

fn geometry(s: &mut Setup, settings: Block) -> Outcome<Geometry> {
    let is_2d = s.fork.has(Trait::FourAxisConvolution);
    let kernels = sizes(s, settings, "kernel_size", ["kernel_h", "kernel_w"], true);
    let strides = sizes(s, settings, "stride", ["stride_h", "stride_w"], true);
    let pads = sizes(s, settings, "pad", ["pad_h", "pad_w"], is_2d);
    let dilations = if settings.has("dilation_h") {
        Sizes::pair(settings, ["dilation_h", "dilation_w"])
    } else {
        Sizes::listed(settings, "dilation")
    };
    s.checkpoint()?;
    let lists = [
        ("kernel_size", &kernels),
        ("stride", &strides),
        ("pad", &pads),
        ("dilation", &dilations),
    ];
    for (field, sizes) in &lists[..2] {
        if sizes.values.contains(&0) {
            s.invalid(
                settings.place_of(field),
                format!("has a {field} of 0"),
                "It must be at least 1.",
            );
        }
    }
    if is_2d {
        s.rank_within(0, 4, 4)?;
    }

    let axis = s.axis(settings, "axis")?;
    let implied = lists
        .iter()
        .map(|(_, sizes)| sizes.values.len())
        .find(|count| *count > 1);
    let spatial = s
        .input()
        .rank()
        .map(|rank| rank - axis - 1)
        .or(implied)
        .or(is_2d.then_some(2));
    if kernels.values.is_empty() && spatial != Some(0) {
        let advice = format!(
            "Give kernel_size, or kernel_h and kernel_w.{}",
            s.misplaced("kernel_size")
        );
        s.invalid(settings.head(), "has no kernel_size", &advice);
    }
    if let Some(spatial) = spatial {
        for (field, sizes) in lists {
            fits_the_axes(s, settings, field, sizes, spatial)?;
        }
    }
    s.checkpoint()?;

    // These are lists in the schema, which cannot have a default.
    let window = |index| Window {
        kernel: kernels.on_axis(index).unwrap_or(1),
        stride: strides.on_axis(index).unwrap_or(1),
        pad: pads.on_axis(index).unwrap_or(0),
        dilation: dilations.on_axis(index).unwrap_or(1),
    };
    let geometry = Geometry {
        axis,
        windows: spatial.map(|count| (0..count).map(window).collect()),
        first: window(0),
    };
    s.plan.facts.windows = geometry.all().into();
    Ok(geometry)
}

fn fits_the_axes(
    s: &mut Setup,
    settings: Block,
    field: &str,
    sizes: &Sizes,
    spatial: usize,
) -> Outcome {
    let given = sizes.values.len();
    if given == spatial || given <= 1 && !sizes.is_pair {
        return Ok(());
    }
    let predicate = format!(
        "gives {field} for {}, but {} has {spatial} after the channels",
        counted(given, "axis"),
        s.bottom(0)
    );
    Err(s.unfit(
        settings.place_of(field),
        None,
        predicate,
        "Give one value, or one for each of those axes.",
    ))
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

/// A Convolution or Deconvolution whose settings have passed their checks.
struct Convolution<'a> {
    settings: Block<'a>,
    geometry: Geometry,
    outputs: i64,
    groups: i64,
    has_bias: bool,
    /// A Deconvolution is a Convolution run from its output to its input.
    is_transposed: bool,
}

fn convolve(s: &mut Setup, is_transposed: bool) -> Outcome {
    let convolution = Convolution::read(s, s.settings("convolution_param"), is_transposed)?;
    convolution.check_input(s)?;
    convolution.set_up(s)
}

impl<'a> Convolution<'a> {
    fn read(s: &mut Setup<'a, '_>, settings: Block<'a>, is_transposed: bool) -> Outcome<Self> {
        let has_bias = s.store_matrix_and_bias(settings);
        s.tops_match_bottoms(0)?;
        let outputs = s.at_least(settings, "num_output", 1);
        if !settings.exists() {
            s.checkpoint()?;
        }
        let groups = s.at_least(settings, "group", 1);
        s.plan.facts.groups = Some(groups);
        // The geometry's faults are independent of those above.
        let had_failed = std::mem::take(&mut s.has_failed);
        let geometry = geometry(s, settings);
        s.has_failed |= had_failed;
        s.checkpoint()?;
        Ok(Self {
            settings,
            geometry: geometry?,
            outputs,
            groups,
            has_bias,
            is_transposed,
        })
    }

    fn check_input(&self, s: &mut Setup) -> Outcome {
        let Self {
            outputs, groups, ..
        } = *self;
        let input = s.input();
        let channels = input.dim(self.geometry.axis);
        let advice = "group must divide both the input's channels and num_output.";
        if outputs % groups != 0 {
            let predicate = format!("cannot divide num_output: {outputs} into {groups} groups");
            s.invalid(self.settings.place_of("group"), predicate, advice);
        } else if channels.is(|channels| channels % groups != 0) {
            let predicate = format!(
                "cannot divide the {channels} channels of {} into {groups} groups",
                s.bottom(0)
            );
            s.unfit(
                self.settings.place_of("group"),
                Some(self.geometry.axis),
                predicate,
                advice,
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
        s.checkpoint()
    }

    fn resized(&self, window: Window, size: Dim) -> Dim {
        if self.is_transposed {
            window.deconvolved(size)
        } else {
            window.convolved(size)
        }
    }

    fn set_up(&self, s: &mut Setup) -> Outcome {
        let input = s.input();
        let axis = self.geometry.axis;
        let output = self
            .geometry
            .each(|window, axis| self.resized(window, input.dim(axis)));
        let kernel = self.geometry.each(|window, _| window.kernel.into());
        let (wide, narrow, positions) = if self.is_transposed {
            (self.outputs.into(), input.dim(axis), input.tail(axis + 1))
        } else {
            (input.dim(axis), self.outputs.into(), output.clone())
        };

        let weights = shape![narrow, wide / self.groups].then(&kernel);
        let images = input.count_of(0..axis) * s.inputs.len() as i64;
        s.plan.macs = Some(weights.count() * positions.count() * images);
        s.size_weights([weights, shape![self.outputs]]);
        let always_resizes =
            |&window: &Window| window.always_resizes(|size| self.resized(window, size));
        s.plan.always_resizes =
            s.conditions.in_place && self.geometry.all().iter().any(always_resizes);

        let top = input.head(axis).then(&shape![self.outputs]).then(&output);
        let columns = shape![wide].then(&kernel).then(&positions);
        check_columns(s, &columns, &top)?;
        self.choose_engine(s, columns.count(), output.count());
        (0..s.inputs.len()).try_for_each(|_| s.top(top.clone()))
    }

    fn is_plain_1x1(&self) -> bool {
        self.geometry
            .all()
            .iter()
            .all(|window| (window.kernel, window.stride, window.pad) == (1, 1, 0))
    }

    fn choose_engine(&self, s: &mut Setup, columns: Dim, positions: Dim) {
        let engine = self.settings.choice_or_default("engine");
        let has_engines = !self.is_transposed || s.fork.has(Trait::CudnnDeconvolution);
        let is_dilated = self.geometry.all().iter().any(|window| window.dilation > 1);
        let suits_cudnn = !is_dilated || s.fork.has(Trait::CudnnDilation);
        if has_engines && !suits_cudnn && engine == "CUDNN" {
            let advice = "No build runs that. Leave engine out.";
            s.invalid(
                self.settings.place_of("engine"),
                "asks for engine: CUDNN and has a dilation",
                advice,
            );
            return;
        }
        let may_use_cudnn = has_engines && suits_cudnn && engine != "CAFFE";
        s.plan.flow.overlap = match s.conditions.engine {
            _ if self.is_plain_1x1() => Overlap::Destroys,
            Some(Engine::Cudnn) if may_use_cudnn => Overlap::Destroys,
            None if may_use_cudnn => Overlap::DestroysWithCudnn,
            _ => Overlap::Safe,
        };
        if has_engines && s.uses_cudnn(self.settings, suits_cudnn) {
            self.cudnn_buffers(s, columns);
        } else {
            self.own_buffers(s, columns, positions);
        }
    }

    fn cudnn_buffers(&self, s: &mut Setup, columns: Dim) {
        if self
            .geometry
            .windows
            .as_ref()
            .is_some_and(|windows| windows.len() != 2)
        {
            let advice = "Add engine: CAFFE to its convolution_param.";
            s.only_with(
                Engine::Cudnn,
                s.layer.kind.span,
                "does not have exactly two spatial axes",
                advice,
            );
        }
        let column_bytes = (columns / self.groups * BYTES_PER_VALUE).get().unwrap_or(0);
        let wanted = if self.is_plain_1x1() { 0 } else { column_bytes };
        s.plan.traffic.cudnn.handles =
            u32::try_from(self.groups * HANDLES_PER_GROUP).unwrap_or(u32::MAX);
        s.plan.traffic.cudnn.workspace_wanted = u32::try_from(wanted).unwrap_or(u32::MAX);
    }

    fn own_buffers(&self, s: &mut Setup, columns: Dim, positions: Dim) {
        // Going from output to input asks for the column buffer before it looks whether the kernel needs one.
        let is_needed_late = self.is_plain_1x1() && !self.is_transposed;
        s.keep(
            if is_needed_late {
                When::INPUT
            } else {
                When::FORWARD
            },
            columns,
        );
        if self.has_bias {
            s.keep(When::FORWARD, positions);
        }
        for slot in 0..s.inputs.len() {
            s.touch(
                if self.is_transposed {
                    When::BACKWARD
                } else {
                    When::WEIGHT
                },
                Buffer::BottomDiff(slot),
            );
        }
    }
}

fn check_columns(s: &mut Setup, columns: &Shape, top: &Shape) -> Outcome {
    let has_too_many_axes = columns.dims().len() > MAX_AXES;
    if !is_huge(columns) || has_too_many_axes || empty_axis(columns).is_some() || is_huge(top) {
        return Ok(());
    }
    let predicate = format!(
        "needs a column buffer of {columns} values for one image of {}",
        s.bottom(0)
    );
    let advice = "That is over INT_MAX, and it is sized under cuDNN too. A smaller batch does not help: use a smaller image.";
    Err(s.fail(FaultKind::HugeBlob, s.layer.kind.span, predicate, advice))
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

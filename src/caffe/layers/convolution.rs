//! Convolution, Deconvolution and Im2col, in any number of dimensions.

use super::effect::Effect;
use super::fault::{LayerFault, Problem};
use super::formula::Formula;
use super::geometry::{Geometry, geometry};
use super::plan::{Buffer, Cudnn, Overlap, When};
use super::run::{empty_axis, is_huge};
use super::setup::{Outcome, Setup};
use super::window::Window;
use super::{Dim, Engine, Family, LayerType, MANY, MAX_AXES, Operation, Shape, shape};
use crate::base::fault::FaultKind;
use crate::caffe::forks::{Stability, Trait};
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::model::Block;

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
    .computes(Operation::Deconvolution)
    .bottoms(1, MANY)
    .tops(1, MANY),
    LayerType::new("Im2col", Family::Convolution, SETTINGS, im2col),
];

/// A Convolution or Deconvolution whose settings have passed their checks.
pub(super) struct Convolution<'a> {
    settings: Block<'a>,
    geometry: Geometry,
    pub outputs: i64,
    groups: i64,
    has_bias: bool,
    /// True for a Deconvolution, which is a Convolution with its input and output swapped.
    is_transposed: bool,
}

/// The sizes that a convolution produces for one bottom.
pub(super) struct Output {
    pub top: Shape,
    /// The number of values in the column (im2col) buffer for one image.
    pub columns: Dim,
    /// The number of output positions in one image.
    pub positions: Dim,
}

fn convolve(s: &mut Setup, is_transposed: bool) -> Outcome {
    s.tops_match_bottoms(0)?;
    let convolution = Convolution::read(s, s.settings("convolution_param"), is_transposed)?;
    check_bottoms_agree(s);
    let output = convolution.size(s)?;
    s.plan.effect = Effect::weighs(convolution.outputs);
    convolution.choose_engine(s, &output);
    (0..s.inputs.len()).try_for_each(|_| s.top(output.top.clone()))
}

pub(super) fn check_bottoms_agree(s: &mut Setup) {
    let input = s.input();
    if let Some(slot) = s.inputs.iter().position(|other| other.differs(input)) {
        s.bottoms_differ(
            0,
            slot,
            input.first_difference(s.inputs[slot]),
            Agreement::Shape,
        );
    }
}

impl<'a> Convolution<'a> {
    pub fn read(s: &mut Setup<'a, '_>, settings: Block<'a>, is_transposed: bool) -> Outcome<Self> {
        let has_bias = s.store_matrix_and_bias(settings);
        let outputs = s.at_least(settings, "num_output", 1);
        if !settings.exists() {
            s.checkpoint()?;
        }
        let groups = s.at_least(settings, "group", 1);
        s.plan.facts.groups = Some(groups);
        // Clear the failure flag for now, so that the geometry is checked even if a check above has failed.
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

    fn check_groups(&self, s: &mut Setup) -> Outcome {
        let Self {
            outputs, groups, ..
        } = *self;
        let input = s.input();
        let channels = input.dim(self.geometry.axis);
        let advice =
            "Set group to a number that divides both the input's channel count and num_output.";
        if outputs % groups != 0 {
            let predicate = format!("cannot divide num_output: {outputs} into {groups} groups");
            s.invalid(self.settings.place_of("group"), predicate, advice);
        } else if channels.is(|channels| channels % groups != 0) {
            let mismatch = ShapeMismatch::Groups { channels, groups };
            s.mismatch_at(
                self.settings.place_of("group"),
                Some(self.geometry.axis),
                mismatch,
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

    /// Computes the shapes of the weights and the output.
    pub fn size(&self, s: &mut Setup) -> Outcome<Output> {
        self.check_groups(s)?;
        let input = s.input();
        let axis = self.geometry.axis;
        s.plan.formula = Formula::Convolution {
            axis,
            is_transposed: self.is_transposed,
        };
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
        let images = input.count_of(0..axis) * s.layer.tops.len() as i64;
        s.plan.macs = Some(weights.count() * positions.count() * images);
        s.size_weights([weights, shape![self.outputs]]);
        let always_resizes =
            |&window: &Window| window.always_resizes(|size| self.resized(window, size));
        s.plan.always_resizes =
            s.conditions.in_place && self.geometry.all().iter().any(always_resizes);

        let top = input.head(axis).then(&shape![self.outputs]).then(&output);
        let columns = shape![wide].then(&kernel).then(&positions);
        check_columns(s, &columns, &top)?;
        Ok(Output {
            top,
            columns: columns.count(),
            positions: output.count(),
        })
    }

    fn is_plain_1x1(&self) -> bool {
        self.geometry
            .all()
            .iter()
            .all(|window| (window.kernel, window.stride, window.pad) == (1, 1, 0))
    }

    fn choose_engine(&self, s: &mut Setup, output: &Output) {
        let engine = self.settings.choice_or_default("engine");
        let has_engines = !self.is_transposed || s.fork.has(Trait::CudnnDeconvolution);
        // Caffe chooses the engine from the `dilation` setting, even if the input has no spatial axes.
        let is_dilated = self.geometry.all().iter().any(|window| window.dilation > 1)
            || self.settings.ints("dilation").any(|given| given.value > 1);
        let suits_cudnn = !is_dilated || s.fork.has(Trait::CudnnDilation);
        if has_engines && !suits_cudnn && engine == "CUDNN" {
            let advice = "Remove the engine field. Caffe's cuDNN engine does not support dilation.";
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
            self.check_cudnn_limits(s, output);
            s.plan.traffic.cudnn = self.cudnn_use(s, output);
        } else {
            self.own_buffers(s, output.columns, output.positions);
        }
    }

    fn check_cudnn_limits(&self, s: &mut Setup, output: &Output) {
        if self
            .geometry
            .windows
            .as_ref()
            .is_some_and(|windows| windows.len() != 2)
            && !s.fork.has(Trait::CudnnAnyAxisConvolution)
            // If the chosen Caffe version has only 2-D convolution, this net must be for an unknown fork. Its cuDNN code
            // might accept the layer, so report nothing.
            && !s.fork.has(Trait::FourAxisConvolution)
        {
            let advice = "Add engine: CAFFE to its convolution_param.";
            s.only_with(
                Engine::Cudnn,
                s.layer.kind.span,
                "is not a 2-D convolution, and Caffe's cuDNN engine supports only 2-D",
                advice,
            );
        }
        // cuDNN rejects a kernel that is larger than the padded input, but Caffe's own engine can round the output size
        // up to 1. An empty output is reported separately.
        let input = s.input();
        let mut windows = (self.geometry.axis + 1..).zip(self.geometry.all());
        let overhang = windows.find(|&(axis, window)| window.exceeds(input.dim(axis)));
        if let Some((axis, window)) = overhang
            && !self.is_transposed
            && empty_axis(&output.top).is_none()
        {
            let predicate = format!(
                "has a kernel of size {}, but its padded input has a size of only {}",
                window.extent(),
                input.dim(axis) + 2 * window.pad
            );
            let advice = "To avoid this error (CUDNN_STATUS_BAD_PARAM), use a smaller kernel or \
                 more padding, or add engine: CAFFE to its convolution_param.";
            s.only_with(
                Engine::Cudnn,
                self.settings.place_of("kernel_size"),
                &predicate,
                advice,
            );
        }
    }

    fn cudnn_use(&self, s: &Setup, output: &Output) -> Cudnn {
        let count = |values: i64| u32::try_from(values).unwrap_or(u32::MAX);
        let filters = s.plan.weights.first().map(|filters| filters.shape.count());
        let sizes = [
            s.input().count(),
            output.top.count(),
            filters.unwrap_or(Dim::UNKNOWN),
        ];
        let [input, top, filters] = match sizes.map(|values| (values / self.groups).get()) {
            [Some(input), Some(top), Some(filters)] => [input, top, filters].map(count),
            _ => [0; 3],
        };
        let columns = output.columns.get().filter(|_| !self.is_plain_1x1());
        Cudnn {
            handles: count(self.groups).saturating_mul(Cudnn::HANDLES_PER_GROUP),
            input,
            output: top,
            filters,
            columns: columns.map_or(0, count),
            suits_winograd: self
                .geometry
                .all()
                .iter()
                .all(|window| (window.kernel, window.stride) == (3, 1)),
        }
    }

    pub fn own_buffers(&self, s: &mut Setup, columns: Dim, positions: Dim) {
        // A 1×1 kernel needs no im2col buffer. But Caffe's code for the input gradient allocates the buffer before it
        // checks the kernel size.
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
    // Forks for 3-D data run convolutions in cuDNN, and do not check the size of the im2col buffer.
    if top.dims().len() > 4
        && s.fork.has(Trait::CudnnAnyAxisConvolution)
        && !s.layer.is_sure_of(Stability::Varying)
    {
        return Ok(());
    }
    let problem = Problem::HugeColumns {
        columns: columns.clone(),
    };
    Err(s.fail_with(LayerFault::new(
        FaultKind::HugeBlob,
        s.layer.kind.span,
        problem,
    )))
}

fn im2col(s: &mut Setup) -> Outcome {
    let geometry = geometry(s, s.settings("convolution_param"))?;
    s.rank_within(0, geometry.axis + 2, MANY)?;
    s.plan.formula = Formula::Im2col {
        axis: geometry.axis,
    };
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

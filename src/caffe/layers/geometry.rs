//! Reads the kernel, stride, padding and dilation of each spatial axis.

use smallvec::SmallVec;

use super::setup::{Outcome, Setup, Stop};
use super::window::Window;
use super::{Dim, Shape};

use crate::caffe::forks::Trait;
use crate::caffe::layers::mismatch::ShapeMismatch;
use crate::caffe::model::Block;

/// The values of a setting such as `stride`, or of the pair `stride_h` and `stride_w`.
pub(super) struct Sizes {
    pub values: SmallVec<[i64; 3]>,
    /// True if the values were given as height and width. That form is valid only with two spatial axes.
    is_pair: bool,
}

impl Sizes {
    pub fn listed(settings: Block, field: &str) -> Self {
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

    /// Returns the value for one spatial axis. A single value applies to all axes.
    pub fn on_axis(&self, index: usize) -> Option<i64> {
        self.values.get(index).or(self.values.first()).copied()
    }
}

pub(super) struct Geometry {
    /// The channel axis.
    pub axis: usize,
    /// One window per spatial axis, or `None` if the number of spatial axes is unknown.
    pub windows: Option<SmallVec<[Window; 3]>>,
    /// The window of the first spatial axis. It is known even if `windows` is `None`.
    first: Window,
}

/// Reads a setting such as `stride`, or else its height and width variants, which `parts` names.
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
        let advice = format!("Give both {given} and {other}, or only {field}.");
        s.invalid(
            settings.place_of(given),
            format!("has {given} but no {other}"),
            &advice,
        );
    }
    Sizes::pair(settings, parts)
}

/// Whether `kernel_size` is a repeated field of this message in the fork's schema.
pub(super) fn repeats_kernel_size(s: &Setup, message: &str) -> bool {
    let field = s.fork.schema.field(message, "kernel_size");
    field.is_some_and(|field| field.is_repeated)
}

/// Reads the dilation. The first version of DeepLab calls this setting `hole`.
fn dilations(settings: Block) -> Sizes {
    if settings.has("dilation_h") {
        Sizes::pair(settings, ["dilation_h", "dilation_w"])
    } else if settings.has("hole_h") {
        Sizes::pair(settings, ["hole_h", "hole_w"])
    } else if settings.has("hole") {
        Sizes::listed(settings, "hole")
    } else {
        Sizes::listed(settings, "dilation")
    }
}

pub(super) fn geometry(s: &mut Setup, settings: Block) -> Outcome<Geometry> {
    // More than two kernel sizes suggest that the net is for a fork with N-dimensional layers.
    let shows_more_axes =
        settings.count("kernel_size") > 2 && !s.surely_has(Trait::FourAxisConvolution);
    let is_2d = s.fork.has(Trait::FourAxisConvolution)
        && !repeats_kernel_size(s, "ConvolutionParameter")
        && !shows_more_axes;
    let kernels = sizes(s, settings, "kernel_size", ["kernel_h", "kernel_w"], true);
    let strides = sizes(s, settings, "stride", ["stride_h", "stride_w"], true);
    let pads = sizes(s, settings, "pad", ["pad_h", "pad_w"], is_2d);
    let dilations = dilations(settings);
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
                &format!("Set {field} to at least 1."),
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
        s.omits(settings, "kernel_size", &advice);
    }
    if let Some(spatial) = spatial {
        for (field, sizes) in lists {
            fits_the_axes(s, settings, field, sizes, spatial)?;
        }
    }
    s.checkpoint()?;

    // The defaults are written here, because these are repeated fields, which cannot have a default in the schema.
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

pub(super) fn fits_the_axes(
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
    let mismatch = ShapeMismatch::SpatialValues {
        field: field.to_owned(),
        given,
        spatial,
    };
    s.mismatch_at(settings.place_of(field), None, mismatch);
    s.mark_last_fault_varying();
    Err(Stop)
}

impl Geometry {
    pub fn each(&self, size: impl Fn(Window, usize) -> Dim) -> Shape {
        let sized = |(index, window): (usize, &Window)| size(*window, self.axis + 1 + index);
        self.windows
            .as_ref()
            .map_or_else(Shape::unknown, |windows| {
                windows.iter().enumerate().map(sized).collect()
            })
    }

    pub fn all(&self) -> &[Window] {
        self.windows
            .as_deref()
            .unwrap_or(std::slice::from_ref(&self.first))
    }
}

//! Decides whether a field that caffelint does not know could change a layer's shapes.

use super::{Family, LayerType};
use crate::caffe::model::{Format, Layer, UnknownField, is_block_of};

/// Fields of known forks that never affect a shape. The fields nested inside them do not affect shapes either.
const HARMLESS: [&str; 45] = [
    "backward_math",
    "bias_filler",
    "blob_filler",
    "cache",
    "contrast_brightness_adjustment",
    "conv_algos_override",
    "cudnn_convolution_algo_seeker",
    "cudnn_math_override",
    "debug",
    "disable_mean",
    "disk_reader_threads",
    "display",
    "engine",
    "face_mirror",
    "filler",
    "forward_math",
    "interpolation_algo_down",
    "interpolation_algo_up",
    "label_smooth_factor",
    "label_smoothing",
    "max_brightness_shift",
    "max_contrast",
    "max_smooth",
    "mean_file",
    "mean_value",
    "min_contrast",
    "mirror",
    "noise_param",
    "normalization",
    "parser_threads",
    "precache",
    "prefetch",
    "quantization_param",
    "rand_permute_seed",
    "random_seed",
    "scale_filler",
    "shift_filler",
    "shuffle",
    "smooth_filtering",
    "threads",
    "use_gpu_transform",
    "use_sampling_rate_jitter",
    "use_temporal_jitter",
    "verbose",
    "weight_filler",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Uncertainty {
    None,
    /// The unknown field could change the layer's weights and checks, but not its top shapes.
    Weights,
    Shapes,
}

pub(super) fn uncertainty(layer: &Layer, known: &LayerType) -> Uncertainty {
    if layer.format == Format::NetInput || known.reads_unknown_settings {
        return Uncertainty::None;
    }
    let unknown_fields = layer.block.unknown_fields();
    unknown_fields
        .iter()
        .map(|unknown_field| uncertainty_from(unknown_field, known))
        .max()
        .unwrap_or(Uncertainty::None)
}

fn uncertainty_from(unknown_field: &UnknownField, known: &LayerType) -> Uncertainty {
    let is_harmless = |name: &str| HARMLESS.contains(&name);
    let is_read = match unknown_field.within {
        Some(block) => known.settings.contains(&block),
        // An unknown settings block may mean that this is a different layer with the same type name.
        None => {
            let is_its_own = is_block_of(unknown_field.name, known.name());
            let may_differ = known.varies || known.fork.is_some() || known.family == Family::Data;
            unknown_field.is_block && (may_differ || is_its_own)
        }
    };
    if !is_read || is_harmless(unknown_field.name) || unknown_field.parent.is_some_and(is_harmless)
    {
        return Uncertainty::None;
    }
    match known.family {
        Family::Activation | Family::Normalization if known.fork.is_none() => Uncertainty::Weights,
        Family::Loss if known.fork.is_none() && !known.varies => Uncertainty::Weights,
        _ => Uncertainty::Shapes,
    }
}

//! Whether a field that caffelint does not know could change a layer's shapes.

use super::{Family, LayerType};
use crate::caffe::model::{Format, Layer, UnknownField};

/// Parts of names that are about how a layer runs, learns or colours an image, and never about a size.
const HARMLESS: [&str; 36] = [
    "algo",
    "bits",
    "brightness",
    "cache",
    "contrast",
    "cudnn",
    "debug",
    "decay",
    "display",
    "engine",
    "filler",
    "flip",
    "gamma",
    "gpu",
    "hue",
    "jitter",
    "lr_mult",
    "math",
    "mean",
    "mirror",
    "noise",
    "normalization",
    "precision",
    "prefetch",
    "prun",
    "quant",
    "regulariz",
    "saturation",
    "seed",
    "shuffle",
    "smooth",
    "sparse",
    "thread",
    "threshold",
    "verbose",
    "workspace",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Uncertainty {
    None,
    /// The layer may have other weights and checks, but its tops are as usual.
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
    let is_harmless = |name: &str| {
        HARMLESS
            .iter()
            .any(|part| name.to_ascii_lowercase().contains(part))
    };
    let is_read = match unknown_field.within {
        Some(block) => known.settings.contains(&block),
        // A block of settings that we do not know may be that of another layer of this name.
        None => {
            unknown_field.is_block
                && (known.varies || known.fork.is_some() || known.family == Family::Data)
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

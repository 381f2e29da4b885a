//! All that is known of each layer type: arity, settings, shapes, weights, buffers and in-place behaviour.

mod activation;
mod arithmetic;
mod convolution;
mod data;
mod dense;
mod detection;
mod filler;
mod input;
mod loss;
mod normalization;
pub mod plan;
mod pooling;
mod rearrange;
mod recurrent;
mod resample;
mod run;
mod setup;
mod shape;
mod window;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use data::listed_image_size;
pub use filler::TYPES as FILLERS;
pub use run::{set_up, split_plan};
pub use setup::{Conditions, LayerFault};
pub(crate) use shape::shape;
pub use shape::{Dim, Shape};

use crate::keyword::Keyword;
use setup::{Outcome, Setup};

pub const MAX_AXES: usize = 32;
/// No upper limit on a count of blobs.
const MANY: usize = usize::MAX;

/// How Caffe was built.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Cudnn,
    Caffe,
}

impl Keyword for Engine {
    const ALL: &'static [Self] = &[Self::Cudnn, Self::Caffe];

    fn word(self) -> &'static str {
        match self {
            Self::Cudnn => "cudnn",
            Self::Caffe => "caffe",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Family {
    Data,
    Convolution,
    Dense,
    Pooling,
    Activation,
    Normalization,
    /// Moves or combines values.
    Plumbing,
    Detection,
    /// Losses and metrics.
    Loss,
    #[default]
    Other,
}

pub struct LayerType {
    pub name: &'static str,
    pub family: Family,
    /// The blocks of settings that it reads.
    pub settings: &'static [&'static str],
    /// Least and most, over all dialects. A set-up narrows them where its dialect or settings do.
    bottoms: (usize, usize),
    tops: (usize, usize),
    /// Forks have given this name to layers that differ, so its checks are sure only in a named dialect.
    varies: bool,
    setup: fn(&mut Setup) -> Outcome,
}

impl LayerType {
    /// With one bottom and one top.
    const fn new(
        name: &'static str,
        family: Family,
        settings: &'static [&'static str],
        setup: fn(&mut Setup) -> Outcome,
    ) -> Self {
        Self {
            name,
            family,
            settings,
            bottoms: (1, 1),
            tops: (1, 1),
            varies: false,
            setup,
        }
    }

    const fn bottoms(self, least: usize, most: usize) -> Self {
        Self {
            bottoms: (least, most),
            ..self
        }
    }

    const fn tops(self, least: usize, most: usize) -> Self {
        Self {
            tops: (least, most),
            ..self
        }
    }

    const fn varies(self) -> Self {
        Self {
            varies: true,
            ..self
        }
    }

    pub fn find(name: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<FxHashMap<&str, &LayerType>> = LazyLock::new(|| {
            let families = [
                activation::TYPES,
                arithmetic::TYPES,
                convolution::TYPES,
                data::TYPES,
                dense::TYPES,
                detection::TYPES,
                input::TYPES,
                loss::TYPES,
                normalization::TYPES,
                pooling::TYPES,
                rearrange::TYPES,
                recurrent::TYPES,
                resample::TYPES,
            ];
            families
                .into_iter()
                .flatten()
                .map(|known| (known.name, known))
                .collect()
        });
        BY_NAME.get(name).copied()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_type_of_the_grammar_has_a_set_up() {
        let types = crate::schema::names::LAYER_TYPES
            .iter()
            .map(|known| known.name);
        assert_eq!(
            types
                .filter(|name| super::LayerType::find(name).is_none())
                .collect::<Vec<_>>(),
            [""; 0]
        );
    }
}

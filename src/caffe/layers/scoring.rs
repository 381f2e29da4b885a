//! Decides which layers are losses and which are metrics.

use super::{Family, LayerType, Operation};
use crate::caffe::model::Layer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scoring {
    Loss,
    /// The layer measures the net, but does not contribute to training.
    Metric,
}

impl Scoring {
    /// Returns whether the layer is a loss or a metric, or `None` if it is neither. A loss with `loss_weight: 0` still
    /// counts as a loss.
    pub fn of(layer: &Layer) -> Option<Self> {
        if layer.has_loss_type() || layer.has_loss_weight() || is_named(layer, "loss") {
            return Some(Self::Loss);
        }
        let is_metric = LayerType::of(layer).is_some_and(|known| known.family == Family::Loss)
            || is_named(layer, "accuracy")
            || is_named(layer, "evaluate");
        is_metric.then_some(Self::Metric)
    }
}

impl Layer<'_> {
    pub fn is_loss(&self) -> bool {
        Scoring::of(self) == Some(Scoring::Loss)
    }

    /// Whether Caffe adds one of the layer's tops to the net's loss.
    pub fn is_active_loss(&self) -> bool {
        self.has_loss_weight() || self.loss_weights.is_empty() && self.has_loss_type()
    }

    /// Whether Caffe gives the layer's first top a `loss_weight` of 1 by default. Most such type names end in "Loss".
    pub fn has_loss_type(&self) -> bool {
        let end = self.kind.value.as_bytes().last_chunk::<4>();
        end.is_some_and(|end| end.eq_ignore_ascii_case(b"loss"))
            || LayerType::of(self).is_some_and(|known| known.is_loss)
    }

    fn has_loss_weight(&self) -> bool {
        (0..self.loss_weights.len()).any(|top| self.has_loss_weight_on(top))
    }
}

/// Whether the name of a Python class or of an unknown layer type contains `word`. caffelint knows nothing else about
/// these layers.
fn is_named(layer: &Layer, word: &str) -> bool {
    let name = match LayerType::of(layer) {
        Some(known) if known.operation == Operation::Python => {
            layer.settings("python_param").text_or_default("layer")
        }
        Some(known) if known.family != Family::Other => return false,
        _ => layer.kind.value.clone(),
    };
    !layer.bottoms.is_empty() && words(&name).iter().any(|own| own == word)
}

/// Splits a name into lower-case words. `CTCLoss`, `ctc_loss` and `CTC_LOSS` all give "ctc" and "loss".
fn words(name: &str) -> Vec<String> {
    let characters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (index, character) in characters.iter().enumerate() {
        let follows_lower = index > 0 && characters[index - 1].is_lowercase();
        let precedes_lower = characters
            .get(index + 1)
            .is_some_and(|next| next.is_lowercase());
        if character.is_uppercase() && (follows_lower || precedes_lower) {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
    }
    spaced
        .split(|character: char| !character.is_alphabetic())
        .map(str::to_owned)
        .collect()
}

//! Whether a layer is a loss, as far as its text tells. `layers::scoring` adds what its set-up knows.

use super::Layer;
use crate::caffe::forks::Variant;

/// Caffe's convention for the name of a loss type, which its forks follow.
pub fn is_loss_name(layer_type: &str) -> bool {
    let end = layer_type.as_bytes().last_chunk::<4>();
    end.is_some_and(|end| end.eq_ignore_ascii_case(b"loss"))
}

impl Layer<'_> {
    /// By its type or by its `loss_weight`. A loss that is switched off is still one.
    pub fn is_loss(&self) -> bool {
        self.has_loss_type() || self.has_loss_weight()
    }

    /// A loss that `loss_weight: 0` does not switch off.
    pub fn is_active_loss(&self) -> bool {
        self.has_loss_weight() || self.loss_weights.is_empty() && self.has_loss_type()
    }

    /// Its type is named like a loss, or the user says that it is one.
    pub fn has_loss_type(&self) -> bool {
        let name = &self.kind.value;
        is_loss_name(name) || self.fork().declared(name) == Some(Variant::Loss)
    }

    pub fn has_loss_weight(&self) -> bool {
        (0..self.loss_weights.len()).any(|top| self.has_loss_weight_on(top))
    }

    pub fn has_loss_weight_on(&self, top: usize) -> bool {
        self.loss_weights
            .get(top)
            .is_some_and(|weight| weight.value != 0.0)
    }
}

//! Whether a layer that has been set up is a loss or a metric.

use super::plan::Plan;
use super::{Family, Operation};
use crate::caffe::model::Layer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scoring {
    Loss,
    /// It measures the net and trains nothing.
    Metric,
}

impl Scoring {
    /// What the layer is there for. Where nothing describes it, this goes by its name.
    pub fn of(layer: &Layer, plan: &Plan) -> Option<Self> {
        let is_named = |word| is_undescribed_and_named(layer, plan, word);
        if plan.gradient.is_loss || layer.has_loss_weight() || is_named("loss") {
            return Some(Self::Loss);
        }
        let is_metric = plan.has_scoring_type()
            || plan.operation == Operation::DetectionEvaluate
            || is_named("accuracy")
            || is_named("evaluate");
        is_metric.then_some(Self::Metric)
    }
}

impl Plan {
    /// Its type is a loss or a metric. A `loss_weight` on any other layer does not make it one.
    pub fn has_scoring_type(&self) -> bool {
        self.family == Family::Loss || self.gradient.is_loss
    }
}

/// Of a Python layer or a type that nothing describes, there are only the words of its name to go by.
fn is_undescribed_and_named(layer: &Layer, plan: &Plan, word: &str) -> bool {
    let name = if plan.operation == Operation::Python {
        layer.settings("python_param").text_or_default("layer")
    } else if plan.is_known {
        return false;
    } else {
        layer.kind.value.clone()
    };
    !layer.bottoms.is_empty() && words(&name).iter().any(|own| own == word)
}

/// In lower case: `CTCLoss`, `ctc_loss` and `CTC_LOSS` have the same two.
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

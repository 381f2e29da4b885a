//! Translates the element-wise layers.

use super::{Step, Value};
use crate::caffe::layers::effect::Curve;
use crate::caffe::layers::formula::Linear;

pub fn curve(x: Value, curve: Curve) -> Value {
    match curve {
        Curve::Rectifier { slope: 0.0 } => x.apply("Relu"),
        Curve::Rectifier { slope } => x.node("LeakyRelu").float("alpha", slope).output(),
        Curve::Elu { alpha } => x.node("Elu").float("alpha", alpha).output(),
        Curve::Sigmoid => x.apply("Sigmoid"),
        Curve::Tanh => x.tanh(),
        Curve::Absolute => x.apply("Abs"),
        // Use relu(x) + softplus(-|x|), because a plain Softplus overflows in some runtimes.
        Curve::Softplus => x.apply("Relu") + (x.apply("Abs") * -1.0).apply("Softplus"),
    }
}

pub fn relu6(x: Value, slope: f32) -> Value {
    match slope {
        0.0 => x.clip(0.0, 6.0),
        _ => curve(x, Curve::Rectifier { slope }).clip(f32::MIN, 6.0),
    }
}

/// Clips `x`. If `min` is above `max`, the result is `min`, as in Caffe.
pub fn clip(x: Value, min: f32, max: f32) -> Value {
    x.clip(min, max.max(min))
}

pub fn exp(x: Value, Linear { scale, shift }: Linear, log_base: f32) -> Value {
    (x * (scale * log_base)).apply("Exp") * (shift * log_base).exp()
}

pub fn log(x: Value, Linear { scale, shift }: Linear, log_base: f32) -> Value {
    (x * scale + shift).apply("Log") * (1.0 / log_base)
}

impl<'g> Step<'_, 'g, '_> {
    pub(super) fn power(&self, Linear { scale, shift }: Linear, exponent: f32) -> Value<'g> {
        if scale * exponent == 0.0 {
            let sizes = self.input().sizes(0..self.input().rank());
            return self.graph.filled(&sizes, shift.powf(exponent));
        }
        (self.x() * scale + shift).power(exponent)
    }

    pub(super) fn learned_rectifier(&self) -> Value<'g> {
        let mut dims = self.weight_dims(0);
        dims.resize(self.input().rank() - 1, 1);
        self.x().combine("PRelu", self.weight_as(0, dims))
    }
}

//! How a layer changes the magnitude of the values that pass through it.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Effect {
    #[default]
    Unknown,
    /// The first top holds pixel values from 0 to 255, with the layer's `transform_param` applied.
    Pixels,
    /// The first top holds data whose value range is unknown.
    Unstated,
    /// The tops hold the values of the first bottom, unchanged.
    Keeps,
    /// The top holds the values of all bottoms, unchanged.
    Joins,
    /// Computes weighted sums of the inputs with the first weight blob, and adds the bias if there is one.
    Weighs {
        outputs: u32,
    },
    /// Multiplies each value by the first weight blob, and adds the bias if there is one.
    Scales,
    /// Adds the first weight blob to the input.
    Shifts,
    Linear {
        scale: f32,
        shift: f32,
    },
    Bends(Curve),
    /// A leaky ReLU whose slope is the first weight blob (PReLU).
    LearnedRectifier,
    /// Sets this fraction of the values to zero, and scales the others up to compensate (Dropout).
    Drops(f32),
    /// Pools over each window, or over the whole image if the pooling is global.
    Pools {
        takes_largest: bool,
    },
    /// Normalises each channel to mean 0 and variance 1, and then applies the layer's scale and bias, if it has them.
    Standardises {
        eps: f32,
    },
    /// Normalises with stored statistics, which are 0 until weights are loaded.
    UsesStatistics {
        eps: f32,
    },
    /// Divides each value by `(k + alpha × mean square) ^ beta` (LRN).
    Damps {
        k: f32,
        alpha: f32,
        beta: f32,
    },
    /// Adds the bottoms, each multiplied by its `coeff`.
    Sum,
    Product,
    Maximum,
}

impl Effect {
    pub(super) fn weighs(outputs: i64) -> Self {
        u32::try_from(outputs).map_or(Self::Unknown, |outputs| Self::Weighs { outputs })
    }
}

/// An element-wise activation function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Curve {
    Rectifier { slope: f32 },
    Elu { alpha: f32 },
    Sigmoid,
    Tanh,
    Absolute,
    Softplus,
}

impl Curve {
    pub fn at(self, x: f64) -> f64 {
        match self {
            Self::Rectifier { .. } | Self::Elu { .. } if x > 0.0 => x,
            Self::Rectifier { slope } => f64::from(slope) * x,
            Self::Elu { alpha } => f64::from(alpha) * x.exp_m1(),
            Self::Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Self::Tanh => x.tanh(),
            Self::Absolute => x.abs(),
            Self::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
        }
    }
}

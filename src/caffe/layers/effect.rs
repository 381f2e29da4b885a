//! What a layer does to the size of the values that pass through it.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Effect {
    #[default]
    Unknown,
    /// Its first top holds pixels of 0 to 255, after the layer's `transform_param`.
    Pixels,
    /// Its first top holds data of a size that the net does not state.
    Unstated,
    /// Its tops hold the values of its first bottom.
    Keeps,
    /// Its top holds the values of all its bottoms.
    Joins,
    /// Sums of inputs times its first weight blob, plus the second if it has one.
    Weighs {
        outputs: u32,
    },
    /// It multiplies by its first weight blob, and adds the second if it has one.
    Scales,
    /// It adds its first weight blob.
    Shifts,
    Linear {
        scale: f32,
        shift: f32,
    },
    Bends(Curve),
    /// A rectifier whose slope is its first weight blob.
    LearnedRectifier,
    /// It zeroes this share of the values, and scales the rest up to match.
    Drops(f32),
    /// Over each of its windows, or over the whole image if it has none.
    Pools {
        takes_largest: bool,
    },
    /// To a mean of 0 and a variance of 1 in each channel. A factor and a bias of its own follow.
    Standardises {
        eps: f32,
    },
    /// The same by stored statistics, which are 0 until weights are loaded.
    UsesStatistics {
        eps: f32,
    },
    /// It divides by `(k + alpha × mean square) ^ beta`.
    Damps {
        k: f32,
        alpha: f32,
        beta: f32,
    },
    /// Of its bottoms, each times its `coeff`.
    Sum,
    Product,
    Maximum,
}

impl Effect {
    pub(super) fn weighs(outputs: i64) -> Self {
        u32::try_from(outputs).map_or(Self::Unknown, |outputs| Self::Weighs { outputs })
    }
}

/// A function of one value.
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

//! Dimensions and shapes that can be unknown. Arithmetic propagates unknown values, so that a layer's shape code can be
//! written as a plain formula.

use std::fmt;
use std::ops::{Add, Div, Mul, Range, Sub};

use smallvec::SmallVec;

/// The axes of an image blob: batch, channels, height and width.
pub const IMAGE_AXES: usize = 4;
/// The channel count that is assumed for an image whose count is unknown.
pub const USUAL_CHANNELS: i64 = 3;

/// The size of one axis, which may be unknown. Arithmetic saturates, and its result is unknown if an operand is
/// unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim(i64);

impl Dim {
    pub const UNKNOWN: Self = Self(i64::MIN);

    pub fn get(self) -> Option<i64> {
        (self != Self::UNKNOWN).then_some(self.0)
    }

    pub fn map(self, convert: impl FnOnce(i64) -> i64) -> Self {
        self.get().map(convert).into()
    }

    pub fn or(self, other: Self) -> Self {
        if self == Self::UNKNOWN { other } else { self }
    }

    /// Whether the size is known and passes `test`.
    pub fn is(self, test: impl FnOnce(i64) -> bool) -> bool {
        self.get().is_some_and(test)
    }

    /// Whether both sizes are known and are not equal.
    pub fn differs(self, other: impl Into<Self>) -> bool {
        self.get()
            .zip(other.into().get())
            .is_some_and(|(left, right)| left != right)
    }

    pub fn is_below(self, other: impl Into<Self>) -> bool {
        self.get()
            .zip(other.into().get())
            .is_some_and(|(left, right)| left < right)
    }

    fn combine(self, other: Self, operation: impl FnOnce(i64, i64) -> Option<i64>) -> Self {
        self.get()
            .zip(other.get())
            .and_then(|(left, right)| operation(left, right))
            .into()
    }
}

impl From<i64> for Dim {
    fn from(value: i64) -> Self {
        Self(value.max(-i64::MAX))
    }
}

impl From<Option<i64>> for Dim {
    fn from(value: Option<i64>) -> Self {
        value.map_or(Self::UNKNOWN, Self::from)
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $operation:expr) => {
        impl<T: Into<Dim>> $name<T> for Dim {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.combine(other.into(), $operation)
            }
        }
    };
}
operator!(Add, add, |left, right| Some(left.saturating_add(right)));
operator!(Sub, sub, |left, right| Some(left.saturating_sub(right)));
operator!(Mul, mul, |left, right| Some(left.saturating_mul(right)));
operator!(Div, div, i64::checked_div);

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.get() {
            Some(size) => size.fmt(f),
            None => f.write_str("?"),
        }
    }
}

/// A blob's dimensions. A shape is "open" if its number of axes is unknown: more axes might follow those in `dims`. A completely
/// unknown shape is open and has empty `dims`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    dims: SmallVec<[Dim; 4]>,
    is_open: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self::unknown()
    }
}

impl<T: Into<Dim>> FromIterator<T> for Shape {
    fn from_iter<I: IntoIterator<Item = T>>(dims: I) -> Self {
        Self {
            dims: dims.into_iter().map(Into::into).collect(),
            is_open: false,
        }
    }
}

/// Builds a shape with a known number of axes. Each size is a number or a [`Dim`].
macro_rules! shape {
    ($($dim:expr),*) => {
        <$crate::base::shape::Shape as FromIterator<$crate::base::shape::Dim>>::from_iter([$($crate::base::shape::Dim::from($dim)),*])
    };
}
pub(crate) use shape;

impl Shape {
    pub fn unknown() -> Self {
        Self {
            dims: SmallVec::new(),
            is_open: true,
        }
    }

    pub fn opened(self) -> Self {
        Self {
            is_open: true,
            ..self
        }
    }

    pub fn rank(&self) -> Option<usize> {
        (!self.is_open).then_some(self.dims.len())
    }

    /// Returns the axes that are known to exist. If the number of axes is unknown, the blob might have more.
    pub fn dims(&self) -> &[Dim] {
        &self.dims
    }

    pub fn dim(&self, axis: usize) -> Dim {
        self.dims.get(axis).copied().unwrap_or(Dim::UNKNOWN)
    }

    /// Returns the sizes that Caffe's `num()`, `channels()`, `height()` and `width()` give. A missing axis has size 1.
    pub fn legacy(&self) -> [Dim; 4] {
        [0, 1, 2, 3].map(|axis| {
            if self.rank().is_some_and(|rank| axis >= rank) {
                1.into()
            } else {
                self.dim(axis)
            }
        })
    }

    pub fn count(&self) -> Dim {
        self.count_from(0)
    }

    pub fn count_from(&self, axis: usize) -> Dim {
        self.rank()
            .map_or(Dim::UNKNOWN, |rank| self.count_of(axis..rank))
    }

    pub fn count_of(&self, axes: Range<usize>) -> Dim {
        axes.fold(1.into(), |product: Dim, axis| product * self.dim(axis))
    }

    /// Returns the axes before `end`.
    pub fn head(&self, end: usize) -> Self {
        (0..end).map(|axis| self.dim(axis)).collect()
    }

    /// Returns the axes from `start` onwards.
    pub fn tail(&self, start: usize) -> Self {
        Self {
            dims: self.dims.iter().skip(start).copied().collect(),
            is_open: self.is_open,
        }
    }

    pub fn then(mut self, rest: &Self) -> Self {
        if !self.is_open {
            self.dims.extend_from_slice(&rest.dims);
            self.is_open = rest.is_open;
        }
        self
    }

    pub fn with(&self, axis: usize, size: impl Into<Dim>) -> Self {
        self.head(axis)
            .then(&shape![size.into()])
            .then(&self.tail(axis + 1))
    }

    /// Whether the two shapes certainly have different numbers of axes.
    pub fn rank_differs(&self, other: &Self) -> bool {
        self.rank().is_some_and(|rank| rank < other.dims.len())
            || other.rank().is_some_and(|rank| rank < self.dims.len())
    }

    pub fn first_difference(&self, other: &Self) -> Option<usize> {
        self.dims
            .iter()
            .zip(&other.dims)
            .position(|(left, right)| left.differs(*right))
    }

    /// Whether the two shapes certainly differ. Unknown sizes do not count as a difference.
    pub fn differs(&self, other: &Self) -> bool {
        self.rank_differs(other) || self.first_difference(other).is_some()
    }

    /// Combines what is known about two shapes that must be equal. If they disagree, `self` wins.
    pub fn merged(&self, other: &Self) -> Self {
        let length = self.rank().unwrap_or(self.dims.len().max(other.dims.len()));
        Self {
            dims: (0..length)
                .map(|axis| self.dim(axis).or(other.dim(axis)))
                .collect(),
            is_open: self.is_open && other.is_open,
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.dims.is_empty() {
            return f.write_str(if self.is_open { "?" } else { "scalar" });
        }
        /// More axes than Caffe allows, so that only an invalid shape is cut short.
        const MOST_SHOWN: usize = 40;
        for (axis, dim) in self.dims.iter().take(MOST_SHOWN).enumerate() {
            write!(f, "{}{dim}", if axis == 0 { "" } else { "×" })?;
        }
        if self.is_open || self.dims.len() > MOST_SHOWN {
            f.write_str("×…")
        } else {
            Ok(())
        }
    }
}

impl serde::Serialize for Dim {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

impl serde::Serialize for Shape {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.rank().map(|_| self.dims()).serialize(serializer)
    }
}

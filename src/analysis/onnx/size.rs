//! Tensor sizes. A size is a constant, or a value that the graph computes at run time under `--dynamic`.

use std::ops::{Add, Div, Mul, Range, Sub};

use super::builder::{Builder, Value};
use super::graph::ValueId;
use crate::base::shape::Shape;

#[derive(Clone, Copy)]
pub enum Size<'g> {
    Fixed(i64),
    Free {
        /// A 1-D tensor that holds one integer.
        value: Value<'g>,
        /// The value and axis that this size was read from, or `None` if it is computed from other sizes.
        source: Option<(ValueId, usize)>,
    },
}

/// In a Reshape, the size that is inferred from the other axes.
pub const REST: Size = Size::Fixed(-1);
pub const ONE: Size = Size::Fixed(1);

/// A graph value together with its Caffe shape. The number of axes is always known.
#[derive(Clone)]
pub struct Blob<'g> {
    pub value: Value<'g>,
    pub shape: Shape,
}

impl<'g> Blob<'g> {
    pub fn rank(&self) -> usize {
        self.shape.dims().len()
    }

    /// Returns the size of an axis. An axis beyond the last has size 1.
    pub fn size(&self, axis: usize) -> Size<'g> {
        match self.shape.dims().get(axis).map_or(Some(1), |dim| dim.get()) {
            Some(size) => Size::Fixed(size),
            None => Size::Free {
                value: (self.value.apply("Shape")).gather(0, self.value.graph.ints([axis as i64])),
                source: Some((self.value.id, axis)),
            },
        }
    }

    pub fn sizes(&self, axes: Range<usize>) -> Vec<Size<'g>> {
        axes.map(|axis| self.size(axis)).collect()
    }

    pub fn count(&self, axes: Range<usize>) -> Size<'g> {
        self.sizes(axes).into_iter().fold(ONE, Mul::mul)
    }

    /// Like `Value::reshape`, but adds no node if the shape does not change.
    pub fn reshape(&self, sizes: &[Size<'g>]) -> Value<'g> {
        let stays = |(axis, size): (usize, &Size)| match *size {
            Size::Fixed(size) => self.shape.dim(axis) == size.into(),
            Size::Free { source, .. } => source == Some((self.value.id, axis)),
        };
        if sizes.len() == self.rank() && sizes.iter().enumerate().all(stays) {
            return self.value;
        }
        self.value.reshape(sizes)
    }

    /// Flattens the blob to 2-D. The axes before `axis` become the rows, and the others become the columns.
    pub fn as_matrix(&self, axis: usize) -> Value<'g> {
        self.reshape(&[self.count(0..axis), self.count(axis..self.rank())])
    }
}

impl<'g> Size<'g> {
    pub fn fixed(self) -> Option<i64> {
        match self {
            Self::Fixed(size) => Some(size),
            Self::Free { .. } => None,
        }
    }

    pub fn min(self, other: impl Into<Self>) -> Self {
        self.combine("Min", other.into(), i64::min)
    }

    fn combine(self, operator: &'static str, other: Self, compute: fn(i64, i64) -> i64) -> Self {
        match (self, other) {
            (Self::Fixed(left), Self::Fixed(right)) => Self::Fixed(compute(left, right)),
            (Self::Fixed(1), free) | (free, Self::Fixed(1)) if operator == "Mul" => free,
            (Self::Free { value, .. }, _) | (_, Self::Free { value, .. }) => {
                let [left, right] = [self, other].map(|size| value.graph.list(&[size]));
                Self::Free {
                    value: left.combine(operator, right),
                    source: None,
                }
            }
        }
    }
}

impl From<i64> for Size<'_> {
    fn from(size: i64) -> Self {
        Self::Fixed(size)
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $compute:expr) => {
        impl<'g, T: Into<Size<'g>>> $name<T> for Size<'g> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.combine(stringify!($name), other.into(), $compute)
            }
        }
    };
}
operator!(Add, add, i64::saturating_add);
operator!(Sub, sub, i64::saturating_sub);
operator!(Mul, mul, i64::saturating_mul);
operator!(Div, div, |left, right| left / right.max(1));

fn all_fixed(sizes: &[Size]) -> Option<Vec<i64>> {
    sizes.iter().map(|size| size.fixed()).collect()
}

impl Builder {
    /// The sizes as a list of integers.
    pub fn list<'g>(&'g self, sizes: &[Size<'g>]) -> Value<'g> {
        let alone = |size: &Size<'g>| match *size {
            Size::Fixed(size) => self.ints([size]),
            Size::Free { value, .. } => value,
        };
        match all_fixed(sizes) {
            Some(sizes) => self.ints(sizes),
            None => self.concat(0, sizes.iter().map(alone)),
        }
    }

    /// The sizes as a list of floats.
    pub fn float_list<'g>(&'g self, sizes: &[Size<'g>]) -> Value<'g> {
        match all_fixed(sizes) {
            Some(sizes) => {
                self.computed(&[sizes.len() as i64], move |at| sizes[at as usize] as f32)
            }
            None => self.list(sizes).as_floats(),
        }
    }

    pub fn filled<'g>(&'g self, sizes: &[Size<'g>], number: f32) -> Value<'g> {
        match all_fixed(sizes) {
            Some(dims) => self.computed(&dims, move |_| number),
            None => self.scalar(number).combine("Expand", self.list(sizes)),
        }
    }

    /// The floats 0, 1, 2 and so on below `end`, along the first of `rank` axes.
    pub fn count_up<'g>(&'g self, end: Size<'g>, rank: usize) -> Value<'g> {
        let mut sizes = vec![ONE; rank];
        sizes[0] = end;
        if let Some(dims) = all_fixed(&sizes) {
            return self.computed(&dims, |at| at as f32);
        }
        let end = self.float_list(&[end]).reshape(&[]);
        let range = self.node("Range", &[self.scalar(0.0), end, self.scalar(1.0)]);
        range.output().reshape(&sizes)
    }
}

impl<'g> Value<'g> {
    /// Reshapes the value. The target shape is a constant if Reshape's special values 0 and -1 can express the dynamic
    /// sizes.
    pub fn reshape(self, sizes: &[Size<'g>]) -> Self {
        let mut sizes = sizes.to_vec();
        for (axis, size) in sizes.iter_mut().enumerate() {
            if matches!(size, Size::Free { source, .. } if *source == Some((self.id, axis))) {
                *size = Size::Fixed(0);
            }
        }
        let mut open = (sizes.iter_mut()).filter(|size| size.fixed().is_none_or(|size| size < 0));
        if let (Some(only), None) = (open.next(), open.next()) {
            *only = REST;
        }
        self.combine("Reshape", self.graph.list(&sizes))
    }

    /// Slices consecutive axes, starting at `first_axis`, with one range for each axis.
    pub fn slice(self, first_axis: usize, ranges: &[Range<Size<'g>>]) -> Self {
        let starts = Vec::from_iter(ranges.iter().map(|range| range.start));
        let ends = Vec::from_iter(ranges.iter().map(|range| range.end));
        let axes = self.graph.ints((first_axis as i64..).take(ranges.len()));
        let inputs = [self, self.graph.list(&starts), self.graph.list(&ends), axes];
        self.graph.node("Slice", &inputs).output()
    }

    /// The part `start..start + length` of one axis.
    pub fn part(self, axis: usize, start: i64, length: i64) -> Self {
        self.slice(axis, &[start.into()..(start + length).into()])
    }

    /// Returns the `count` largest values along an axis in decreasing order, and their positions. On a tie, the first
    /// wins.
    pub fn largest(self, axis: usize, count: Size<'g>) -> [Self; 2] {
        let node = self.node("TopK").input(self.graph.list(&[count]));
        node.int("axis", axis as i64).pair()
    }
}

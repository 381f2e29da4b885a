//! Layers that combine several blobs or reduce one blob.

use super::{Blob, Size, Step, Value};
use crate::analysis::onnx::size::ONE;
use crate::caffe::layers::formula::Reducer;

/// The blob with axes of size 1 added at its end, up to `rank`.
fn padded<'g>(blob: &Blob<'g>, rank: usize) -> Value<'g> {
    blob.reshape(&blob.sizes(0..rank))
}

impl<'g> Step<'_, 'g, '_> {
    /// Combines all bottoms with `operator`. Each bottom is first multiplied by its entry in `factors`, if it has one.
    pub(super) fn fold(&self, operator: &'static str, factors: &[f32]) -> Value<'g> {
        let term =
            |slot: usize| self.bottoms[slot].value * factors.get(slot).copied().unwrap_or(1.0);
        (1..self.bottoms.len()).fold(term(0), |result, slot| result.combine(operator, term(slot)))
    }

    /// Returns the factors of a Scale or the offsets of a Bias, from the second bottom or from the weights.
    pub(super) fn operand(&self, axis: usize) -> Value<'g> {
        match self.bottoms.get(1) {
            Some(given) => padded(given, self.input().rank() - axis),
            None => self.weight_from_axis(0, axis),
        }
    }

    pub(super) fn scale(&self, axis: usize) -> Value<'g> {
        let scaled = self.x() * self.operand(axis);
        let bias = usize::from(self.bottoms.len() == 1);
        if bias < self.plan.weights.len() {
            scaled + self.weight_from_axis(bias, axis)
        } else {
            scaled
        }
    }

    pub(super) fn scale_and_add(&self) -> Value<'g> {
        let mut sizes = self.input().sizes(0..2);
        sizes.resize(self.bottoms[1].rank(), ONE);
        self.bottoms[1].value * self.input().reshape(&sizes) + self.bottoms[2].value
    }

    pub(super) fn reduction(&self, axis: usize, reducer: Reducer) -> Value<'g> {
        let rows = self.input().as_matrix(axis);
        let reduced = match reducer {
            Reducer::Sum => rows.sum([1]),
            Reducer::AbsoluteSum => rows.apply("Abs").sum([1]),
            Reducer::SquareSum => (rows * rows).sum([1]),
            Reducer::Mean => rows.mean([1]),
        };
        reduced.reshape(&self.input().sizes(0..axis))
    }

    pub(super) fn arg_max(&self, axis: Option<usize>, count: i64, gives_values: bool) -> Value<'g> {
        let input = self.input();
        if let Some(axis) = axis {
            return best(input.value, axis, input.size(axis), count)[usize::from(gives_values)];
        }
        let found = best(input.as_matrix(1), 1, input.count(1..input.rank()), count);
        let rows = self
            .graph
            .concat(1, found.into_iter().take(1 + usize::from(gives_values)));
        rows.reshape(&Vec::from_iter(
            [input.size(0)].into_iter().chain(self.top_sizes_from(1)),
        ))
    }
}

/// Returns the positions and values of the `count` largest elements. On a tie, Caffe picks the last and ONNX's TopK the
/// first, so the input is reversed.
fn best<'g>(x: Value<'g>, axis: usize, length: Size<'g>, count: i64) -> [Value<'g>; 2] {
    let graph = x.graph;
    if count == 1 {
        let position = x
            .node("ArgMax")
            .int("axis", axis as i64)
            .int("select_last_index", 1);
        let value = x.node("ReduceMax").ints("axes", [axis as i64]);
        return [position.output().as_floats(), value.output()];
    }
    let last = graph.float_list(&[length - 1]);
    let reversed = x.gather(axis, (last - graph.count_up(length, 1)).as_ints());
    let [values, positions] = reversed.largest(axis, count.into());
    [last - positions.as_floats(), values]
}

//! Layers that cut, repeat, select or reorder values without changing them.

use super::{Size, Step, Value};
use crate::analysis::onnx::size::REST;
use crate::base::shape::Dim;

impl<'g> Step<'_, 'g, '_> {
    pub(super) fn slice(&self, axis: usize, points: &[i64]) -> Vec<Value<'g>> {
        let parts = self.tops.len();
        if parts == 1 {
            return vec![self.x()];
        }
        let length = self.input().size(axis);
        let bound = |part: usize| match part.checked_sub(1).and_then(|index| points.get(index)) {
            Some(&point) => point.into(),
            None if part == 0 => 0.into(),
            None if part == parts => length,
            None => length / parts as i64 * part as i64,
        };
        (0..parts)
            .map(|part| self.x().slice(axis, &[bound(part)..bound(part + 1)]))
            .collect()
    }

    pub(super) fn tile(&self, axis: usize, tiles: i64) -> Value<'g> {
        let repeats = (0..self.input().rank()).map(|each| if each == axis { tiles } else { 1 });
        self.x().combine("Tile", self.graph.ints(repeats))
    }

    pub(super) fn filter(&mut self) -> Vec<Value<'g>> {
        let selector = self.bottoms[self.tops.len()].value.reshape(&[REST]);
        let chosen = selector.apply("NonZero").reshape(&[REST]);
        for top in &mut self.tops {
            *top = top.with(0, Dim::UNKNOWN);
        }
        self.bottoms[..self.tops.len()]
            .iter()
            .map(|bottom| bottom.value.gather(0, chosen))
            .collect()
    }

    pub(super) fn reshape(&self, start: usize, dims: &[i64], kept: usize) -> Value<'g> {
        let input = self.input();
        let new = (start..)
            .zip(dims)
            .map(|(axis, &dim)| match self.tops[0].dim(axis).get() {
                Some(size) => Size::Fixed(size),
                None if dim == 0 => input.size(axis),
                None => REST,
            });
        let rank = input.rank();
        input.reshape(
            &[
                input.sizes(0..start),
                new.collect(),
                input.sizes(rank - kept..rank),
            ]
            .concat(),
        )
    }

    pub(super) fn permute(&self, order: &[usize]) -> Value<'g> {
        if order.is_sorted() {
            return self.x();
        }
        self.x().transpose(
            order
                .iter()
                .copied()
                .chain(order.len()..self.input().rank()),
        )
    }

    pub(super) fn shuffle_channels(&self, groups: i64) -> Value<'g> {
        let input = self.input();
        let grouped = input.reshape(&[
            input.size(0),
            groups.into(),
            input.size(1) / groups,
            input.count(2..4),
        ]);
        grouped.transpose([0, 2, 1, 3]).reshape(&input.sizes(0..4))
    }
}

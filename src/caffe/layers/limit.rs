//! Sizes that depend on the data, and that only an estimate of memory takes at their limit.

use super::Dim;
use super::facts::Limit;
use super::setup::Setup;

impl Setup<'_, '_> {
    /// The number of rows on one axis of the layer's tops, which `source` limits to `most`.
    pub(super) fn at_most(&mut self, axis: usize, most: Dim, source: &'static str) -> Dim {
        // A hint is for the first top, which in a data layer is the images.
        if let Some(hint) = self.conditions.hint
            && self.tops.is_empty()
            && hint.dim(axis) != Dim::UNKNOWN
        {
            return hint.dim(axis);
        }
        self.plan.facts.limit = most
            .get()
            .map(|rows| Limit {
                top: self.tops.len(),
                rows,
                source,
            })
            .map(Box::new);
        self.if_assumed(most)
    }

    /// A size that is unknown, unless the data are taken to be the usual.
    pub(super) fn if_assumed(&self, usual: Dim) -> Dim {
        if self.conditions.assumes_usual_data {
            usual
        } else {
            Dim::UNKNOWN
        }
    }
}

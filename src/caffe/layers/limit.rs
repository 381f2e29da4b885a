//! Sizes that depend on the data. They stay unknown, except in memory estimates, which use their upper limit.

use super::Dim;
use super::facts::Limit;
use super::setup::Setup;

impl Setup<'_, '_> {
    /// Returns the size of an axis that depends on the data, for the top that is added next. `most` is the upper limit of
    /// that size, and `source` is the name of the setting that gives the limit.
    pub(super) fn at_most(&mut self, axis: usize, most: Dim, source: &'static str) -> Dim {
        // A shape that the user has given applies only to the first top. In a data layer, that top holds the images.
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

    /// Returns `usual` if the analysis assumes typical data, and an unknown size otherwise.
    pub(super) fn if_assumed(&self, usual: Dim) -> Dim {
        if self.conditions.assumes_usual_data {
            usual
        } else {
            Dim::UNKNOWN
        }
    }
}

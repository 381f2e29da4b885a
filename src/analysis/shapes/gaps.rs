//! Lists the sizes and layers of a net that the analysis could not determine.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::Analysis;
use crate::base::fault::FaultKind;
use crate::base::gap::{Cause, Gap, Opacity, WantedShape};
use crate::base::wording::{clipped, quoted};
use crate::caffe::graph::VersionId;
use crate::caffe::layers::Operation;
use crate::caffe::model::{Format, Layer};

/// The most unknown layer types to list for one net.
const MOST_UNKNOWN_TYPES: usize = 10;

impl Analysis<'_> {
    /// Returns what could not be analysed. The list is empty if every shape and every layer is known.
    pub fn gaps(&self) -> Vec<Gap> {
        let open = self.blobs_to_ask_for();
        let mut gaps = Vec::new();
        let mut types: Vec<&str> = Vec::new();
        let mut is_faulty = self
            .faults
            .iter()
            .any(|fault| fault.kind == FaultKind::UnknownBottom);
        let has_faults = LazyCell::new(|| {
            self.faults
                .iter()
                .any(|fault| fault.kind != FaultKind::UnknownType)
        });
        // A layer can be unreadable because of a typo, or because it has a fork-specific value. Find the fork-specific
        // values, to tell the two cases apart.
        let fork_needs = LazyCell::new(|| {
            let faults = self
                .net
                .block
                .document
                .faults
                .iter()
                .map(|fault| &fault.finding);
            BTreeSet::from_iter(
                faults
                    .filter(|fault| fault.need.is_some())
                    .map(|fault| fault.span.start()),
            )
        });
        let is_for_a_fork = |layer: &Layer| {
            fork_needs
                .range(layer.block.span().range())
                .next()
                .is_some()
        };
        for (id, layer) in self.layers() {
            let plan = &self.plans[id];
            let is_understood =
                plan.is_valid && !plan.is_approximate && plan.operation != Operation::Python;
            let why = if is_understood {
                None
            } else if layer.is_opaque && !is_for_a_fork(layer) {
                is_faulty = true;
                continue;
            } else if plan.operation == Operation::Python {
                Some(Opacity::Python)
            } else if !plan.is_known || plan.is_approximate {
                Some(Opacity::Type)
            } else if layer.is_opaque || !*has_faults || !layer.block.unknown_fields().is_empty() {
                Some(Opacity::Settings)
            } else {
                is_faulty = true;
                continue;
            };
            let tops = &self.graph.node(id).tops;
            if let Some(&top) = open.iter().find(|top| tops.contains(top)) {
                let cause = Cause::UnknownSize {
                    layer: described(layer),
                    wanted: self.wanted_shape(top),
                };
                gaps.push(cause.at(self.graph.versions[top].span));
            } else if let Some(why) = why
                && types.len() < MOST_UNKNOWN_TYPES
                && !types.contains(&&*layer.kind.value)
            {
                types.push(&layer.kind.value);
                gaps.push(
                    Cause::UnknownLayer {
                        layer: described(layer),
                        why,
                    }
                    .at(layer.kind.span),
                );
            }
        }
        gaps.extend(is_faulty.then(|| Cause::Faulty.into()));
        gaps
    }

    /// The first shape that the user should give, if any size is unknown.
    pub fn first_wanted_shape(&self) -> Option<WantedShape> {
        Some(self.wanted_shape(*self.blobs_to_ask_for().first()?))
    }

    /// Returns the blobs whose shapes the user should give. Images come first, because the label shapes usually follow
    /// from them.
    fn blobs_to_ask_for(&self) -> Vec<VersionId> {
        let mut open = self.open_blobs();
        if open.iter().any(|&blob| !self.is_target(blob)) {
            open.retain(|&blob| !self.is_target(blob));
        }
        open
    }
}

/// Describes a layer for a message, as in `the Python layer "data"`.
pub fn described(layer: &Layer) -> String {
    let (kind, name) = (&layer.kind.value, &layer.name.value);
    if layer.format == Format::NetInput || kind.is_empty() || name.is_empty() {
        layer.title()
    } else {
        format!("the {} layer {}", clipped(kind, 60), quoted(name))
    }
}

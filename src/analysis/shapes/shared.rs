//! Weight blobs that layers share by name.

use rustc_hash::FxHashMap;

use super::Analysis;
use crate::base::fault::{Fault, FaultKind};
use crate::base::shape::Shape;
use crate::base::source::{Span, Spanned};
use crate::base::wording::quoted;
use crate::caffe::forks::Trait;
use crate::caffe::graph::NodeId;
use crate::caffe::model::Layer;

/// Identifies a weight blob, as (node, index of the blob in the layer).
pub type WeightId = (NodeId, usize);

/// The first weight blob with a given `param` name. It owns the shared weights.
struct Owner<'a> {
    id: WeightId,
    layer: &'a Layer<'a>,
    /// `lr_mult` and `decay_mult`, each from the first sharing layer that sets it.
    factors: [Option<Spanned<f32>>; 2],
}

pub(super) fn check(analysis: &mut Analysis) {
    let mut owners: FxHashMap<&str, Owner> = FxHashMap::default();
    let mut faults = Vec::new();
    let mut borrowed = FxHashMap::default();
    let shape_of = |(id, index): WeightId| &analysis.plans[id].weights[index].shape;
    for (id, layer) in analysis.layers() {
        for (index, spec) in layer
            .params
            .iter()
            .take(analysis.plans[id].weights.len())
            .enumerate()
        {
            let Some(name) = &spec.shared_name else {
                continue;
            };
            let factors = [spec.lr_mult, spec.decay_mult];
            let owner = owners.entry(&name.value).or_insert(Owner {
                id: (id, index),
                layer,
                factors,
            });
            if owner.id == (id, index) {
                continue;
            }
            borrowed.insert((id, index), owner.id);
            let sharer = Sharer {
                layer,
                name: name.span,
                shares: format!(
                    "shares the weights {} with {}",
                    quoted(&name.value),
                    owner.layer.title()
                ),
            };
            faults.extend(sharer.other_shape(
                owner,
                shape_of((id, index)),
                shape_of(owner.id),
                spec.is_permissive,
            ));
            if !layer.fork().has(Trait::OwnRatesForSharedWeights) {
                for (which, field) in ["lr_mult", "decay_mult"].into_iter().enumerate() {
                    faults.extend(sharer.other_factor(field, factors[which], owner.factors[which]));
                    owner.factors[which] = owner.factors[which].or(factors[which]);
                }
            }
        }
    }
    analysis.borrowed = borrowed;
    analysis.faults.extend(faults);
}

/// A later weight blob with the same `param` name as an `Owner`.
struct Sharer<'a> {
    layer: &'a Layer<'a>,
    name: Span,
    /// The start of each message about this blob.
    shares: String,
}

impl Sharer<'_> {
    fn other_shape(
        &self,
        owner: &Owner,
        own: &Shape,
        theirs: &Shape,
        is_permissive: bool,
    ) -> Option<Fault> {
        let differs = if is_permissive {
            own.count().differs(theirs.count())
        } else {
            own.differs(theirs)
        };
        if !differs {
            return None;
        }
        let help = "Caffe aborts while it loads the net. Give the two param blocks different names, or give both \
            layers the same settings and input shapes.";
        let predicate = format!(
            "{}, but the two layers need different weight shapes ({own} and {theirs})",
            self.shares
        );
        let finding = self.layer.finding(self.name, predicate).help(help);
        Some(
            finding
                .related(
                    owner.layer.params[owner.id.1].span,
                    format!("{theirs} here"),
                )
                .of_kind(FaultKind::Weights),
        )
    }

    fn other_factor(
        &self,
        field: &str,
        given: Option<Spanned<f32>>,
        first: Option<Spanned<f32>>,
    ) -> Option<Fault> {
        let (given, first) = given
            .zip(first)
            .filter(|(given, first)| given.value != first.value)?;
        let predicate = format!(
            "{}, but has {field}: {} while that layer has {field}: {}",
            self.shares, given.value, first.value
        );
        let help = format!(
            "Caffe aborts while it loads the net. Use the same {field} in every \
                 layer that shares these weights."
        );
        let finding = self
            .layer
            .finding(given.span, predicate)
            .related(first.span, "first given here")
            .help(help);
        Some(finding.of_kind(FaultKind::Weights))
    }
}

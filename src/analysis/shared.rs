//! Weight blobs that layers share by name.

use rustc_hash::FxHashMap;

use super::Analysis;
use crate::fault::FaultKind;
use crate::graph::NodeId;
use crate::source::Spanned;
use crate::wording::quoted;

/// A node, and one of its weight blobs.
pub type WeightId = (NodeId, usize);

struct Owner {
    id: WeightId,
    /// `lr_mult` and `decay_mult`, from whichever sharer gives them first.
    factors: [Option<Spanned<f32>>; 2],
}

pub(super) fn check(analysis: &mut Analysis) {
    let mut owners: FxHashMap<&str, Owner> = FxHashMap::default();
    let (mut faults, mut borrowed) = (Vec::new(), FxHashMap::default());
    for (id, layer) in analysis.layers() {
        for (index, (spec, weight)) in layer
            .params
            .iter()
            .zip(&analysis.plans[id].weights)
            .enumerate()
        {
            let Some(name) = &spec.shared_name else {
                continue;
            };
            let factors = [spec.lr_mult, spec.decay_mult];
            let owner = owners.entry(&name.value).or_insert(Owner {
                id: (id, index),
                factors,
            });
            let Some(other) = analysis
                .graph
                .node(owner.id.0)
                .layer
                .filter(|_| owner.id != (id, index))
            else {
                continue;
            };
            borrowed.insert((id, index), owner.id);
            let (own, theirs) = (
                &weight.shape,
                &analysis.plans[owner.id.0].weights[owner.id.1].shape,
            );
            let shares = format!("shares {} with {}", quoted(&name.value), other.title());
            if if spec.is_permissive {
                own.count().differs(theirs.count())
            } else {
                own.differs(theirs)
            } {
                let finding = layer
                    .finding(name.span, format!("{shares}, but needs it as {own}, not {theirs}"))
                    .related(other.params[owner.id.1].span, format!("{theirs} here"))
                    .help("Caffe aborts while it loads the net. Give the blobs different names, or the layers the same settings and inputs.");
                faults.push(finding.of_kind(FaultKind::Weights));
            }
            // In the TSN fork each sharer has rates of its own.
            let rates = ["lr_mult", "decay_mult"]
                .into_iter()
                .zip(factors)
                .zip(&mut owner.factors);
            for ((field, given), first) in
                rates.filter(|_| layer.block.document.target.dialect != crate::schema::Dialect::Tsn)
            {
                match (given, *first) {
                    (Some(given), Some(first)) if given.value != first.value => {
                        let finding = layer
                            .finding(
                                given.span,
                                format!("{shares}, but has {field}: {}, not {}", given.value, first.value),
                            )
                            .related(first.span, "first given here")
                            .help(format!("Caffe aborts while it loads the net. Give a shared blob one {field}."));
                        faults.push(finding.of_kind(FaultKind::Weights));
                    }
                    _ => *first = first.or(given),
                }
            }
        }
    }
    analysis.borrowed = borrowed;
    analysis.faults.extend(faults);
}

//! Finds the blobs that a new layer could read, and picks the most likely ones.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use crate::base::shape::Shape;
use crate::caffe::layers::Operation;
use crate::caffe::model::{Format, Layer};
use crate::project::Model;

pub struct Top<'a> {
    pub name: &'a str,
    pub shape: Shape,
    layer: &'a Layer<'a>,
    slot: usize,
    is_softmax: bool,
}

/// Returns the tops that are defined before offset `at`, in any phase or stage. Each name appears once, and the nearest
/// comes first.
pub fn tops_above<'a>(model: &Model<'a>, at: usize) -> Vec<Top<'a>> {
    let mut tops = Vec::new();
    for analysis in &model.analyses {
        let net = analysis.net.block;
        if net.document.id != model.document().id || !net.span().touches(at) {
            continue;
        }
        for (id, layer) in analysis.layers().filter(|(_, layer)| end_of(layer) <= at) {
            tops.extend(layer.tops.iter().enumerate().map(|(slot, top)| Top {
                name: &top.value,
                shape: analysis.top_shape(id, slot),
                layer,
                slot,
                is_softmax: analysis.computes(id, Operation::Softmax),
            }));
        }
    }
    tops.sort_by_key(|top| Reverse(end_of(top.layer)));
    let mut seen = FxHashSet::default();
    tops.retain(|top| seen.insert(top.name));
    tops
}

/// Returns the offset where a layer ends. The net's `input` fields count as offset 0, because Caffe
/// creates them first.
fn end_of(layer: &Layer) -> usize {
    match layer.format {
        Format::NetInput => 0,
        _ => layer.block.span().end(),
    }
}

/// Chooses the bottoms for a new layer. If no earlier top fits, a conventional name such as `data`
/// is used.
pub struct Wiring<'a> {
    pub label: &'a str,
    /// The earlier tops, nearest first, without labels, losses and accuracies.
    features: Vec<Top<'a>>,
    read: FxHashSet<&'a str>,
}

impl<'a> Wiring<'a> {
    pub fn at(model: &Model<'a>, at: usize) -> Self {
        let mut tops = tops_above(model, at);
        let bottoms = tops.iter().flat_map(|top| &top.layer.bottoms);
        let read = bottoms.map(|bottom| &*bottom.value).collect();
        let label = tops
            .iter()
            .find(|top| top.name == "label")
            .or_else(|| {
                tops.iter()
                    .find(|top| top.layer.bottoms.is_empty() && top.slot == 1)
            })
            .map_or("label", |top| top.name);
        let scores = |layer: &Layer| {
            layer.is_loss() || layer.bottoms.len() == 2 && layer.bottoms[1].value == label
        };
        tops.retain(|top| top.name != label && !scores(top.layer));
        Self {
            label,
            features: tops,
            read,
        }
    }

    pub fn bottom(&self) -> &'a str {
        self.features.first().map_or("data", |top| top.name)
    }

    /// Returns the bottom for a loss layer. Softmax outputs are skipped, because the loss applies
    /// its own softmax.
    pub fn scores(&self) -> &'a str {
        let mut tops = self.features.iter();
        tops.find(|top| !top.is_softmax)
            .map_or("data", |top| top.name)
    }

    /// Returns a second bottom with the same shape as the first, as Eltwise needs.
    pub fn addend(&self) -> &'a str {
        self.partner(|own, other| !own.differs(other))
    }

    /// Returns a second bottom with the same height and width as the first, as Concat needs.
    pub fn branch(&self) -> &'a str {
        self.partner(|own, other| !own.tail(2).differs(&other.tail(2)))
    }

    /// Returns the nearest earlier top whose shape `fits`. Tops that no layer reads yet are
    /// preferred.
    fn partner(&self, fits: impl Fn(&Shape, &Shape) -> bool) -> &'a str {
        let Some((last, earlier)) = self.features.split_first() else {
            return self.bottom();
        };
        let fitting = earlier.iter().filter(|top| fits(&last.shape, &top.shape));
        fitting
            .min_by_key(|top| self.read.contains(top.name))
            .unwrap_or(last)
            .name
    }
}

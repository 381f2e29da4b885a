//! Finds out whether a blob shares its memory with another blob, in any phase or stage of the net.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::shapes::Analysis;
use crate::base::source::Span;
use crate::caffe::model::Layer;

pub struct Aliases<'a> {
    /// For each blob name, the layers that create it in any phase or stage. In-place layers are not included.
    makers: FxHashMap<&'a str, Vec<&'a Layer<'a>>>,
    readers: FxHashMap<&'a str, Vec<&'a Layer<'a>>>,
    /// The layers that are known to allocate separate memory for their tops.
    copying: FxHashSet<Span>,
}

impl<'a> Aliases<'a> {
    pub fn new(analysis: &Analysis<'a>) -> Self {
        let copying = analysis.layers().filter(|&(id, _)| {
            let plan = &analysis.plans[id];
            plan.is_valid && !plan.is_approximate && !analysis.shares_memory(id)
        });
        let mut aliases = Self {
            makers: FxHashMap::default(),
            readers: FxHashMap::default(),
            copying: copying.map(|(_, layer)| layer.block.span()).collect(),
        };
        for layer in &analysis.net.layers {
            for bottom in &layer.bottoms {
                aliases
                    .readers
                    .entry(&bottom.value)
                    .or_default()
                    .push(layer);
            }
            for (slot, top) in layer.tops.iter().enumerate() {
                let bottom = layer.bottoms.get(slot);
                if bottom.is_none_or(|bottom| bottom.value != top.value) {
                    aliases.makers.entry(&top.value).or_default().push(layer);
                }
            }
        }
        aliases
    }

    /// Returns true if an in-place layer's result may reach a later layer or a net output through a blob that shares
    /// its memory.
    pub fn is_seen_elsewhere(&self, layer: &'a Layer<'a>, slot: usize) -> bool {
        let own = &*layer.tops[slot].value;
        let mut names = vec![own];
        let mut seen = FxHashSet::from_iter([own]);
        while let Some(name) = names.pop() {
            let makers = self.makers.get(name).map_or(&[][..], Vec::as_slice);
            let mut readers = self.readers.get(name).map_or(&[][..], Vec::as_slice);
            let is_later = |reader: &&Layer| reader.block.span() >= layer.block.span();
            // A blob is a net output unless a layer in the same phases and stages reads it and writes to a different blob.
            let consumes = |reader: &&Layer| {
                let has_same_rules =
                    (&reader.include, &reader.exclude) == (&layer.include, &layer.exclude);
                (has_same_rules || !reader.has_rules())
                    && reader.tops.iter().all(|top| top.value != name)
            };
            if name == own {
                // Ignore the readers of the layer's own top, because a fix that renames the top renames their bottoms
                // too.
                readers = &[];
            } else if readers
                .last()
                .is_none_or(|last| is_later(last) || !consumes(last))
            {
                return true;
            }
            // A top with a loss_weight is an output too.
            let is_weighted = |other: &&Layer| {
                other.block.has("loss_weight") && other.tops.iter().any(|top| top.value == name)
            };
            if name != own && makers.iter().chain(readers).any(is_weighted) {
                return true;
            }
            let sharing = (makers.iter().chain(readers)).filter(|other| {
                !other.bottoms.is_empty() && !self.copying.contains(&other.block.span())
            });
            let blobs = sharing.flat_map(|other| other.bottoms.iter().chain(&other.tops));
            names.extend(
                blobs
                    .map(|blob| &*blob.value)
                    .filter(|name| seen.insert(name)),
            );
        }
        false
    }
}

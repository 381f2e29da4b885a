//! Finds out whether a blob's memory is also seen under another name, in any state of the net.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::shapes::Analysis;
use crate::base::source::Span;
use crate::caffe::model::Layer;

pub struct Aliases<'a> {
    /// By blob, the layers of every state that make it, other than in place.
    makers: FxHashMap<&'a str, Vec<&'a Layer<'a>>>,
    readers: FxHashMap<&'a str, Vec<&'a Layer<'a>>>,
    /// The layers that are known to give their tops memory of their own.
    copying: FxHashSet<Span>,
}

impl<'a> Aliases<'a> {
    pub fn new(analysis: &Analysis<'a>) -> Self {
        let copying = analysis.layers().filter(|&(id, _)| {
            let plan = &analysis.plans[id];
            plan.is_sound && !plan.is_approximate && !analysis.shares_memory(id)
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

    /// Whether what an in-place layer writes may reach a later layer or an output through another blob.
    pub fn is_seen_elsewhere(&self, layer: &'a Layer<'a>, slot: usize) -> bool {
        let own = &*layer.tops[slot].value;
        let mut names = vec![own];
        let mut seen = FxHashSet::from_iter([own]);
        while let Some(name) = names.pop() {
            let makers = self.makers.get(name).map_or(&[][..], Vec::as_slice);
            let mut readers = self.readers.get(name).map_or(&[][..], Vec::as_slice);
            let is_later = |reader: &&Layer| reader.block.span() >= layer.block.span();
            // Only a reader that is always there, and that writes to another blob, keeps a blob from being an output.
            let consumes = |reader: &&Layer| {
                let has_same_rules =
                    (&reader.include, &reader.exclude) == (&layer.include, &layer.exclude);
                (has_same_rules || !reader.has_rules())
                    && reader.tops.iter().all(|top| top.value != name)
            };
            if name == own {
                // Its own readers follow a new name.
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

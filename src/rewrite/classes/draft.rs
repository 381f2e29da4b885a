//! What is to change in one file, gathered over all of its net's states.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::finding::Finding;
use crate::base::source::{Source, Span, Spanned};
use crate::caffe::model::{Layer, Net};

/// What forks call a class count.
pub const COUNT_FIELDS: [&str; 3] = ["num_classes", "num_class", "cls_num"];

/// A blob holds some number of groups of `old` values, and is to hold as many groups of `new`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scale {
    pub old: i64,
    pub new: i64,
    /// The class count that `old` stands for.
    pub classes: i64,
}

impl Scale {
    pub fn apply(self, size: i64) -> Option<i64> {
        if size.checked_rem(self.old)? != 0 {
            return None;
        }
        (size / self.old).checked_mul(self.new)
    }
}

/// The layers that make class scores or boxes, by name and present `num_output`.
pub type Heads = FxHashMap<(String, i64), Scale>;

/// A layer whose weights depend on the count.
pub struct Weighted {
    pub name: String,
    pub is_resized: bool,
    /// Its framework finds it by this name.
    pub keeps_name: bool,
    pub is_frozen: bool,
}

pub struct Draft {
    pub source: Arc<Source>,
    pub count: i64,
    /// The present counts that the net shows.
    pub counts: BTreeSet<i64>,
    /// True if one of the changed classes is the background, as in SSD and Faster R-CNN.
    pub has_background: bool,
    pub edits: BTreeMap<Span, String>,
    pub heads: Heads,
    /// By the span of the name.
    pub weighted: BTreeMap<Span, Weighted>,
    pub layer_names: FxHashSet<String>,
    pub resized_blobs: FxHashSet<String>,
    /// The layers that are in a state that was traced.
    pub traced_layers: FxHashSet<Span>,
    /// The names of the layers that make or read the chosen scores.
    pub followed: FxHashSet<String>,
    /// The same layers by their span, with their present count.
    pub tied_layers: FxHashMap<Span, i64>,
    pub faults: Vec<Finding>,
    /// By the place that they are about.
    pub remarks: BTreeMap<Span, String>,
}

impl Draft {
    pub fn new(source: Arc<Source>, count: i64) -> Self {
        Self {
            source,
            count,
            counts: BTreeSet::new(),
            has_background: false,
            edits: BTreeMap::new(),
            heads: Heads::default(),
            weighted: BTreeMap::new(),
            layer_names: FxHashSet::default(),
            resized_blobs: FxHashSet::default(),
            traced_layers: FxHashSet::default(),
            followed: FxHashSet::default(),
            tied_layers: FxHashMap::default(),
            faults: Vec::new(),
            remarks: BTreeMap::new(),
        }
    }

    pub fn set(&mut self, number: Spanned<i64>, value: i64) {
        if number.value != value {
            self.edits.insert(number.span, value.to_string());
        }
    }

    pub fn has_edit_in(&self, span: Span) -> bool {
        let inside = Span::at(span.start())..Span::at(span.end());
        self.edits.range(inside).next().is_some()
    }

    pub fn refusal(&self, layer: &Layer, predicate: &str) -> String {
        described(&self.source, &layer.finding(layer.name.span, predicate))
    }

    pub fn remark(&mut self, layer: &Layer, span: Span, predicate: &str) {
        let remark = described(&self.source, &layer.finding(span, predicate));
        self.remarks.insert(span, remark);
    }

    /// The present counts that are not the new one.
    pub fn changed_counts(&self) -> impl Iterator<Item = i64> + Clone {
        self.counts.iter().copied().filter(|old| *old != self.count)
    }

    /// Refuses if a layer that is in no traced state may depend on the count too.
    pub fn check_untraced(&mut self, net: &Net) -> Result<(), String> {
        self.layer_names = net
            .layers
            .iter()
            .map(|layer| layer.name.value.to_string())
            .collect();
        if self.changed_counts().next().is_none() {
            return Ok(());
        }
        for layer in &net.layers {
            let mut blobs = layer.bottoms.iter().chain(&layer.tops);
            if !self.traced_layers.contains(&layer.block.span())
                && blobs.any(|blob| self.resized_blobs.contains(&*blob.value))
            {
                let predicate =
                    "uses a resized blob in a phase or stage that caffelint could not analyse";
                return Err(self.refusal(layer, predicate));
            }
        }
        Ok(())
    }
}

pub fn described(source: &Source, finding: &Finding) -> String {
    let line = source.position(finding.span.start()).line;
    format!("{}:{line}: {}", source.path.display(), finding.message)
}

/// The class count among a layer's settings.
pub fn stated_count(layer: &Layer) -> Option<Spanned<i64>> {
    layer
        .settings_blocks()
        .find_map(|block| COUNT_FIELDS.iter().find_map(|name| block.int(name)))
}

//! The planned edits to one file, collected from all phases and stages of its net.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::finding::Finding;
use crate::base::source::{Source, Span, Spanned};
use crate::caffe::model::{Layer, Net};

/// The names that forks use for a class count field.
pub const COUNT_FIELDS: [&str; 3] = ["num_classes", "num_class", "cls_num"];

/// How a size changes with the class count: each group of `old` values becomes a group of `new` values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scale {
    pub old: i64,
    pub new: i64,
    /// The class count before the change.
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

/// The layers that produce class scores or boxes, keyed by name and current `num_output`.
pub type Heads = FxHashMap<(String, i64), Scale>;

/// A layer whose weight shape depends on the class count.
pub struct Weighted {
    pub name: String,
    pub is_resized: bool,
    /// The layer must not be renamed, because the training code finds it by name.
    pub keeps_name: bool,
    pub is_frozen: bool,
}

pub struct Draft {
    pub source: Arc<Source>,
    pub count: i64,
    /// The class counts that the net has before the change.
    pub counts: BTreeSet<i64>,
    /// True if one of the changed classes is the background, as in SSD and Faster R-CNN.
    pub has_background: bool,
    pub edits: BTreeMap<Span, String>,
    pub heads: Heads,
    /// Keyed by the span of the layer's name.
    pub weighted: BTreeMap<Span, Weighted>,
    pub layer_names: FxHashSet<String>,
    pub resized_blobs: FxHashSet<String>,
    /// The layers that are included in at least one of the analysed phase and stage combinations.
    pub traced_layers: FxHashSet<Span>,
    /// The names of the layers that produce or read the scores being changed.
    pub followed: FxHashSet<String>,
    /// The layers that depend on the class count, keyed by span, each with its current count.
    pub tied_layers: FxHashMap<Span, i64>,
    pub faults: Vec<Finding>,
    /// Remarks for the user, keyed by the place in the file that they refer to.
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

    /// Returns the current class counts that differ from the new count.
    pub fn changed_counts(&self) -> impl Iterator<Item = i64> + Clone {
        self.counts.iter().copied().filter(|old| *old != self.count)
    }

    /// Returns an error if a resized blob is used by a layer that none of the analysed phases and stages includes.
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

/// Returns the class count in a layer's settings, such as `num_classes`, if there is one.
pub fn stated_count(layer: &Layer) -> Option<Spanned<i64>> {
    layer
        .settings_blocks()
        .find_map(|block| COUNT_FIELDS.iter().find_map(|name| block.int(name)))
}

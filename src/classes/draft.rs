//! What is to change in one file, gathered over all of its net's states.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::finding::Finding;
use crate::model::{Block, Layer, Net};
use crate::source::{Source, Span, Spanned};
use crate::syntax::ValueKind;

/// What forks call a class count.
const COUNT_FIELDS: [&str; 3] = ["num_classes", "num_class", "cls_num"];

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
    /// A region proposal net tells objects from the background, and has no classes.
    pub only_proposes: bool,
    pub edits: BTreeMap<Span, String>,
    pub heads: Heads,
    /// By the span of the name.
    pub weighted: BTreeMap<Span, Weighted>,
    pub layer_names: FxHashSet<String>,
    pub resized_blobs: FxHashSet<String>,
    /// The layers that are in a state that was traced.
    pub traced_layers: FxHashSet<Span>,
    pub faults: Vec<Finding>,
}

impl Draft {
    pub fn new(source: Arc<Source>, count: i64) -> Self {
        Self {
            source,
            count,
            counts: BTreeSet::new(),
            only_proposes: false,
            edits: BTreeMap::new(),
            heads: Heads::default(),
            weighted: BTreeMap::new(),
            layer_names: FxHashSet::default(),
            resized_blobs: FxHashSet::default(),
            traced_layers: FxHashSet::default(),
            faults: Vec::new(),
        }
    }

    pub fn set(&mut self, number: Spanned<i64>, value: i64) {
        if number.value != value {
            self.edits.insert(number.span, value.to_string());
        }
    }

    /// Notes a count that a layer shows. A net with two has no one count to change.
    pub fn found(&mut self, layer: &Layer, classes: i64) -> Result<(), String> {
        if classes < 1 {
            return Err(self.refusal(layer, "has no class count to change"));
        }
        if let Some(other) = self.counts.iter().find(|other| **other != classes) {
            let predicate = format!(
                "has {classes} classes and another layer has {other}, so it is not certain which \
                 count is meant"
            );
            return Err(self.refusal(layer, &predicate));
        }
        self.counts.insert(classes);
        Ok(())
    }

    pub fn refusal(&self, layer: &Layer, predicate: &str) -> String {
        super::described(&self.source, &layer.finding(layer.name.span, predicate))
    }

    /// Refuses if a layer that the trace did not change may depend on the count too.
    pub fn check_rest(&mut self, net: &Net) -> Result<(), String> {
        self.layer_names = net
            .layers
            .iter()
            .map(|layer| layer.name.value.to_string())
            .collect();
        let Some(&old) = self.counts.iter().find(|old| **old != self.count) else {
            return Ok(());
        };
        for layer in &net.layers {
            let span = layer.block.span();
            let mut blobs = layer.bottoms.iter().chain(&layer.tops);
            if !self.traced_layers.contains(&span)
                && blobs.any(|blob| self.resized_blobs.contains(&*blob.value))
            {
                let predicate = "uses a resized blob in a phase or stage that could not be traced";
                return Err(self.refusal(layer, predicate));
            }
            let inside = Span::at(span.start())..Span::at(span.end());
            if self.edits.range(inside).next().is_none() && states_count(layer, old) {
                let predicate = format!("also states {old} classes, and it is not known what for");
                return Err(self.refusal(layer, &predicate));
            }
        }
        Ok(())
    }
}

pub fn settings_blocks<'a>(layer: &Layer<'a>) -> impl Iterator<Item = Block<'a>> + use<'a> {
    let block = layer.block;
    let fields = block
        .fields()
        .filter(|(_, field, _)| field.kind == ValueKind::Block);
    fields.map(move |(id, ..)| block.child(id))
}

/// The class count among a layer's settings.
pub fn stated_count(layer: &Layer) -> Option<Spanned<i64>> {
    settings_blocks(layer).find_map(|block| COUNT_FIELDS.iter().find_map(|name| block.int(name)))
}

fn states_count(layer: &Layer, count: i64) -> bool {
    if let Some(text) = layer.settings("python_param").text("param_str") {
        return text.value.contains("class") && has_number(&text.value, count);
    }
    stated_count(layer).is_some_and(|stated| stated.value == count)
}

pub fn has_number(text: &str, number: i64) -> bool {
    let mut words =
        text.split(|character: char| !character.is_alphanumeric() && !"._".contains(character));
    words.any(|word| word.parse() == Ok(number))
}

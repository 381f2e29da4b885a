//! Caches the results of checking identical layers. A deep net has hundreds of layers that differ only in their names.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::plan::{Plan, Role};
use super::run::{Planned, set_up};
use super::{Conditions, LayerType, Shape};
use crate::base::source::Span;
use crate::caffe::model::Layer;

/// A cache of layer check results. Use a new cache for each net, and whenever the batch size or input shapes change.
#[derive(Default)]
pub struct Repeats<'a> {
    seen: FxHashMap<Likeness<'a>, (SmallVec<[Shape; 2]>, Rc<Plan>)>,
}

/// The cache key: all inputs to a layer's shape check, except those that are the same for the whole net.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    /// The key needs the type, because top names can decide which type a layer has, and `settings` omits them.
    layer_type: *const LayerType,
    /// The layer's text without its `name`, `bottom` and `top` fields.
    settings: SmallVec<[&'a [u8]; 4]>,
    inputs: SmallVec<[Shape; 2]>,
    tops: usize,
    in_place: bool,
    keeps_loss_weights: bool,
    batch: Option<(i64, i64)>,
}

impl<'a> Repeats<'a> {
    pub fn set_up(
        &mut self,
        layer: &'a Layer<'a>,
        inputs: &[&Shape],
        conditions: Conditions,
    ) -> Planned {
        let Some(likeness) = Likeness::of(layer, inputs, conditions) else {
            return set_up(layer, inputs, conditions);
        };
        if let Some((tops, plan)) = self.seen.get(&likeness) {
            return Planned {
                tops: tops.clone(),
                plan: plan.clone(),
                faults: Vec::new(),
            };
        }
        let first = set_up(layer, inputs, conditions);
        // Do not cache a result with errors, a data source or detector settings. These hold this layer's file positions.
        let plan = &first.plan;
        let holds_places = !first.faults.is_empty()
            || matches!(plan.role, Role::Source { .. })
            || plan.facts.detector.is_some();
        if plan.is_valid && !holds_places {
            self.seen
                .insert(likeness, (first.tops.clone(), plan.clone()));
        }
        first
    }
}

impl<'a> Likeness<'a> {
    /// Builds the cache key. Returns `None` if the layer's shape check depends on more than its text and its bottoms.
    fn of(layer: &'a Layer<'a>, inputs: &[&Shape], conditions: Conditions) -> Option<Self> {
        let is_told_more = conditions.hint.is_some() || conditions.sample.is_some();
        if inputs.is_empty() || layer.is_opaque || is_told_more {
            return None;
        }
        let document = layer.block.document;
        let bytes = &document.source.bytes;
        let mut settings = SmallVec::new();
        let mut run: Option<Span> = None;
        for id in layer.block.field_ids() {
            let field = document.tree.field(id);
            if matches!(&bytes[field.name.range()], b"name" | b"bottom" | b"top") {
                settings.extend(run.take().map(|run| &bytes[run.range()]));
            } else {
                run = Some(run.unwrap_or(field.name).to(field.value));
            }
        }
        settings.extend(run.map(|run| &bytes[run.range()]));
        Some(Self {
            layer_type: LayerType::of(layer)?,
            settings,
            inputs: inputs.iter().copied().cloned().collect(),
            tops: layer.tops.len(),
            in_place: conditions.in_place,
            keeps_loss_weights: conditions.keeps_loss_weights,
            batch: conditions.batch,
        })
    }
}

//! Finds the settings that differ between two layers. Every setting counts, unless a list in this file excludes it.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::fields::{self, GIVEN, Setting, Settings, UNSET, names_in};
use super::side::{STRUCTURE, Side};
use super::{Pair, Scope, layer_at, resolve};
use crate::analysis::shapes::Analysis;
use crate::base::source::Span;
use crate::base::wording::clipped;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::{Block, Layer};
use crate::text::schema::FieldType;
use crate::text::syntax::{ValueKind, literal};

/// Fields that affect how a result is computed, but not the result.
const WITHOUT_EFFECT: [&str; 6] = [
    "engine",
    "force_nd_im2col",
    "debug_info",
    "prefetch",
    "cache_images",
    "share_in_parallel",
];
/// Fields that affect only training, not the output for fixed weights. Weight fillers are treated the same way.
const FOR_TRAINING: [&str; 8] = [
    "lr_mult",
    "decay_mult",
    "propagate_down",
    "force_backward",
    "batch_norm_param.moving_average_fraction",
    "bn_param.momentum",
    "eltwise_param.stable_prod_grad",
    "mem_param",
];
/// Fields and blocks that normally differ between training and deployment. They are matched by name, even if no schema
/// has them.
const RIGHTLY_DIFFER: [&str; 16] = [
    "bias_filler",
    "blobs",
    "bn_mode",
    "engine",
    "filler",
    "frozen",
    "loss_weight",
    "momentum",
    "moving_average_fraction",
    "param",
    "phase",
    "propagate_down",
    "save_output_param",
    "transform_param",
    "use_global_stats",
    "weight_filler",
];
/// Net-level fields that are not compared as settings: the net's name, and fields that are compared elsewhere.
const NET_STRUCTURE: [&str; 7] = [
    "name",
    "layer",
    "layers",
    "state",
    "input",
    "input_dim",
    "input_shape",
];

pub struct SettingChange {
    pub name: String,
    /// The field's schema entry. It is `None` for a derived value, such as a window size.
    pub declared: Option<&'static FieldType>,
    pub only_affects_training: bool,
    pub trained: Value,
    pub other: Value,
}

pub struct Value {
    pub text: String,
    pub span: Span,
}

impl Value {
    pub fn new(text: impl ToString, span: Span) -> Self {
        Self {
            text: text.to_string(),
            span,
        }
    }
}

impl SettingChange {
    /// Returns a change in a derived value that is not a single field, or `None` if the two values are equal.
    pub fn of_fact(name: &str, trained: Value, other: Value) -> Option<Self> {
        (trained.text != other.text).then(|| Self {
            name: name.to_owned(),
            declared: None,
            only_affects_training: false,
            trained,
            other,
        })
    }

    pub fn was_unset(&self) -> bool {
        self.trained.text == UNSET
    }

    /// Returns both values for display. Long values are shortened to the part where they start to differ.
    pub fn shown(&self) -> [String; 2] {
        const LONGEST: usize = 80;
        const CONTEXT: usize = 20;
        let texts = [&self.trained.text, &self.other.text];
        let pairs = texts[0].chars().zip(texts[1].chars());
        let alike = pairs.take_while(|(left, right)| left == right).count();
        texts.map(|text| {
            if alike + CONTEXT <= LONGEST {
                return clipped(text, LONGEST);
            }
            let rest: String = text.chars().skip(alike - CONTEXT).collect();
            format!("…{}", clipped(&rest, LONGEST))
        })
    }
}

/// Returns a hash that is equal for layers with the same name, type and known settings.
pub fn fingerprint(layer: &Layer) -> u64 {
    FxBuildHasher.hash_one((
        &layer.name.value,
        &layer.kind.value,
        digest(layer.block, false),
    ))
}

/// Hashes a block's settings without allocating, so that equal layers are found quickly. Field order, number spelling,
/// explicit defaults and unknown fields affect the hash only if `is_strict` is true.
fn digest(block: Block, is_strict: bool) -> u64 {
    let document = block.document;
    let mut sum = 0_u64;
    for id in block.field_ids() {
        let field = document.tree.field(id);
        let written = &document.source.bytes[field.value.range()];
        let own = match document.types[id as usize] {
            None if is_strict => {
                FxBuildHasher.hash_one(&document.source.bytes[field.span().range()])
            }
            None => continue,
            Some(declared) if cannot_drift(declared) => continue,
            Some(declared) if field.kind == ValueKind::Block => {
                match digest(block.child(id), is_strict) {
                    0 if !is_strict => continue,
                    inner => FxBuildHasher.hash_one((declared.name, inner)),
                }
            }
            Some(declared) if is_strict => FxBuildHasher.hash_one((declared.name, written)),
            Some(declared) => {
                let value = |text: &[u8]| {
                    literal::float(text).map_or_else(|| FxBuildHasher.hash_one(text), f64::to_bits)
                };
                if declared
                    .default
                    .is_some_and(|default| value(default.as_bytes()) == value(written))
                {
                    continue;
                }
                FxBuildHasher.hash_one((declared.name, value(written)))
            }
        };
        sum = if is_strict {
            FxBuildHasher.hash_one((sum, own))
        } else {
            sum.wrapping_add(own)
        };
    }
    sum
}

fn cannot_drift(field: &FieldType) -> bool {
    let is_structure = field.owner.ends_with("LayerParameter") && STRUCTURE.contains(&field.name);
    is_structure || RIGHTLY_DIFFER.contains(&field.name) || WITHOUT_EFFECT.contains(&field.name)
}

/// Returns true if the two layers' settings are written identically, and also mean the same for their input shapes.
fn are_written_alike(pair: Pair, trained: NodeId, other: NodeId) -> bool {
    let [theirs, own] = [layer_at(pair.trained, trained), layer_at(pair.other, other)];
    let plan = &pair.other.plans[other];
    let rank = |net: &Analysis, id| net.bottom_shape(id, 0).rank();
    let uses_batch_statistics = || {
        own.settings("batch_norm_param")
            .flag("use_global_stats")
            .is_some_and(|given| !given.value)
    };
    plan.family != Family::Data
        && rank(pair.trained, trained) == rank(pair.other, other)
        && (theirs.format, theirs.tops.len()) == (own.format, own.tops.len())
        && digest(theirs.block, true) == digest(own.block, true)
        && !(plan.operation == Operation::BatchNorm && uses_batch_statistics())
}

fn has_effect(setting: &Setting) -> bool {
    !setting
        .declared
        .is_some_and(|field| WITHOUT_EFFECT.contains(&field.name))
}

fn is_for_training(path: &str) -> bool {
    FOR_TRAINING.contains(&path)
        || names_in(path)
            .next()
            .is_some_and(|first| FOR_TRAINING.contains(&first))
}

fn can_drift(path: &str, setting: &Setting) -> bool {
    has_effect(setting)
        && !setting.is_filler
        && !is_for_training(path)
        && !names_in(path).any(|name| RIGHTLY_DIFFER.contains(&name))
}

pub fn layer_changes(pair: Pair, trained: NodeId, other: NodeId) -> Vec<SettingChange> {
    if pair.scope == Scope::Drift && are_written_alike(pair, trained, other) {
        return Vec::new();
    }
    let mut sides = [
        Side::new(pair.trained, trained),
        Side::new(pair.other, other),
    ];
    resolve::both(&mut sides, pair.scope);
    let [theirs, own] = sides;
    let is_known = theirs.is_known() && own.is_known();
    let is_faulty = theirs.plan.is_known && !theirs.plan.is_valid;
    let places = [theirs.layer.name.span, own.layer.name.span];
    let mut changes = Vec::new();
    for entry in differing([&theirs.settings, &own.settings]) {
        let SettingPair { path, given, sides } = entry;
        let counts = match pair.scope {
            Scope::Whole => has_effect(given),
            Scope::Drift => {
                // An unknown field has no known default, so it cannot be compared if one layer omits it.
                let is_open = given.is_written
                    && given.declared.is_none()
                    && sides.iter().any(Option::is_none);
                let was_never_trained = is_faulty && entry.texts()[0] == UNSET;
                can_drift(path, given) && !is_open && !was_never_trained
            }
        };
        if counts {
            // Ignore fillers as training-only just for known layer types. An unknown type might run its filler in every
            // forward pass.
            changes
                .push(entry.change(places, is_for_training(path) || given.is_filler && is_known));
        }
    }
    if pair.scope == Scope::Drift {
        changes.extend(batch_statistics(&theirs, &own));
    }
    changes
}

/// Reports `use_global_stats: false` in a deploy net. A deployed BatchNorm should use its stored statistics.
fn batch_statistics(theirs: &Side, own: &Side) -> Option<SettingChange> {
    const PATH: &str = "batch_norm_param.use_global_stats";
    if own.net.is_training() || own.get(PATH) != Some("false") {
        return None;
    }
    SettingChange::of_fact(
        "use_global_stats",
        Value::new(theirs.get(PATH).unwrap_or("true"), theirs.place(&[PATH])),
        Value::new("false", own.place(&[PATH])),
    )
}

/// Returns the differences in net-level settings.
pub fn net_changes(pair: Pair) -> Vec<SettingChange> {
    let nets = [pair.trained.net.block, pair.other.net.block];
    let places = nets.map(|net| net.head());
    let [theirs, own] = nets.map(|net| fields::read(net, &NET_STRUCTURE));
    let mut changes: Vec<SettingChange> = differing([&theirs, &own])
        .iter()
        .filter(|entry| has_effect(entry.given))
        .map(|entry| entry.change(places, is_for_training(entry.path)))
        .collect();
    let fact = |name, of: fn(&Analysis) -> &'static str| {
        SettingChange::of_fact(
            name,
            Value::new(of(pair.trained), places[0]),
            Value::new(of(pair.other), places[1]),
        )
    };
    changes.extend(fact("phase", |net| {
        if net.is_training() { "TRAIN" } else { "TEST" }
    }));
    changes.extend(fact("Caffe aborts", |net| {
        if super::aborts(net) { "yes" } else { "no" }
    }));
    changes
}

/// A setting that at least one of the two blocks has.
#[derive(Clone, Copy)]
struct SettingPair<'s> {
    path: &'s str,
    given: &'s Setting,
    sides: [Option<&'s Setting>; 2],
}

fn differing(both: [&Settings; 2]) -> Vec<SettingPair<'_>> {
    let paths: BTreeSet<&String> = both.iter().flat_map(|settings| settings.keys()).collect();
    let mut entries: Vec<SettingPair> = Vec::new();
    for path in paths {
        let sides = both.map(|settings| settings.get(path));
        let Some(given) = sides[1].or(sides[0]) else {
            continue;
        };
        let entry = SettingPair { path, given, sides };
        let [theirs, own] = entry.texts();
        if theirs == own {
            continue;
        }
        // If only one layer has a block, report the differing field inside it, not the block itself.
        let is_holder = |last: &SettingPair| {
            let rest = path.strip_prefix(last.path);
            last.given.text == GIVEN && rest.is_some_and(|rest| rest.starts_with('.'))
        };
        if has_effect(given) && !given.is_filler && entries.last().is_some_and(is_holder) {
            entries.pop();
        }
        entries.push(entry);
    }
    entries
}

impl SettingPair<'_> {
    fn texts(self) -> [String; 2] {
        self.sides
            .map(|side| side.map_or_else(|| self.given.if_absent(), |setting| setting.text.clone()))
    }

    /// Builds the `SettingChange`. If one of the two layers omits the field, its span is taken from `places`.
    fn change(self, places: [Span; 2], only_affects_training: bool) -> SettingChange {
        let value = |side: usize| {
            let span = self.sides[side].map_or(places[side], |setting| setting.span);
            Value::new(&self.texts()[side], span)
        };
        // Show a known field without the name of its block.
        let is_known = self.given.declared.is_some() || !self.given.is_written;
        let inner = self.path.split_once('.').filter(|_| is_known);
        SettingChange {
            name: inner.map_or(self.path, |(_, name)| name).to_owned(),
            declared: self.given.declared,
            only_affects_training,
            trained: value(0),
            other: value(1),
        }
    }
}

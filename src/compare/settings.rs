//! A layer's settings as Caffe reads them, with defaults and spellings resolved.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::{Pair, Scope, layer_at};
use crate::analysis::Analysis;
use crate::graph::NodeId;
use crate::layers::Operation;
use crate::model::{Block, Layer};
use crate::schema::{FieldKind, FieldType};
use crate::source::Span;
use crate::wording::quoted;

/// They change how a layer is trained or which library runs it, and not what it computes.
const WITHOUT_EFFECT: [&str; 9] = [
    "engine",
    "force_nd_im2col",
    "use_global_stats",
    "moving_average_fraction",
    "bn_mode",
    "frozen",
    "momentum",
    "transform_param",
    "save_output_param",
];
/// Compared through the window that they amount to.
const WINDOW_STARTS: [&str; 6] = [
    "kernel_",
    "stride",
    "pad",
    "dilation",
    "hole",
    "global_pooling",
];
const WINDOW_PARTS: [&str; 4] = ["kernel_size", "stride", "pad", "dilation"];
const OLD_AXES: [&str; 2] = ["concat_dim", "slice_dim"];
const ABSENT: &str = "none";

pub struct Change {
    pub name: &'static str,
    /// Where it is a field, and not a fact such as a window.
    pub declared: Option<&'static FieldType>,
    pub trained: Value,
    pub other: Value,
}

#[derive(Clone)]
pub struct Value {
    pub text: String,
    pub span: Span,
}

struct Given {
    declared: &'static FieldType,
    values: Vec<String>,
    span: Span,
}

/// By the name of the block and of the field.
type Settings = BTreeMap<(&'static str, &'static str), Given>;

fn settings(layer: &Layer) -> Settings {
    let mut found = Settings::new();
    for (id, _, declared) in layer.block.fields() {
        if declared.name.ends_with("_param") && declared.message().is_some() && has_effect(declared)
        {
            collect(layer.block.child(id), declared.name, &mut found);
        }
    }
    found
}

fn has_effect(field: &FieldType) -> bool {
    !WITHOUT_EFFECT.contains(&field.name) && !field.name.contains("filler")
}

fn collect(block: Block, holder: &'static str, found: &mut Settings) {
    for (id, field, declared) in block
        .fields()
        .filter(|(_, _, declared)| has_effect(declared))
    {
        if declared.message().is_some() {
            collect(block.child(id), declared.name, found);
            continue;
        }
        let name = if OLD_AXES.contains(&declared.name) {
            "axis"
        } else {
            declared.name
        };
        found.entry((holder, name)).or_insert_with(|| Given {
            declared,
            values: values(block, declared),
            span: field.span(),
        });
    }
}

fn values(block: Block, declared: &FieldType) -> Vec<String> {
    let name = declared.name;
    match declared.kind {
        FieldKind::Float => block
            .floats(name)
            .map(|given| given.value.to_string())
            .collect(),
        FieldKind::Bool => block
            .flags(name)
            .map(|given| given.value.to_string())
            .collect(),
        FieldKind::Text => block
            .texts(name)
            .map(|given| quoted(&given.value))
            .collect(),
        FieldKind::Enum(_) => block
            .choices(name)
            .map(|given| given.value.to_owned())
            .collect(),
        _ => block
            .ints(name)
            .map(|given| given.value.to_string())
            .collect(),
    }
}

fn default_of(declared: &FieldType) -> String {
    let default = declared.value_if_absent();
    match declared.kind {
        _ if declared.is_repeated => ABSENT.to_owned(),
        FieldKind::Float => default.parse::<f32>().unwrap_or_default().to_string(),
        FieldKind::Bool => (default == "true").to_string(),
        FieldKind::Text => quoted(default),
        FieldKind::Enum(_) => default.to_owned(),
        _ => declared.int_if_absent().to_string(),
    }
}

/// Equal for layers of one name and type whose settings are written alike.
pub fn fingerprint(layer: &Layer) -> u64 {
    fn hash(value: impl Hash) -> u64 {
        FxBuildHasher.hash_one(value)
    }
    let mut written = settings(layer);
    written.retain(|_, given| given.values != [default_of(given.declared)]);
    let settings: Vec<_> = written
        .iter()
        .map(|(name, given)| (name, &given.values))
        .collect();
    hash((&layer.name.value, &layer.kind.value, settings))
}

/// One layer's side of a comparison.
struct Side<'s, 'a> {
    net: &'s Analysis<'a>,
    id: NodeId,
    settings: Settings,
}

impl<'s, 'a> Side<'s, 'a> {
    fn new(net: &'s Analysis<'a>, id: NodeId) -> Self {
        Self {
            net,
            id,
            settings: settings(layer_at(net, id)),
        }
    }

    fn value(&self, key: (&'static str, &'static str), declared: &FieldType) -> Value {
        let given = self.settings.get(&key);
        let mut text = given.map_or_else(|| default_of(declared), |given| given.values.join(", "));
        if key.1 == "coeff"
            && given.is_some_and(|given| given.values.iter().all(|value| value == "1"))
        {
            text = ABSENT.to_owned();
        }
        if key.1.ends_with("axis")
            && let Ok(axis @ ..0) = text.parse::<i64>()
            && let Some(rank) = self.net.bottom_shape(self.id, 0).rank()
        {
            text = (axis + rank as i64).to_string();
        }
        let span = given.map_or(layer_at(self.net, self.id).name.span, |given| given.span);
        Value { text, span }
    }

    /// One of [`WINDOW_PARTS`], once if all axes have the same.
    fn window(&self, part: usize) -> Value {
        let windows = &self.net.plans[self.id].facts.windows;
        let mut sizes: Vec<String> = windows
            .iter()
            .map(|window| {
                [window.kernel, window.stride, window.pad, window.dilation][part].to_string()
            })
            .collect();
        if sizes.iter().all(|size| *size == sizes[0]) {
            sizes.truncate(1);
        }
        let mut fields = self.settings.iter();
        let given = fields.find(|((_, name), _)| name.starts_with(WINDOW_STARTS[part]));
        let span = given.map_or(layer_at(self.net, self.id).name.span, |(_, given)| {
            given.span
        });
        Value {
            text: sizes.join("×"),
            span,
        }
    }

    fn pools_globally(&self) -> bool {
        let given = self.settings.get(&("pooling_param", "global_pooling"));
        given.is_some_and(|given| given.values == ["true"])
    }

    /// A window as large as the input is global pooling spelled out.
    fn may_pool_globally(&self) -> bool {
        self.pools_globally() || !self.net.top_shape(self.id, 0).count_from(2).differs(1)
    }
}

pub fn changes(pair: Pair, trained: NodeId, other: NodeId, merges_batch_norm: bool) -> Vec<Change> {
    let theirs = Side::new(pair.trained, trained);
    let own = Side::new(pair.other, other);
    let mut changes = window_changes(&theirs, &own);
    // A Reshape names the batch and the image's size, which rightly differ.
    if pair.scope == Scope::Drift && pair.other.computes(other, Operation::Reshape) {
        return changes;
    }
    let keys: BTreeSet<_> = theirs
        .settings
        .keys()
        .chain(own.settings.keys())
        .copied()
        .collect();
    for key @ (holder, name) in keys {
        let Some(given) = own.settings.get(&key).or(theirs.settings.get(&key)) else {
            continue;
        };
        let is_window = matches!(holder, "convolution_param" | "pooling_param")
            && WINDOW_STARTS.iter().any(|start| name.starts_with(start));
        if is_window || merges_batch_norm && name == "bias_term" {
            continue;
        }
        changes.push(Change {
            name,
            declared: Some(given.declared),
            trained: theirs.value(key, given.declared),
            other: own.value(key, given.declared),
        });
    }
    changes.retain(|change| change.trained.text != change.other.text);
    changes
}

fn window_changes(theirs: &Side, own: &Side) -> Vec<Change> {
    let change = |name, trained, other| Change {
        name,
        declared: None,
        trained,
        other,
    };
    if theirs.pools_globally() || own.pools_globally() {
        if theirs.may_pool_globally() && own.may_pool_globally() {
            return Vec::new();
        }
        let flag = |side: &Side| Value {
            text: side.pools_globally().to_string(),
            ..side.window(0)
        };
        return vec![change("global_pooling", flag(theirs), flag(own))];
    }
    let parts = WINDOW_PARTS.iter().enumerate();
    let mut changes: Vec<_> = parts
        .map(|(part, name)| change(*name, theirs.window(part), own.window(part)))
        .collect();
    changes.retain(|change| {
        let [theirs, own] = [&change.trained.text, &change.other.text];
        theirs != own && !theirs.is_empty() && !own.is_empty()
    });
    changes
}

//! Compares the inputs and the preprocessing of two nets.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dataflow::Origin;
use super::settings::{SettingChange, Value, layer_changes};
use super::{Difference, Pair, Scope, layer_at};
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::{Family, Operation};
use crate::caffe::model::Layer;
use crate::text::syntax::literal;

/// The inputs of both nets: the tops of the data and input layers. They are matched by blob name, not as layers.
pub struct Inputs {
    theirs: Vec<Origin>,
    own: Vec<Origin>,
    /// Maps each input of the other net to the matching input of the trained net.
    pub twins: FxHashMap<Origin, Origin>,
    /// The inputs of the trained net that have a match.
    taken: FxHashSet<Origin>,
}

impl Inputs {
    pub fn new(pair: Pair) -> Self {
        let [theirs, own] = [inputs_of(pair, pair.trained), inputs_of(pair, pair.other)];
        let mut by_name: FxHashMap<&str, Origin> = theirs
            .iter()
            .map(|&input| (input.blob_name(pair.trained), input))
            .collect();
        let mut twins = FxHashMap::default();
        for &input in &own {
            twins.extend(
                by_name
                    .remove(input.blob_name(pair.other))
                    .map(|twin| (input, twin)),
            );
        }
        // Assume that the remaining inputs were renamed, and match them by order.
        if pair.scope == Scope::Whole {
            let taken: FxHashSet<Origin> = twins.values().copied().collect();
            let spare = theirs.iter().filter(|input| !taken.contains(input));
            let renamed = own.iter().filter(|input| !twins.contains_key(input));
            let pairs: Vec<_> = renamed.copied().zip(spare.copied()).collect();
            twins.extend(pairs);
        }
        let taken = twins.values().copied().collect();
        Self {
            theirs,
            own,
            twins,
            taken,
        }
    }

    pub fn has_twin(&self, trained: Origin) -> bool {
        self.taken.contains(&trained)
    }

    pub fn differences(&self, pair: Pair) -> Vec<Difference> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        for own in &self.own {
            let Some(theirs) = self.twins.get(own) else {
                continue;
            };
            let (trained, other) = (theirs.node, own.node);
            if seen.insert((trained, other))
                && (pair.scope == Scope::Whole || are_constants(pair, trained, other))
            {
                let changes = layer_changes(pair, trained, other).into_iter();
                let counted =
                    changes.filter(|change| pair.scope == Scope::Whole || is_of_filler(change));
                found.extend(counted.map(|change| Difference::Setting {
                    trained,
                    other,
                    change,
                }));
            }
        }
        if pair.scope == Scope::Whole {
            let own = self
                .own
                .iter()
                .map(|own| (self.twins.get(own).copied(), Some(*own)));
            let lost = self.theirs.iter().filter(|&&input| !self.has_twin(input));
            for (trained, other) in own.chain(lost.map(|&input| (Some(input), None))) {
                let shape = |net: &Analysis, input: Origin| net.top_shape(input.node, input.slot);
                if trained.map(|input| shape(pair.trained, input))
                    != other.map(|input| shape(pair.other, input))
                {
                    found.push(Difference::Input { trained, other });
                }
            }
        }
        found
    }
}

fn inputs_of(pair: Pair, net: &Analysis) -> Vec<Origin> {
    let sources = net
        .layers()
        .filter(|&(id, layer)| layer.bottoms.is_empty() && !pair.counts(net, id));
    sources
        .flat_map(|(node, layer)| (0..layer.tops.len()).map(move |slot| Origin { node, slot }))
        .collect()
}

/// Returns true if both layers are DummyData layers that produce constants. DummyData can also be a placeholder for images.
fn are_constants(pair: Pair, trained: NodeId, other: NodeId) -> bool {
    let is_constant = |net: &Analysis, id: NodeId| {
        layer_at(net, id).block.has("dummy_data_param")
            && !net.computes(id, Operation::Input)
            && net.batch.is_none_or(|batch| batch.node != id)
    };
    is_constant(pair.trained, trained) && is_constant(pair.other, other)
}

fn is_of_filler(change: &SettingChange) -> bool {
    change
        .declared
        .is_some_and(|field| field.owner == "FillerParameter")
}

/// Returns the differences in preprocessing, each with the other net's data layer.
pub fn preprocessing_changes(pair: Pair) -> Vec<(NodeId, SettingChange)> {
    let mut found = Vec::new();
    let mut sources = Vec::new();
    if let Some((trained, other)) = pair.trained.batch.zip(pair.other.batch) {
        sources.push((trained.node, other.node));
    }
    let inputs = Inputs::new(pair);
    let same_name: Vec<_> = inputs
        .own
        .iter()
        .filter(|own| own.slot == 0)
        .filter_map(|own| Some((inputs.twins.get(own)?.node, own.node)))
        .collect();
    // Pair the two nets' first data layers, unless the other net's layer already has a match by blob name.
    sources.retain(|&(_, first)| same_name.iter().all(|&(_, other)| other != first));
    for (trained, other) in sources.into_iter().chain(same_name) {
        found.extend(
            sample_changes(pair, trained, other)
                .into_iter()
                .map(|change| (other, change)),
        );
    }
    found
}

fn sample_changes(pair: Pair, trained: NodeId, other: NodeId) -> Vec<SettingChange> {
    let theirs = layer_at(pair.trained, trained);
    let own = layer_at(pair.other, other);
    let mut changes = Vec::new();
    let has_fixed_size = pair
        .other
        .plans
        .iter()
        .any(|plan| plan.family == Family::Dense);
    if has_fixed_size
        && let Some((theirs, own)) = size(pair.trained, trained).zip(size(pair.other, other))
    {
        changes.extend(SettingChange::of_fact("size", theirs, own));
    }
    let transforms =
        |net: &Analysis, id: NodeId| net.plans[id].is_valid && !net.plans[id].is_declared;
    if transforms(pair.trained, trained)
        && transforms(pair.other, other)
        && theirs.kind.value == own.kind.value
    {
        changes.extend(SettingChange::of_fact("scale", scale(theirs), scale(own)));
        // Do not compare a `mean_file` with a `mean_value`, because the file may hold the same values.
        let has = |layer: &Layer, field| layer.transform(field).has(field);
        let mixes = |left, right| has(left, "mean_file") && has(right, "mean_value");
        // A mean file must have the size of the stored images, so padded training images need a different file.
        let is_cropped = |layer: &Layer| has(layer, "mean_file") && has(layer, "crop_size");
        let needs_own_file = is_cropped(theirs) && has(own, "mean_file") && !is_cropped(own);
        if !mixes(theirs, own)
            && !mixes(own, theirs)
            && !needs_own_file
            && !have_close_means(theirs, own)
        {
            changes.extend(SettingChange::of_fact("mean", mean(theirs), mean(own)));
        }
    }
    changes
}

/// Returns true if the means differ by at most one grey level, as from rounding. That does not affect accuracy.
fn have_close_means(theirs: &Layer, own: &Layer) -> bool {
    let means = |layer: &Layer| {
        Vec::from_iter(
            layer
                .transform("mean_value")
                .floats("mean_value")
                .map(|mean| mean.value),
        )
    };
    let (theirs, own) = (means(theirs), means(own));
    let is_close =
        |(left, right): (&f32, &f32)| (left - right).abs() <= 1.0 && left.min(*right) > 16.0;
    !own.is_empty() && own.len() == theirs.len() && theirs.iter().zip(&own).all(is_close)
}

fn size(net: &Analysis, id: NodeId) -> Option<Value> {
    let sides = net.top_shape(id, 0).tail(2);
    sides.count().get()?;
    let span = layer_at(net, id)
        .transform("crop_size")
        .place_of("crop_size");
    Some(Value {
        text: sides.to_string(),
        span,
    })
}

fn scale(layer: &Layer) -> Value {
    let block = layer.transform("scale");
    Value {
        text: block.float_or_default("scale").to_string(),
        span: block.place_of("scale"),
    }
}

fn mean(layer: &Layer) -> Value {
    const MOST_CHANNELS: usize = 4;
    if let Some(file) = layer.transform("mean_file").text("mean_file") {
        return Value {
            text: literal::quote(&file.value),
            span: file.span,
        };
    }
    let block = layer.transform("mean_value");
    let mut values: Vec<String> = block
        .floats("mean_value")
        .map(|given| given.value.to_string())
        .collect();
    // A video layer repeats the means for each frame, and the frame count can differ. Keep only one frame's values.
    let repeats = |period: &usize| {
        values
            .chunks(*period)
            .all(|chunk| chunk == &values[..*period])
    };
    let period = (1..=MOST_CHANNELS.min(values.len())).find(repeats);
    values.truncate(period.unwrap_or(values.len()));
    let text = if values.is_empty() {
        "0".to_owned()
    } else {
        values.join(", ")
    };
    Value {
        text,
        span: block.place_of("mean_value"),
    }
}

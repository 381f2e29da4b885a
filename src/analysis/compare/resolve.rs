//! Normalises the settings of two layers, so that different spellings of the same behaviour compare equal.
//!
//! A step that needs extra information, such as a shape, runs only if both layers have it. All other settings are
//! compared as written.

use super::fields::{UNSET, float, names_in};
use super::side::{Side, are_equal};
use super::{Scope, phase_of, windows};
use crate::caffe::forks::{Dialect, Stability};
use crate::caffe::layers::facts::Storage;
use crate::caffe::layers::{Family, LayerType, Operation, data_source};
use crate::caffe::model::{Format, Phase};
use crate::text::syntax::literal;

pub fn both(sides: &mut [Side; 2], scope: Scope) {
    if sides.iter().all(Side::is_known) {
        for side in sides.iter_mut() {
            legacy_names(side);
            unread(side);
            lists(side);
            normalization(side);
        }
        axes(sides, scope);
        layouts(sides, scope);
        broadcast(sides);
        windows::resolve(sides, scope);
    }
    let are_inputs = sides
        .iter()
        .all(|side| side.plan.operation == Operation::Input);
    let are_valid = sides.iter().all(|side| side.plan.is_valid);
    for side in sides {
        if are_inputs {
            // Remove the shape fields, because `Inputs` compares the shapes blob by blob.
            if are_valid {
                ["input_param", "input_dim", "input_shape"]
                    .iter()
                    .for_each(|path| side.remove(path));
            }
        } else if scope == Scope::Whole || side.plan.family == Family::Plumbing {
            // Caffe adds a top to a loss that declares none.
            side.set(
                "tops",
                side.layer.tops.len().max(side.plan.gradient.is_loss.into()),
            );
        }
        if scope == Scope::Whole {
            phase(side);
            loss_weights(side);
            rates(side);
            samples(side);
        }
    }
}

fn legacy_names(side: &mut Side) {
    side.rename("concat_param.concat_dim", "concat_param.axis");
    side.rename("slice_param.slice_dim", "slice_param.axis");
    if side.layer.format != Format::V1 {
        return;
    }
    for block in ["data_param", "image_data_param", "window_data_param"] {
        for field in ["scale", "mean_file", "crop_size", "mirror"] {
            side.rename(
                &format!("{block}.{field}"),
                &format!("transform_param.{field}"),
            );
        }
    }
}

/// Removes the settings that the layer is known to ignore.
fn unread(side: &mut Side) {
    let is_im2col = side.plan.family == Family::Convolution && side.plan.weights.is_empty();
    if is_im2col && side.plan.is_valid {
        for field in ["num_output", "group", "bias_term"] {
            side.remove(&format!("convolution_param.{field}"));
        }
    }
    if side.get("eltwise_param.operation") == Some("MAX") {
        side.remove("eltwise_param.coeff");
    }
    // Skip layers that are not standard: in a fork, any layer might read any settings block.
    let layer = side.layer;
    let stock = Dialect::stock();
    let is_stock = layer.is_sure_of(Stability::Stable)
        && stock.variant(&layer.kind.value).is_some()
        && side.plan.family != Family::Data;
    let Some(known) = LayerType::of(layer).filter(|_| is_stock) else {
        return;
    };
    for (.., field) in layer.block.fields() {
        let is_block = field.message().is_some() && !field.is_repeated;
        if is_block
            && stock.schema().has_field("LayerParameter", field.name)
            && !known.settings.contains(&field.name)
        {
            side.remove(field.name);
        }
    }
}

/// Shortens a list of equal values to one value, and removes it if that value is the default.
fn lists(side: &mut Side) {
    let lists = [
        ("eltwise_param.coeff", "1"),
        ("crop_param.offset", "0"),
        ("transform_param.mean_value", "0"),
    ];
    for (path, neutral) in lists {
        let Some(list) = side.settings.get_mut(path) else {
            continue;
        };
        let mut values = list.text.split(", ");
        let first = values.next().unwrap_or_default().to_owned();
        if !values.all(|value| value == first) {
            continue;
        }
        if first == neutral {
            side.remove(path);
        } else {
            list.text = first;
        }
    }
}

/// Resolves a loss's normalisation mode. `normalization` overrides the older `normalize`, and each loss has its own
/// default.
fn normalization(side: &mut Side) {
    const NEW: &str = "loss_param.normalization";
    const OLD: &str = "loss_param.normalize";
    let default = match side.plan.operation {
        Operation::SoftmaxLoss | Operation::MultiBoxLoss => "VALID",
        Operation::SigmoidLoss => "BATCH_SIZE",
        _ => {
            // For another layer, mark `normalization` as explicitly set, because it overrides `normalize` even at its
            // default value.
            if let (Some(mode), Some(_)) = (side.get(NEW).map(str::to_owned), side.get(OLD)) {
                side.set(NEW, mode);
            }
            return;
        }
    };
    let mode = match (side.get(NEW), side.get(OLD)) {
        (Some(mode), _) => mode,
        (None, Some("true")) => "VALID",
        (None, Some(_)) => "BATCH_SIZE",
        (None, None) => default,
    };
    let ignores_nothing = side.plan.operation != Operation::MultiBoxLoss
        && side.get("loss_param.ignore_label").is_none();
    let has_one_label_each = side.plan.operation == Operation::SoftmaxLoss
        && side.get("softmax_param.axis").is_none()
        && side.input().count_from(2).get() == Some(1);
    let counts_every_label = mode == "FULL" || mode == "BATCH_SIZE" && has_one_label_each;
    let mode = if counts_every_label && ignores_nothing {
        "VALID"
    } else {
        mode
    }
    .to_owned();
    side.set_at(NEW, mode, side.place(&[NEW, OLD]));
    side.remove(OLD);
}

/// Converts negative axes to positive ones. Reshape is skipped, because it counts axes differently and is compared by
/// its output.
fn axes(sides: &mut [Side; 2], scope: Scope) {
    if sides[0].plan.operation == Operation::Reshape {
        return;
    }
    let mut ranks = sides.each_ref().map(|side| side.input().rank());
    if scope == Scope::Drift {
        ranks = [ranks[0].or(ranks[1]), ranks[1].or(ranks[0])];
    }
    let [Some(their_rank), Some(own_rank)] = ranks else {
        return;
    };
    let written: Vec<_> = sides
        .iter()
        .flat_map(|side| &side.settings)
        .filter(|(path, setting)| {
            setting.declared.is_some() && matches!(names_in(path).nth(1), Some("axis" | "end_axis"))
        })
        .map(|(path, setting)| (path.clone(), setting.if_absent()))
        .collect();
    for (path, default) in written {
        for (side, rank) in sides.iter_mut().zip([their_rank, own_rank]) {
            if let Ok(axis @ ..0) = side.get(&path).unwrap_or(&default).parse::<i64>() {
                side.set(&path, axis + rank as i64);
            } else if side.get(&path).is_none() {
                side.set(&path, &default);
            }
        }
    }
}

/// Removes the settings that only describe the output shape, if they make no real difference.
fn layouts(sides: &mut [Side; 2], scope: Scope) {
    let [theirs, own] = &*sides;
    let mut tops = 0..theirs.layer.tops.len().max(own.layer.tops.len());
    let have_equal_tops = tops.all(|slot| {
        are_equal(
            &theirs.net.top_shape(theirs.id, slot),
            &own.net.top_shape(own.id, slot),
        )
    });
    // A Reshape's dims can include the batch size and image size, which may differ. Compare only its effect on one
    // sample.
    let names_the_input = scope == Scope::Drift && own.plan.operation == Operation::Reshape;
    let keeps_batch = |side: &Side| are_equal(&side.input().head(1), &side.output().head(1));
    let gets_equal_samples = keeps_batch(theirs)
        && keeps_batch(own)
        && are_equal(&theirs.input().tail(1), &own.input().tail(1));
    let shows_samples = names_the_input
        && gets_equal_samples
        && theirs.output().tail(1).differs(&own.output().tail(1));
    for side in sides {
        if shows_samples {
            let span = side.place(&["reshape_param.shape.dim"]);
            side.set_at("output shape", side.output().tail(1), span);
        }
        if have_equal_tops || names_the_input {
            for path in ["reshape_param", "flatten_param", "slice_param.slice_point"] {
                side.remove(path);
            }
        }
    }
}

/// Removes `num_axes` of Scale and Bias layers from the comparison where it cannot change the result.
fn broadcast(sides: &mut [Side; 2]) {
    let ranks = sides
        .each_ref()
        .map(|side| side.plan.weights.first()?.shape.rank());
    let has_operand = sides
        .iter()
        .all(|side| side.plan.is_valid && side.layer.bottoms.len() == 2);
    if has_operand || ranks[0].is_some() && ranks[0] == ranks[1] {
        for side in sides {
            side.remove("scale_param.num_axes");
            side.remove("bias_param.num_axes");
        }
    }
}

fn phase(side: &mut Side) {
    const STATISTICS: &str = "batch_norm_param.use_global_stats";
    let phase = phase_of(side.net, side.layer);
    if phase == side.net.state.phase {
        side.remove("phase");
    }
    if side.plan.operation == Operation::BatchNorm && side.get(STATISTICS).is_none() {
        side.set(STATISTICS, phase == Phase::Test);
    }
}

fn loss_weights(side: &mut Side) {
    if !side.is_known() {
        return;
    }
    let mut weights: Vec<f32> = side
        .layer
        .loss_weights
        .iter()
        .map(|given| given.value)
        .collect();
    if weights.is_empty() {
        weights.push(if side.plan.gradient.is_loss { 1.0 } else { 0.0 });
    }
    while weights.len() > 1 && weights.last() == Some(&0.0) {
        weights.pop();
    }
    side.set("loss_weight", listed(weights));
}

fn rates(side: &mut Side) {
    let layer = side.layer;
    let blobs = 0..side.plan.weights.len().max(layer.params.len());
    let decay = |blob: usize| layer.params.get(blob)?.decay_mult.map(|given| given.value);
    side.set(
        "lr_mult",
        listed(blobs.clone().map(|blob| layer.lr_mult(blob))),
    );
    side.set(
        "decay_mult",
        listed(blobs.map(|blob| decay(blob).unwrap_or(1.0))),
    );
}

fn listed(values: impl IntoIterator<Item = f32>) -> String {
    let texts: Vec<String> = values.into_iter().map(float).collect();
    if texts.is_empty() {
        UNSET.to_owned()
    } else {
        texts.join(", ")
    }
}

/// Adds two more settings of a data layer to the comparison: the effective batch size, and the HDF5 dataset names.
fn samples(side: &mut Side) {
    if let Some(batch) = side.net.batch.filter(|batch| batch.node == side.id) {
        // The user may have overridden the batch size.
        let written = side.settings.values_mut();
        for setting in written.filter(|setting| {
            setting
                .declared
                .is_some_and(|field| field.name == "batch_size")
        }) {
            setting.text = batch.size.to_string();
        }
    }
    if data_source(side.layer).is_some_and(|source| source.storage == Storage::Hdf5List) {
        let names: Vec<String> = side
            .layer
            .tops
            .iter()
            .map(|top| literal::quote(&top.value))
            .collect();
        side.set("datasets", names.join(", "));
    }
}

//! Removes the layers and fields that only training needs.

use rustc_hash::FxHashSet;

use super::outputs::Outputs;
use super::text::Editor;
use crate::analysis::shapes::Analysis;
use crate::base::wording::{listed, quoted};
use crate::caffe::layers::Operation;
use crate::caffe::model::{Format, Layer, Phase, State};

const NET_FIELDS: [&str; 3] = ["state", "force_backward", "debug_info"];
const LAYER_FIELDS: [&str; 6] = [
    "include",
    "exclude",
    "loss_weight",
    "propagate_down",
    "blobs_lr",
    "weight_decay",
];

pub fn strip(analysis: &Analysis, outputs: &Outputs, editor: &mut Editor, notes: &mut Vec<String>) {
    editor.remove_fields(analysis.net.block, &NET_FIELDS);
    let trained = trained_names(analysis);
    let mut kept = FxHashSet::default();
    let mut on_batch_statistics = Vec::new();
    for (id, layer) in analysis.layers() {
        if !outputs.is_live[id] || editor.has_replaced(layer) {
            continue;
        }
        kept.insert(layer.block.span());
        editor.remove_fields(layer.block, &LAYER_FIELDS);
        if analysis.computes(id, Operation::Split) && layer.bottoms.len() == layer.tops.len() {
            let tops = &analysis.graph.node(id).tops;
            strip_unused_pairs(layer, |slot| outputs.is_needed[tops[slot]], editor);
        }
        editor.remove_fields(
            layer.settings("detection_output_param"),
            &["save_output_param"],
        );
        // Keep the fillers of a constant or untrained layer, because they are its only source of values.
        if !layer.block.has("dummy_data_param") && trained.contains(&*layer.name.value) {
            editor.remove_fillers(layer.block);
        }
        let is_batch_norm = analysis.computes(id, Operation::BatchNorm);
        strip_params(layer, is_batch_norm, editor);
        let statistics = layer.settings("batch_norm_param");
        if statistics
            .flag("use_global_stats")
            .is_some_and(|flag| !flag.value)
        {
            if analysis.is_training() {
                editor.remove_fields(statistics, &["use_global_stats"]);
            } else {
                on_batch_statistics.push(quoted(&layer.name.value));
            }
        }
    }
    for layer in &analysis.net.layers {
        if !kept.contains(&layer.block.span()) && !editor.has_replaced(layer) {
            editor.replace(layer, &[]);
        }
    }
    if !on_batch_statistics.is_empty() {
        notes.push(format!(
            "kept use_global_stats: false, because the TEST net has it. It normalises each batch with its own \
             statistics, so you may want to remove it from {}",
            listed(on_batch_statistics, "and")
        ));
    }
}

/// Removes the unused bottom/top pairs of TSN's Gather layer, which passes the labels through next to the features.
fn strip_unused_pairs(layer: &Layer, is_needed: impl Fn(usize) -> bool, editor: &mut Editor) {
    for name in ["bottom", "top"] {
        let fields = layer
            .block
            .fields()
            .filter(|(.., declared)| declared.name == name);
        for (slot, (_, field, _)) in fields.take(layer.tops.len()).enumerate() {
            if !is_needed(slot) && !field.in_list {
                editor.remove(field);
            }
        }
    }
}

/// Returns the names of the layers whose weights training saves.
fn trained_names<'a>(analysis: &Analysis<'a>) -> FxHashSet<&'a str> {
    let training = State {
        phase: Phase::Train,
        ..analysis.state.clone()
    };
    let layers = analysis.net.layers.iter();
    layers
        .filter(|layer| layer.is_in(&training) || !layer.is_in(&analysis.state))
        .map(|layer| &*layer.name.value)
        .collect()
}

/// Removes the `param` blocks, except for shared ones. Caffe matches the blocks by position, so the blocks before a
/// shared one stay too.
fn strip_params(layer: &Layer, is_batch_norm: bool, editor: &mut Editor) {
    if layer.format == Format::V1 {
        return;
    }
    let params: Vec<_> = layer
        .block
        .fields()
        .filter(|(_, _, declared)| declared.name == "param")
        .collect();
    let last_shared = params
        .iter()
        .rposition(|&(id, ..)| layer.block.child(id).has("name"));
    for (position, &(id, field, _)) in params.iter().enumerate() {
        let stays = last_shared.is_some_and(|last| position <= last || field.in_list);
        if !stays {
            editor.remove(field);
        } else if !is_batch_norm {
            // Only BatchNorm keeps its multipliers, because it aborts on a param block without lr_mult: 0.
            editor.remove_fields(layer.block.child(id), &["lr_mult", "decay_mult"]);
        }
    }
}

//! Builds the fix that brings vanishing or exploding activations back to a normal magnitude.

use super::signal::names;
use crate::analysis::signal::{Changes, Filler, UNIT_SCALE, pixel_scale};
use crate::base::finding::Edit;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::effect::Effect;
use crate::caffe::model::Format;
use crate::lint::rules::prelude::*;

/// Returns the filler block for a layer's blob. For shared weights, this is the filler of the layer that owns them.
pub(super) fn filler_of<'a>(
    analysis: &Analysis<'a>,
    id: NodeId,
    index: usize,
) -> Option<Block<'a>> {
    let (owner, index) = *analysis.borrowed.get(&(id, index)).unwrap_or(&(id, index));
    analysis.filler(owner, index)
}

/// Adds the fix to the finding, and makes its changes the advice.
pub(super) fn with_fix(
    mut finding: Finding,
    model: &Model,
    analysis: &Analysis,
    changes: &Changes,
) -> Finding {
    let mut edits = Vec::new();
    for (id, layer) in analysis.layers() {
        if let Some(filler) = changes.fillers.get(&id) {
            edits.extend(refill(analysis, id, layer, *filler));
        }
        if changes.zeroed_biases.contains(&id) {
            let text = "bias_filler { type: \"constant\" value: 0 }";
            edits.extend(filler_of(analysis, id, 1).map(|filler| Edit::new(filler.span(), text)));
        }
        if changes.batch_statistics.contains(&id) {
            let settings = layer.settings("batch_norm_param");
            edits.extend(
                settings
                    .has("use_global_stats")
                    .then(|| Edit::new(settings.place_of("use_global_stats"), "")),
            );
        }
        if changes.rectified.contains(&id) {
            let relu = if layer.format == Format::V1 {
                "RELU"
            } else {
                "\"ReLU\""
            };
            edits.push(Edit::new(layer.kind.span, relu));
        }
    }
    let own = &analysis.net.block.document.source;
    let mut edits: Vec<_> = edits.into_iter().map(|edit| (own, edit)).collect();
    for layer in rescaled_layers(model, analysis, changes) {
        let source = &layer.block.document.source;
        edits.extend(rescale(layer).into_iter().map(|edit| (source, edit)));
    }
    if edits.is_empty() {
        return finding;
    }
    let title = format!("Use {}", listed(describe(changes), "and"));
    finding.help.set_steps(instructions(analysis, changes));
    finding.fix(Fix::in_files(title, edits))
}

/// Returns one sentence for each change, with the layers to change.
fn instructions(analysis: &Analysis, changes: &Changes) -> Vec<String> {
    let mut steps: Vec<String> = Vec::new();
    let mut add = |action: &str, mut ids: Vec<NodeId>, rest: &str| {
        ids.sort_unstable();
        if !ids.is_empty() {
            steps.push(format!("{action} in {}{rest}.", names(analysis, &ids)));
        }
    };
    for filler in [Filler::Msra, Filler::Xavier] {
        let users = changes.fillers.iter().filter(|(_, used)| **used == filler);
        let action = format!("Use the {} weight filler", filler.name());
        add(&action, users.map(|(id, _)| *id).collect(), "");
    }
    let scale = format!("Set scale: {UNIT_SCALE} (1/128)");
    for (action, ids, rest) in [
        ("Set the bias filler to 0", &changes.zeroed_biases, ""),
        (
            &scale,
            &changes.rescaled,
            ", and use the same scale when you test and deploy the net",
        ),
        ("Remove use_global_stats", &changes.batch_statistics, ""),
        (
            "Change the type from Sigmoid to ReLU",
            &changes.rectified,
            ", here and in the deploy net",
        ),
    ] {
        add(action, ids.iter().copied().collect(), rest);
    }
    steps
}

fn describe(changes: &Changes) -> Vec<String> {
    let mut parts = Vec::new();
    for filler in [Filler::Msra, Filler::Xavier] {
        let count = changes
            .fillers
            .values()
            .filter(|&&used| used == filler)
            .count();
        if count > 0 {
            parts.push(format!(
                "the {} filler in {}",
                filler.name(),
                counted(count, "layer")
            ));
        }
    }
    let others = [
        (&changes.zeroed_biases, "a bias of 0".to_owned()),
        (
            &changes.rescaled,
            format!("scale: {UNIT_SCALE} in the data layer"),
        ),
        (
            &changes.batch_statistics,
            "the statistics of each batch".to_owned(),
        ),
        (&changes.rectified, "ReLU in place of Sigmoid".to_owned()),
    ];
    let made = others.into_iter().filter(|(layers, _)| !layers.is_empty());
    parts.extend(made.map(|(_, text)| text));
    parts
}

fn refill(analysis: &Analysis, id: NodeId, layer: &Layer, filler: Filler) -> Vec<Edit> {
    let Some(old) =
        filler_of(analysis, id, 0).filter(|_| !analysis.borrowed.contains_key(&(id, 0)))
    else {
        return Vec::new();
    };
    let body = format!("{{ type: \"{}\" }}", filler.name());
    if old.exists() {
        return vec![Edit::new(old.span(), format!("weight_filler {body}"))];
    }
    // A missing filler block has the span of its parent block, so use that span to find the parent.
    let mut blocks = layer
        .block
        .fields()
        .map(|(field, ..)| layer.block.child(field));
    let settings = blocks.find(|block| block.head() == old.head());
    edits_of(settings.and_then(|settings| settings.insertion("weight_filler", &body)))
}

/// Returns the data layers to rescale, including the test nets' data layers that have the same scale.
fn rescaled_layers<'m>(
    model: &'m Model,
    analysis: &Analysis,
    changes: &Changes,
) -> Vec<&'m Layer<'m>> {
    let trained = changes
        .rescaled
        .iter()
        .filter_map(|&id| analysis.graph.node(id).layer);
    let scales: Vec<f64> = trained.map(pixel_scale).collect();
    let mut layers: Vec<&Layer> = Vec::new();
    for net in &model.analyses {
        for (id, layer) in net.layers() {
            let is_alike =
                net.plans[id].effect == Effect::Pixels && scales.contains(&pixel_scale(layer));
            if is_alike && !layers.iter().any(|&other| std::ptr::eq(other, layer)) {
                layers.push(layer);
            }
        }
    }
    layers
}

fn rescale(layer: &Layer) -> Vec<Edit> {
    let transform = layer.transform("scale");
    let scale = UNIT_SCALE.to_string();
    match transform.float("scale") {
        Some(given) => vec![Edit::new(given.span, scale)],
        None if transform.exists() => edits_of(transform.insertion("scale", &scale)),
        None => edits_of(
            layer
                .block
                .insertion("transform_param", &format!("{{ scale: {scale} }}")),
        ),
    }
}

fn edits_of(fix: Option<Fix>) -> Vec<Edit> {
    fix.map_or_else(Vec::new, Fix::into_edits)
}

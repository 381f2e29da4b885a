//! The table of a net's layers.

use std::io::{self, Write};

use serde_json::json;

use super::{PageFormat, inert, table, write_json};
use crate::analysis::shapes::Analysis;
use crate::analysis::signal::{self, Moments, PIXEL_MEAN, PIXEL_SPREAD};
use crate::base::shape::Dim;
use crate::base::wording::{bytes, counted, grouped, roughly};
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Operation;
use crate::caffe::layers::effect::Effect;

/// The estimated statistics of the values in each top blob, or `None` if the user did not request them.
type Signal<'s> = Option<&'s [Option<Moments>]>;

pub fn write(
    out: &mut dyn Write,
    analysis: &Analysis,
    shows_signal: bool,
    format: PageFormat,
) -> io::Result<()> {
    let signal = shows_signal.then(|| signal::from_scratch(analysis));
    match format {
        PageFormat::Pretty => page(out, analysis, signal.as_deref()),
        PageFormat::Json => write_json(out, &as_json(analysis, signal.as_deref())),
    }
}

/// Returns the number of weights that a layer owns. Weights shared from an earlier layer are not
/// counted.
pub fn own_weights(analysis: &Analysis, id: NodeId) -> Dim {
    let plan = &analysis.plans[id];
    let own = plan
        .weights
        .iter()
        .enumerate()
        .filter(|(index, _)| !analysis.borrowed.contains_key(&(id, *index)));
    own.fold(
        if is_described(analysis, id) {
            0.into()
        } else {
            Dim::UNKNOWN
        },
        |sum, (_, weight)| sum + weight.shape.count(),
    )
}

/// Returns true if the layer's weights are known. A Python layer without `param` is assumed to have
/// no weights.
fn is_described(analysis: &Analysis, id: NodeId) -> bool {
    analysis.plans[id].is_known
        || analysis.graph.node(id).layer.is_some_and(|layer| {
            analysis.computes(id, Operation::Python) && layer.params.is_empty()
        })
}

pub fn macs(analysis: &Analysis, id: NodeId) -> Dim {
    analysis.plans[id]
        .macs
        .unwrap_or(if is_described(analysis, id) {
            0.into()
        } else {
            Dim::UNKNOWN
        })
}

/// Calls the function `of` for each layer and adds up the known results. Also returns true if all results are known.
pub fn total(analysis: &Analysis, of: fn(&Analysis, NodeId) -> Dim) -> (i64, bool) {
    let each = analysis.layers().map(|(id, _)| of(analysis, id).get());
    each.fold((0, true), |(sum, is_whole): (i64, bool), value| {
        (
            sum.saturating_add(value.unwrap_or(0)),
            is_whole && value.is_some(),
        )
    })
}

fn as_json(analysis: &Analysis, signal: Signal) -> serde_json::Value {
    let layers = analysis.layers().map(|(id, layer)| {
        let tops = layer.tops.iter().enumerate().map(|(slot, top)| {
            let values = values_of(analysis, signal, id, slot);
            json!({
                "name": top.value,
                "shape": analysis.top_shape(id, slot),
                "rms": values.map(Moments::rms),
                "rms_from_input": values.map(Moments::signal),
            })
        });
        let weights = analysis.plans[id].weights.iter();
        let shapes: Vec<_> = weights.map(|weight| &weight.shape).collect();
        let params = if is_described(analysis, id) {
            Some(shapes)
        } else {
            None
        };
        json!({
            "name": layer.name.value,
            "type": layer.kind.value,
            "tops": tops.collect::<Vec<_>>(),
            "params": params,
            "macs": macs(analysis, id),
        })
    });
    let whole = |(sum, is_whole): (i64, bool)| is_whole.then_some(sum);
    json!({
        "phase": analysis.state.phase,
        "stages": analysis.state.stages,
        "level": analysis.state.level,
        "dialect": analysis.net.block.document.fork.dialect.name,
        "caffe": analysis.fork().explain(),
        "layers": layers.collect::<Vec<_>>(),
        "working_image_sizes": analysis.working_sides().map(|sides| json!({
            "ranges": sides.runs,
            "period": sides.period,
            "description": sides.to_string(),
        })),
        "total_params": whole(total(analysis, own_weights)),
        "total_macs": whole(total(analysis, macs)),
    })
}

fn page(out: &mut dyn Write, analysis: &Analysis, signal: Signal) -> io::Result<()> {
    let document = analysis.net.block.document;
    writeln!(
        out,
        "{} in {}, assuming {}\n",
        inert(&document.source.path.to_string_lossy()),
        inert(&analysis.state.to_string()),
        inert(&document.fork.explain())
    )?;
    let rows = rows(analysis, signal);
    if signal.is_some() {
        table::write(out, "", &rows, 4)?;
    } else {
        let narrow = rows.into_iter().map(|[row @ .., _, _]| row);
        table::write(out, "", &narrow.collect::<Vec<_>>(), 4)?;
    }
    let (weights, all_weights) = total(analysis, own_weights);
    let (macs, all_macs) = total(analysis, macs);
    let bound = |is_whole| if is_whole { "" } else { "at least " };
    let layers = counted(analysis.layers().count(), "layer");
    let size = bytes(weights.unsigned_abs().saturating_mul(4));
    writeln!(
        out,
        "\n{layers}, {}{} weights ({size}), {}{} multiply-adds per batch.",
        bound(all_weights),
        grouped(weights),
        bound(all_macs),
        grouped(macs)
    )?;
    if signal.is_some() {
        explain_signal(out, analysis)?;
    }
    if let Some(sides) = analysis.working_sides() {
        writeln!(
            out,
            "The image size is unknown. Square sizes that work: {sides}."
        )?;
    }
    let missing = analysis.missing_shapes();
    if !missing.is_empty() && analysis.abort_count() == 0 {
        writeln!(
            out,
            "The file does not give all sizes. Add {} with the real sizes.",
            inert(&missing.join(" "))
        )?;
    }
    Ok(())
}

/// Returns the table, with a row for each top. The last two columns hold the estimated statistics of the top's values.
fn rows(analysis: &Analysis, signal: Signal) -> Vec<[String; 8]> {
    let number = |count: Dim| match count.get() {
        None => "?".to_owned(),
        Some(0) => String::new(),
        Some(count) => grouped(count),
    };
    let head = [
        "Layer",
        "Type",
        "Top",
        "Shape",
        "Weights",
        "Multiply-adds",
        "RMS",
        "From input",
    ];
    let mut rows = vec![head.map(str::to_owned)];
    for (id, layer) in analysis.layers() {
        for slot in 0..layer.tops.len().max(1) {
            let mut row: [String; 8] = Default::default();
            if slot == 0 {
                row[0] = layer.name.value.to_string();
                row[1] = layer.kind.value.to_string();
                row[4] = number(own_weights(analysis, id));
                row[5] = number(macs(analysis, id));
            }
            if let Some(top) = layer.tops.get(slot) {
                let values = values_of(analysis, signal, id, slot);
                let size = |of: fn(Moments) -> f64| values.map(of).map_or("?".to_owned(), roughly);
                row[2] = top.value.to_string();
                row[3] = analysis.top_shape(id, slot).to_string();
                row[6] = size(Moments::rms);
                row[7] = size(Moments::signal);
            }
            rows.push(row);
        }
    }
    rows
}

fn values_of(analysis: &Analysis, signal: Signal, id: NodeId, slot: usize) -> Option<Moments> {
    signal?[*analysis.graph.node(id).tops.get(slot)?]
}

fn explain_signal(out: &mut dyn Write, analysis: &Analysis) -> io::Result<()> {
    let has = |effect| analysis.plans.iter().any(|plan| plan.effect == effect);
    writeln!(
        out,
        "The RMS column estimates the magnitude of each top's values in the first forward pass. The From input column is the part that depends on the input data."
    )?;
    if has(Effect::Pixels) {
        writeln!(
            out,
            "Pixels are assumed to have a mean of {PIXEL_MEAN} and a standard deviation of {PIXEL_SPREAD}."
        )?;
    }
    if has(Effect::Unstated) {
        writeln!(
            out,
            "The input's value range is unknown, so caffelint assumes a magnitude of 1."
        )?;
    }
    Ok(())
}

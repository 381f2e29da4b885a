//! The table of a net's layers.

use std::io::{self, Write};

use serde_json::json;

use super::{PageFormat, inert, table, write_json};
use crate::analysis::shapes::Analysis;
use crate::base::shape::Dim;
use crate::base::wording::{bytes, counted, grouped};
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Operation;

pub fn write(out: &mut dyn Write, analysis: &Analysis, format: PageFormat) -> io::Result<()> {
    match format {
        PageFormat::Pretty => page(out, analysis),
        PageFormat::Json => write_json(out, &as_json(analysis)),
    }
}

/// The values that a layer stores and no earlier layer does.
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

/// A Python layer can store weights, but hardly any does.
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

/// The sum of what is known, and whether that is all.
pub fn total(analysis: &Analysis, of: fn(&Analysis, NodeId) -> Dim) -> (i64, bool) {
    let each = analysis.layers().map(|(id, _)| of(analysis, id).get());
    each.fold((0, true), |(sum, is_whole): (i64, bool), value| {
        (
            sum.saturating_add(value.unwrap_or(0)),
            is_whole && value.is_some(),
        )
    })
}

fn as_json(analysis: &Analysis) -> serde_json::Value {
    let layers = analysis.layers().map(|(id, layer)| {
        let tops = layer.tops.iter().enumerate().map(|(slot, top)| {
            json!({
                "name": top.value,
                "shape": analysis.top_shape(id, slot),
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
        "total_params": whole(total(analysis, own_weights)),
        "total_macs": whole(total(analysis, macs)),
    })
}

fn page(out: &mut dyn Write, analysis: &Analysis) -> io::Result<()> {
    let document = analysis.net.block.document;
    writeln!(
        out,
        "{} in {}, read for {}\n",
        inert(&document.source.path.to_string_lossy()),
        inert(&analysis.state.to_string()),
        inert(&document.fork.explain())
    )?;
    let number = |count: Dim| {
        count.get().map_or("?".to_owned(), |count| {
            if count == 0 {
                String::new()
            } else {
                grouped(count)
            }
        })
    };
    let mut rows =
        vec![["Layer", "Type", "Top", "Shape", "Weights", "Multiply-adds"].map(str::to_owned)];
    for (id, layer) in analysis.layers() {
        let mut tops = layer.tops.iter().enumerate().map(|(slot, top)| {
            (
                top.value.to_string(),
                analysis.top_shape(id, slot).to_string(),
            )
        });
        let (top, shape) = tops.next().unwrap_or_default();
        rows.push([
            layer.name.value.to_string(),
            layer.kind.value.to_string(),
            top,
            shape,
            number(own_weights(analysis, id)),
            number(macs(analysis, id)),
        ]);
        rows.extend(tops.map(|(top, shape)| {
            [
                String::new(),
                String::new(),
                top,
                shape,
                String::new(),
                String::new(),
            ]
        }));
    }
    table::write(out, "", &rows, 4)?;
    let (weights, all_weights) = total(analysis, own_weights);
    let (macs, all_macs) = total(analysis, macs);
    let bound = |is_whole| if is_whole { "" } else { "at least " };
    let layers = counted(analysis.layers().count(), "layer");
    let size = bytes(weights.unsigned_abs().saturating_mul(4));
    writeln!(
        out,
        "\n{layers}, {}{} weights ({size}), {}{} multiply-adds a batch.",
        bound(all_weights),
        grouped(weights),
        bound(all_macs),
        grouped(macs)
    )?;
    let missing = analysis.missing_shapes();
    if !missing.is_empty() && analysis.abort_count() == 0 {
        writeln!(
            out,
            "The file leaves some sizes open. Add {} with the real ones.",
            inert(&missing.join(" "))
        )?;
    }
    Ok(())
}

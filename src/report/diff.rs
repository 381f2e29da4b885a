//! What differs between two nets.

use std::io::{self, Write};

use serde_json::json;

use super::summary::{macs, own_weights, total};
use super::{PageFormat, inert, table, write_json};
use crate::analysis::Analysis;
use crate::compare::{Change, Comparison, Difference, Pair, input_changes, layer_at};
use crate::graph::NodeId;
use crate::layers::Dim;
use crate::wording::{counted, grouped, quoted};

/// One change of shape runs on through the net.
const MOST_SHAPES: usize = 10;

/// Returns whether the nets compute differently.
pub fn write(
    out: &mut dyn Write,
    pair: Pair,
    comparison: &Comparison,
    format: PageFormat,
) -> io::Result<bool> {
    let mut rows = Vec::new();
    if let Some((_, other, changes)) = input_changes(pair) {
        rows.extend(
            changes
                .iter()
                .map(|change| [name(pair.other, other), changed(change)]),
        );
    }
    rows.extend(
        comparison
            .differences
            .iter()
            .map(|difference| row(pair, difference)),
    );
    let shapes = shapes(pair, comparison);
    let totals = |of: fn(&Analysis, NodeId) -> Dim| {
        [total(pair.trained, of), total(pair.other, of)]
            .map(|(sum, is_whole)| is_whole.then_some(sum))
    };
    let weights = totals(own_weights);
    let macs = totals(macs);
    if format == PageFormat::Json {
        let differences: Vec<_> = rows
            .iter()
            .map(|[layer, change]| json!({ "layer": layer, "change": change }))
            .collect();
        let shapes: Vec<_> = shapes
            .iter()
            .map(|[layer, change]| json!({ "layer": layer, "change": change }))
            .collect();
        write_json(
            out,
            &json!({ "differences": differences, "shapes": shapes, "total_params": weights, "total_macs": macs }),
        )?;
        return Ok(!rows.is_empty());
    }
    if rows.is_empty() {
        writeln!(out, "The nets compute the same.")?;
    } else {
        writeln!(out, "{}:", counted(rows.len(), "difference"))?;
        table::write(out, "  ", &rows, 2)?;
    }
    if !shapes.is_empty() {
        writeln!(
            out,
            "\nAnother shape in {}:",
            counted(shapes.len(), "layer")
        )?;
        table::write(out, "  ", &shapes[..shapes.len().min(MOST_SHAPES)], 2)?;
    }
    writeln!(
        out,
        "\nWeights: {}\nMultiply-adds a batch: {}",
        from_to(weights),
        from_to(macs)
    )?;
    Ok(!rows.is_empty())
}

fn name(net: &Analysis, id: NodeId) -> String {
    layer_at(net, id).name.value.to_string()
}

fn changed(change: &Change) -> String {
    format!(
        "{}: {} → {}",
        change.name, change.trained.text, change.other.text
    )
}

fn row(pair: Pair, difference: &Difference) -> [String; 2] {
    let kind = |net: &Analysis, id| inert(&layer_at(net, id).kind.value).into_owned();
    let (other, change) = match *difference {
        Difference::Dropped { trained, .. } => {
            return [
                name(pair.trained, trained),
                format!("removed ({})", kind(pair.trained, trained)),
            ];
        }
        Difference::Setting {
            other, ref change, ..
        } => (other, changed(change)),
        Difference::Retyped { trained, other } => (
            other,
            format!(
                "type: {} → {}",
                kind(pair.trained, trained),
                kind(pair.other, other)
            ),
        ),
        Difference::Unnamed {
            trained: Some(trained),
            other,
        } => (
            other,
            format!(
                "renamed from {}, so it does not load those weights",
                quoted(&name(pair.trained, trained))
            ),
        ),
        Difference::Unnamed { other, .. } | Difference::Added { other } => {
            (other, format!("added ({})", kind(pair.other, other)))
        }
        Difference::Rewired { other, .. } => (other, "reads other layers".to_owned()),
    };
    [name(pair.other, other), change]
}

/// The layers whose first top differs in more than the batch.
fn shapes(pair: Pair, comparison: &Comparison) -> Vec<[String; 2]> {
    let mut rows = Vec::new();
    for &(trained, other) in &comparison.twins {
        let before = pair.trained.top_shape(trained, 0);
        let after = pair.other.top_shape(other, 0);
        if before.tail(1).differs(&after.tail(1)) {
            rows.push([name(pair.other, other), format!("{before} → {after}")]);
        }
    }
    rows
}

fn from_to(counts: [Option<i64>; 2]) -> String {
    let [before, after] = counts.map(|count| count.map_or("unknown".to_owned(), grouped));
    if before == after {
        before
    } else {
        format!("{before} → {after}")
    }
}

//! Finds the likely cause when a layer's stored weights do not have the shape that the layer needs.

use crate::artifacts::weights::StoredBlob;
use crate::base::shape::Dim;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Family;
use crate::caffe::layers::formula::Formula;
use crate::lint::rules::prelude::*;

/// Returns a sentence that says what to change and why, or `None` if no likely cause is found.
pub fn advice(analysis: &Analysis, id: NodeId, stored: &[StoredBlob]) -> Option<String> {
    let own = &analysis.plans[id].weights;
    let outputs = analysis.num_output(id)?.value;
    if let (1, 2) | (2, 1) = (own.len(), stored.len())
        && !stored[0].differs(&own[0].shape)
    {
        let (has_bias, verb) = if stored.len() == 2 {
            (true, "have a")
        } else {
            (false, "have no")
        };
        return Some(format!(
            "Set bias_term: {has_bias}, because the stored weights {verb} bias."
        ));
    }
    let (own, theirs) = (&own.first()?.shape, &stored.first()?.shape);
    let is_dense = analysis.plans[id].family == Family::Dense;
    // An old file stores a matrix as 1×1×outputs×inputs.
    let theirs = if is_dense {
        theirs.tail(theirs.rank()?.checked_sub(2)?)
    } else {
        theirs.clone()
    };
    if theirs.dim(0).differs(outputs)
        || own.dim(0).differs(outputs)
        || theirs.tail(2).differs(&own.tail(2))
    {
        return None;
    }
    let (has, needs) = (own.dim(1).get()?, theirs.dim(1).get()?);
    other_colours(analysis, id, has, needs).or_else(|| {
        is_dense.then(|| {
            other_rounding(analysis, id, needs).or_else(|| other_size(analysis, id, needs))
        })?
    })
}

fn other_colours(analysis: &Analysis, id: NodeId, has: i64, needs: i64) -> Option<String> {
    let (source, top) = analysis.origin(id, 0, |id| {
        analysis.passes_channels(id) && analysis.merged_bottoms(id).len() == 1
    })?;
    let (wanted, kind) = match analysis.top_shape(source, top).dim(1).get()? {
        1 if Some(needs) == has.checked_mul(3) => (
            "3 channels",
            "colour images, but this net reads grey images",
        ),
        3 if Some(has) == needs.checked_mul(3) => {
            ("1 channel", "grey images, but this net reads colour images")
        }
        _ => return None,
    };
    let is_input = analysis.graph.node(source).bottoms.is_empty();
    is_input.then(|| format!("Give the input {wanted}: the weights were trained on {kind}."))
}

/// Recomputes the sizes from the input, with each pooling layer rounding in the opposite direction. Returns advice if
/// the stored weights fit those sizes.
fn other_rounding(analysis: &Analysis, id: NodeId, needs: i64) -> Option<String> {
    let graph = &analysis.graph;
    let path = Vec::from_iter(analysis.path_back(*graph.node(id).bottoms.first()?, |_| true));
    let maps = Vec::from_iter(
        path.into_iter()
            .rev()
            .filter(|&version| analysis.shapes[version].rank() == Some(4)),
    );
    let first = &analysis.shapes[*maps.first()?];
    let mut sides = [first.dim(2), first.dim(3)];
    let mut changed = Vec::new();
    let mut should_round_up = false;
    for pair in maps.windows(2) {
        let maker = graph.versions[pair[1]].producer?;
        let plan = &analysis.plans[maker];
        let &[rows, columns] = &plan.facts.windows[..] else {
            if analysis.shapes[pair[0]].tail(2) != analysis.shapes[pair[1]].tail(2) {
                return None;
            }
            continue;
        };
        let pooled = |rounds_up| {
            [(rows, sides[0]), (columns, sides[1])]
                .map(|(window, side)| window.pooled(side, rounds_up, window.pad > 0))
        };
        sides = match plan.formula {
            Formula::Pooling { rounds_up, .. } => {
                if pooled(true) != pooled(false) {
                    changed.push(graph.node(maker).layer?);
                    should_round_up = !rounds_up;
                }
                pooled(!rounds_up)
            }
            _ if plan.operation == Operation::Deconvolution => return None,
            _ => [rows.convolved(sides[0]), columns.convolved(sides[1])],
        };
    }
    // If a pooling kernel is larger than its input, Caffe's output size is 1.
    let [height, width] = sides.map(|side| side.map(|side| side.max(1)));
    if analysis.shapes[*maps.last()?].dim(1) * height * width != Dim::from(needs) {
        return None;
    }
    let names = listed(changed.iter().map(|layer| quoted(&layer.name.value)), "and");
    let has_round_mode = changed
        .first()?
        .settings("pooling_param")
        .takes("round_mode");
    Some(match (should_round_up, has_round_mode) {
        (true, _) => format!(
            "Remove round_mode or ceil_mode from {names}: the weights fit if the pooling rounds up, as Caffe's does by default."
        ),
        (false, true) => format!(
            "Set round_mode: FLOOR in {names}: the weights fit if the pooling rounds down, as PyTorch's does."
        ),
        (false, false) => format!(
            "Crop the last row and column after {names}: the weights fit if the pooling rounds down, as PyTorch's does."
        ),
    })
}

fn other_size(analysis: &Analysis, id: NodeId, needs: i64) -> Option<String> {
    let input = analysis.bottom_shape(id, 0);
    let channels = input
        .dim(1)
        .get()
        .filter(|channels| *channels > 0 && input.rank() == Some(4))?;
    let side = (needs / channels).isqrt();
    (side * side * channels == needs).then(|| {
        format!(
            "Use the input size that the net was trained with: the weights need a \
                 {side}×{side} feature map, but this layer reads {}.",
            input.tail(2)
        )
    })
}

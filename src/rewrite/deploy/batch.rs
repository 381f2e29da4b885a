//! Refuses a batch size that would change what the trained net computes.

use super::inputs::Input;
use super::outputs::Outputs;
use crate::analysis::shapes::{Analysis, Overrides};
use crate::base::shape::{Dim, Shape};
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Operation;

/// Analyses the net with these input shapes, but at the batch size that the file states.
pub fn as_written<'a>(analysis: &Analysis<'a>, inputs: &[&Input]) -> Analysis<'a> {
    let mut overrides = sized(analysis, inputs);
    overrides.batch_size = None;
    for shape in overrides.shapes.values_mut() {
        *shape = shape.with(0, Dim::UNKNOWN);
    }
    analysis.again(|own| *own = overrides)
}

fn sized(analysis: &Analysis, inputs: &[&Input]) -> Overrides {
    let mut overrides = analysis.overrides.clone();
    for input in inputs {
        let shape: Shape = input.dims.iter().copied().collect();
        overrides.shapes.insert(input.name.to_owned(), shape);
    }
    overrides.batch_size = inputs.first().and_then(|first| first.dims.first().copied());
    overrides
}

pub fn check(analysis: &Analysis, outputs: &Outputs, inputs: &[&Input]) -> Result<(), String> {
    let trained = as_written(analysis, inputs);
    let deployed = analysis.again(|own| *own = sized(analysis, inputs));
    let (Some(old), Some(new)) = (trained.batch, deployed.batch) else {
        return Ok(());
    };
    let mut live = analysis.layers().filter(|&(id, _)| outputs.is_live[id]);
    match live.find(|&(id, _)| depends_on_batch(&trained, &deployed, id)) {
        Some((_, layer)) if old.size != new.size => Err(format!(
            "nothing was written, because {} works only with a batch of {old}, not {new}. Give --batch-size {old}, \
             or make that layer independent of the batch size (in a Reshape, write dim: 0)",
            layer.title(),
            old = old.size,
            new = new.size
        )),
        _ => Ok(()),
    }
}

fn depends_on_batch(trained: &Analysis, deployed: &Analysis, id: NodeId) -> bool {
    let (before, after) = (&trained.plans[id], &deployed.plans[id]);
    let mut weights = before.weights.iter().zip(&after.weights);
    before.is_valid && !after.is_valid
        || weights.any(|(before, after)| before.shape.differs(&after.shape))
        || trained.computes(id, Operation::Reshape) && mixes_samples(trained, deployed, id)
}

/// Returns true if a Reshape with a fixed first axis mixes samples at the new batch size. Caffe still loads such a net
/// if another axis is -1.
fn mixes_samples(trained: &Analysis, deployed: &Analysis, id: NodeId) -> bool {
    let sizes = [
        trained.bottom_shape(id, 0),
        deployed.bottom_shape(id, 0),
        trained.top_shape(id, 0),
        deployed.top_shape(id, 0),
    ];
    let [Some(old_samples), Some(samples), Some(old_rows), Some(rows)] =
        sizes.map(|shape| shape.dim(0).get())
    else {
        return false;
    };
    // Grouping is harmless if each row still holds whole samples, as in a time steps × streams layout.
    let groups_samples = rows < old_samples && samples.checked_rem(rows) == Some(0);
    samples != old_samples && rows == old_rows && !groups_samples
}

//! Builds the edits to nets and solvers that make a run fit in GPU memory. A `Cure` lists the changes that are needed.

use std::sync::Arc;

use crate::analysis::memory::{BatchChange, Cure, Job, Step, depthwise_layers};
use crate::base::fix::Edit;
use crate::base::source::Source;
use crate::caffe::model::Phase;
use crate::lint::rules::prelude::*;

type Edits<'a> = Vec<(&'a Arc<Source>, Edit)>;

/// Returns a fix that makes the memory-saving changes in `cure`, or `None` if one of them cannot be written as an edit.
pub fn fix<'a>(job: &Job<'a>, cure: &Cure<'a>) -> Option<Fix> {
    let mut title = format!("Use {}", cure.summary());
    let mut edits = Edits::new();
    for step in &cure.steps {
        match step {
            Step::OwnEngine { .. } => {
                for (_, layer) in job.nets.iter().flat_map(|net| depthwise_layers(net)) {
                    let edit = use_own_engine(layer)?.into_edits().pop()?;
                    edits.push((&layer.block.document.source, edit));
                }
            }
            Step::Batch(change) => edits.extend(batch_edits(&job.nets[change.net], change)?),
        }
    }
    let lacks_solver =
        |change: &&BatchChange| change.repeats.is_empty() && !change.phases.is_empty();
    let by_hand = Vec::from_iter(
        cure.batch_changes()
            .filter(lacks_solver)
            .map(BatchChange::by_hand),
    );
    if !by_hand.is_empty() {
        title += &format!("; then {} in your solver", listed(by_hand, "and"));
    }
    Some(Fix::in_files(title, edits))
}

/// Returns the fix that changes one batch size. Its title is in lower case, because it follows "This will" in a
/// message.
pub fn batch_fix<'a>(net: &Analysis<'a>, change: &BatchChange<'a>) -> Option<Fix> {
    let counts = change
        .repeats
        .iter()
        .map(|repeat| format!("{}: {}", repeat.field(), change.new_count(Some(repeat))));
    let values = [format!("batch size {}", change.to)]
        .into_iter()
        .chain(counts);
    Some(Fix::in_files(
        format!("write {}", listed(values, "and")),
        batch_edits(net, change)?,
    ))
}

pub fn use_own_engine(layer: &Layer) -> Option<Fix> {
    let settings = layer.settings("convolution_param");
    match settings.choice("engine") {
        Some(given) => Some(Fix::replace(given.span, "CAFFE", "Use engine: CAFFE").safe_if(false)),
        None => settings.insertion("engine", "CAFFE"),
    }
}

/// Returns the edits for the new batch size, and for each solver's `iter_size` or `test_iter` that compensates for it.
fn batch_edits<'a>(net: &Analysis<'a>, change: &BatchChange<'a>) -> Option<Edits<'a>> {
    let mut edits = vec![(&net.net.block.document.source, new_batch(net, change)?)];
    for repeat in &change.repeats {
        let block = repeat.solver.block;
        let count = change.new_count(Some(repeat)).to_string();
        let edit = match (repeat.given, repeat.phase) {
            (Some(given), _) => Edit::new(given.span, count),
            (None, Phase::Train) => block
                .insertion(repeat.field(), &count)?
                .into_edits()
                .pop()?,
            (None, Phase::Test) => return None,
        };
        edits.push((&block.document.source, edit));
    }
    Some(edits)
}

/// Returns the edit that sets the new batch size. Returns `None` if the net states its batch size in several places, or
/// if `change.from` is not the size in the file.
fn new_batch(net: &Analysis, change: &BatchChange) -> Option<Edit> {
    let batch = net.batch?;
    let sources = net.layers().filter(|(_, layer)| layer.bottoms.is_empty());
    let is_declared = net.plans[batch.node].is_declared;
    let numbers: usize = sources
        .map(|(_, layer)| if is_declared { layer.tops.len() } else { 1 })
        .sum();
    let is_written =
        net.net.block.document.source.text(batch.written.span) == change.from.to_string();
    (numbers == 1 && is_written).then(|| Edit::new(batch.written.span, change.to.to_string()))
}

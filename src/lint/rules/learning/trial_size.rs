//! Chooses input sizes for estimating the magnitude of the activations, when a net does not state its input size.

use std::rc::Rc;

use crate::analysis::signal;
use crate::lint::rules::prelude::*;

/// The image sizes, in pixels, at which the search for a working input size starts. A problem is reported only if both searches
/// show it.
const TRIAL_SIDES: [i64; 2] = [224, 28];
/// How many image sizes to try, counting up from each value in `TRIAL_SIDES`.
const REACH: i64 = 512;

/// Yields the net at the input size that the model's other files give, or else at two trial sizes, which are analysed lazily.
/// Yields nothing if the activations can already be estimated all the way to the losses.
pub fn sized_nets<'a>(
    model: &Model<'a>,
    analysis: &Analysis<'a>,
) -> impl Iterator<Item = Rc<Analysis<'a>>> {
    let own = model
        .analyses
        .iter()
        .find(|own| std::ptr::eq(&***own, analysis));
    let found = own
        .filter(|_| lacks_sizes_for_the_signal(analysis))
        .map(|own| model.job_for(own).with_usual_data().nets.swap_remove(0))
        .filter(|found| found.abort_count() == 0);
    let (complete, open) = match found {
        Some(found) if found.open_images().is_empty() => (Some(found), None),
        open => (None, open),
    };
    let trials = TRIAL_SIDES.into_iter().filter_map(move |side| {
        Some(Rc::new(
            open.as_ref()?.at_first_working_size(side..side + REACH)?,
        ))
    });
    complete.into_iter().chain(trials)
}

fn lacks_sizes_for_the_signal(analysis: &Analysis) -> bool {
    if (0..analysis.shapes.len()).all(|version| analysis.is_sized(version)) {
        return false;
    }
    let values = signal::from_scratch(analysis);
    let losses = analysis
        .layers()
        .filter(|(_, layer)| layer.is_active_loss());
    let mut scores = losses.filter_map(|(id, _)| analysis.graph.node(id).bottoms.first());
    scores.any(|&scores| values[scores].is_none())
}

/// Returns a sentence that says which input size was assumed for the figures in a finding.
pub fn remark(own: &Analysis, sized: &Analysis) -> Option<String> {
    let sources = own.layers().filter(|(_, layer)| layer.bottoms.is_empty());
    let mut inputs = sources.flat_map(|(id, _)| &own.graph.node(id).tops);
    let assumed = inputs.find(|&&input| own.shapes[input] != sized.shapes[input]);
    assumed.map(|&input| {
        format!(
            "The size of the images in {} is unknown, so these figures are for the shape {}.",
            quoted(own.graph.versions[input].name),
            sized.shapes[input]
        )
    })
}

//! Builds the finding for a net in which the input's effect on the activations shrinks to almost 0 or grows too large.

use super::signal_fix::{filler_of, with_fix};
use super::trial_size;
use crate::analysis::signal::{Causes, Failure, Matrix, PIXEL_SPREAD, Start, Verdict, pixel_scale};
use crate::base::source::Span;
use crate::base::wording::roughly;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::effect::Effect;
use crate::lint::rules::prelude::*;

/// One setting that makes the activations vanish or explode: a description, and the setting's layer and span.
struct Blame {
    layer: NodeId,
    span: Span,
    text: String,
}

pub(super) fn finding<'a>(
    model: &Model<'a>,
    analysis: &Analysis<'a>,
    failure: Failure,
) -> Result<Option<Finding>, Gap> {
    if !analysis.trains() || analysis.abort_count() > 0 {
        return Ok(None);
    }
    let has_weights = !model.is_from_scratch() && !model.weights.is_empty();
    if model.is_fine_tuned() && !has_weights {
        // The net loads weights that caffelint does not have, so the fillers do not matter. The weights are listed as
        // not checked.
        return Ok(None);
    }
    let mut sized = trial_size::sized_nets(model, analysis);
    let Some(first) = sized.next() else {
        return finding_in(model, analysis, failure);
    };
    let Some(finding) = finding_in(model, &first, failure)? else {
        return Ok(None);
    };
    let finding = finding.notes(trial_size::remark(analysis, &first));
    let is_confirmed = sized.all(|other| matches!(finding_in(model, &other, failure), Ok(Some(_))));
    Ok(is_confirmed.then_some(finding))
}

fn finding_in(
    model: &Model,
    analysis: &Analysis,
    failure: Failure,
) -> Result<Option<Finding>, Gap> {
    let is_from_scratch = model.is_from_scratch();
    let has_weights = !is_from_scratch && !model.weights.is_empty();
    let start = Start {
        analysis,
        solver: model.solver,
        is_loaded: &|layer| has_weights && model.loads(layer) != Some(false),
    };
    let Some(verdict) = start
        .verdict()?
        .filter(|verdict| verdict.failure == failure)
    else {
        return Ok(None);
    };
    let path = start.path_to(&verdict);
    let is_certain = is_from_scratch || has_weights;
    if !is_certain && path.iter().any(|&id| expects_weights(analysis, id)) {
        return Err(Cause::NoWeights.into());
    }
    Ok(worded(model, &start, verdict, path, is_certain))
}

fn worded(
    model: &Model,
    start: &Start,
    verdict: Verdict,
    path: Vec<NodeId>,
    is_certain: bool,
) -> Option<Finding> {
    let analysis = start.analysis;
    let causes = start.causes(&verdict);
    // The `zero-weights` rule reports layers that have no filler.
    let lacks_filler = |&(id, matrix): &(NodeId, Matrix)| {
        matrix.weight.is_zero()
            && filler_of(analysis, id, 0).is_some_and(|filler| !filler.has("type"))
    };
    if causes.fillers.iter().any(lacks_filler) {
        return None;
    }

    let mut blames = blames(analysis, &causes);
    if blames.is_empty() {
        blames.extend(steepest(analysis, &verdict, &path));
    }
    let first = blames.first()?;
    let cure = start.cure(&verdict);
    let is_range_assumed = path
        .iter()
        .any(|&id| analysis.plans[id].effect == Effect::Unstated);
    let mut finding = Finding {
        layer: Some(name(analysis, first.layer).to_owned()),
        ..Finding::new(first.span, message(analysis, &verdict, first))
    }
    .note(consequence(analysis, &verdict, is_certain))
    .notes(hiding_biases(&causes))
    .notes(model.evidence_of_scratch())
    .notes(is_range_assumed.then(|| {
        "caffelint assumes that the input values are about 1, because their range is unknown."
            .to_owned()
    }));
    let beyond = first_beyond_limit(analysis, &verdict, &path);
    if let Some(layer) = beyond.and_then(|id| analysis.graph.node(id).layer) {
        let label = format!("the activations pass {} here", roughly(verdict.limit));
        finding = finding.related(layer.name.span, label);
    }
    for blame in &blames[1..] {
        finding = finding.related(blame.span, format!("another cause is {}", blame.text));
    }
    if is_certain {
        finding = finding.severity(Severity::Warning);
    }
    let finding = finding
        .help("Change the fillers or the input's scale, so that the activations stay near 1.");
    Some(match cure {
        Some(changes) => with_fix(finding, model, analysis, &changes),
        None => finding.on_command_line(
            "`caffelint summary --from-scratch` shows the magnitude of each top.",
            None,
        ),
    })
}

/// Whether the layer has frozen weights or uses stored statistics. Both suggest that the net is meant to be fine-tuned.
fn expects_weights(analysis: &Analysis, id: NodeId) -> bool {
    match analysis.plans[id].effect {
        Effect::Weighs { .. } => {
            !analysis.learns(id, 0) && !analysis.computes(id, Operation::Deconvolution)
        }
        Effect::UsesStatistics { .. } => true,
        _ => false,
    }
}

pub(super) fn name<'a>(analysis: &Analysis<'a>, id: NodeId) -> &'a str {
    analysis
        .graph
        .node(id)
        .layer
        .map_or("", |layer| &layer.name.value)
}

/// Lists layer names for a message. A long list is shortened, as in `the 7 layers from "conv1" to "fc7"`.
pub(super) fn names(analysis: &Analysis, ids: &[NodeId]) -> String {
    let shown = |&id: &NodeId| quoted(name(analysis, id));
    match ids {
        [first, _, _, .., last] => {
            format!(
                "the {} layers from {} to {}",
                ids.len(),
                shown(first),
                shown(last)
            )
        }
        _ => listed(ids.iter().map(shown), "and"),
    }
}

fn message(analysis: &Analysis, verdict: &Verdict, blame: &Blame) -> String {
    let scores = quoted(analysis.graph.versions[analysis.graph.unsplit(verdict.scores)].name);
    let cause = &blame.text;
    let size = roughly(verdict.size);
    match verdict.failure {
        Failure::Dies => {
            format!(
                "at the start of training, the activations shrink to about {size} at \
                     {scores}, because of {cause}"
            )
        }
        Failure::Explodes => {
            format!(
                "at the start of training, the activations grow to about {size} at \
                     {scores}, because of {cause}"
            )
        }
    }
}

fn consequence(analysis: &Analysis, verdict: &Verdict, is_certain: bool) -> String {
    let (size, outcome) = match verdict.failure {
        Failure::Dies => ("small", "not fall"),
        Failure::Explodes if analysis.computes(verdict.loss, Operation::SoftmaxLoss) => {
            ("large", "become NaN or get stuck (often at 87.3365)")
        }
        Failure::Explodes => ("large", "become NaN or get stuck"),
    };
    let unless = if is_certain {
        ""
    } else {
        ", unless you load trained weights"
    };
    format!(
        "Activations should be about 1. With values this {size}, the loss will probably {outcome}{unless}."
    )
}

fn size_after(analysis: &Analysis, verdict: &Verdict, id: NodeId) -> Option<f64> {
    let values = verdict.values[*analysis.graph.node(id).tops.first()?]?;
    Some(verdict.failure.size(values))
}

fn first_beyond_limit(analysis: &Analysis, verdict: &Verdict, path: &[NodeId]) -> Option<NodeId> {
    let is_beyond = |size| match verdict.failure {
        Failure::Dies => size < verdict.limit,
        Failure::Explodes => size > verdict.limit,
    };
    let from_the_end = path.iter().copied().rev();
    from_the_end
        .take_while(|&id| size_after(analysis, verdict, id).is_none_or(is_beyond))
        .last()
}

fn hiding_biases(causes: &Causes) -> Option<String> {
    let (_, matrix) = causes.biases.first()?;
    Some(format!(
        "The outputs only look large because the biases start at {}.",
        roughly(matrix.bias.rms())
    ))
}

fn blames(analysis: &Analysis, causes: &Causes) -> Vec<Blame> {
    const MOST_FILLERS: usize = 3;
    let layer = |id: NodeId| analysis.graph.node(id).layer;
    let mut groups: Vec<(String, Span, Vec<NodeId>)> = Vec::new();
    for &(id, _) in &causes.fillers {
        let Some(filler) = filler_of(analysis, id, 0) else {
            continue;
        };
        let text = describe_filler(filler);
        match groups.iter().position(|(other, ..)| *other == text) {
            Some(index) => groups[index].2.push(id),
            None if groups.len() < MOST_FILLERS => groups.push((text, filler.head(), vec![id])),
            None => {}
        }
    }
    for source in causes.scales.iter().take(1) {
        let Some(layer) = layer(*source) else {
            continue;
        };
        let transform = layer.transform("scale");
        let text = match transform.float("scale") {
            Some(given) => {
                let spread = roughly(pixel_scale(layer).abs() * PIXEL_SPREAD);
                format!(
                    "scale: {}, which gives the pixels a standard deviation of {spread},",
                    given.value
                )
            }
            None => "unscaled pixel values (0 to 255)".to_owned(),
        };
        groups.push((text, transform.place_of("scale"), causes.scales.clone()));
    }
    let others = [
        (
            "stored statistics that are still 0",
            &causes.stored_statistics,
        ),
        (
            "a Sigmoid, which scales changes in its input by 1/4 or less,",
            &causes.sigmoids,
        ),
    ];
    for (text, ids) in others {
        if let Some(first) = ids.first().and_then(|&id| layer(id)) {
            groups.push((text.to_owned(), first.kind.span, ids.clone()));
        }
    }
    let blame = |(text, span, ids): (String, Span, Vec<NodeId>)| Blame {
        layer: ids[0],
        span,
        text: format!("{text} in {}", names(analysis, &ids)),
    };
    groups.into_iter().map(blame).collect()
}

fn describe_filler(filler: Block) -> String {
    let number = |field| filler.float_or_default(field);
    match &*filler.text_or_default("type") {
        "gaussian" if !filler.has("std") => {
            "a gaussian filler with the default std of 1".to_owned()
        }
        "gaussian" if number("mean") != 0.0 => {
            format!(
                "a gaussian filler with mean: {} and std: {}",
                number("mean"),
                number("std")
            )
        }
        "gaussian" => format!("a gaussian filler with std: {}", number("std")),
        "uniform" => format!(
            "a uniform filler from {} to {}",
            number("min"),
            number("max")
        ),
        "constant" => format!("a constant filler of {}", number("value")),
        kind => format!("the filler {}", quoted(kind)),
    }
}

/// Returns the layer that changes the magnitude of the activations the most. It is reported when no single setting is the cause.
fn steepest(analysis: &Analysis, verdict: &Verdict, path: &[NodeId]) -> Option<Blame> {
    let factor = |id: NodeId| {
        let before = verdict.values[*analysis.graph.node(id).bottoms.first()?]?;
        let factor = size_after(analysis, verdict, id)? / verdict.failure.size(before);
        factor.is_finite().then_some((id, factor))
    };
    let factors = path.iter().filter_map(|&id| factor(id));
    let (id, factor) = match verdict.failure {
        Failure::Dies => factors.min_by(|a, b| a.1.total_cmp(&b.1)),
        Failure::Explodes => factors.max_by(|a, b| a.1.total_cmp(&b.1)),
    }?;
    let layer = analysis.graph.node(id).layer?;
    Some(Blame {
        layer: id,
        span: layer.name.span,
        text: format!(
            "the combined effect of the layers and their fillers: {} alone multiplies the values \
             by {}",
            layer.title(),
            roughly(factor)
        ),
    })
}

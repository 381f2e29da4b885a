//! Traces an SSD whose predictions disagree with its priors back to the convolutions to change.

use super::Analysis;
use crate::fault::FaultKind;
use crate::finding::Finding;
use crate::graph::NodeId;
use crate::layers::plan::Role;
use crate::layers::{Dim, Family};
use crate::model::Layer;
use crate::wording::{listed, quoted};

const MOST_STEPS: usize = 16;
/// Each detector searches all the faults.
const MOST_DETECTORS: usize = 64;

pub(super) fn check(analysis: &mut Analysis) {
    let is_detector = |id: &NodeId| matches!(analysis.plans[*id].role, Role::BoxReader { .. });
    for id in analysis
        .graph
        .node_ids()
        .filter(is_detector)
        .take(MOST_DETECTORS)
        .collect::<Vec<_>>()
    {
        let (Role::BoxReader { offsets, scores }, Some(layer)) =
            (analysis.plans[id].role, analysis.graph.node(id).layer)
        else {
            continue;
        };
        let priors = ends(analysis, id, 2, &mut Vec::new());
        for (slot, each) in [(0, offsets), (1, scores)] {
            let mut on_the_way = Vec::new();
            let heads = ends(analysis, id, slot, &mut on_the_way);
            // Caffe stops at the Reshape before the softmax, if the scores do not divide by the classes.
            let reshapes = on_the_way
                .iter()
                .filter_map(|&id| analysis.graph.node(id).layer)
                .filter(|layer| layer.is("Reshape"));
            let suspects: Vec<&Layer> = reshapes
                .filter(|layer| last_dim(layer) == Some(each))
                .collect();
            let is_it = |kind, finding: &Finding| match kind {
                FaultKind::DetectionHead => layer
                    .bottoms
                    .get(slot)
                    .is_some_and(|bottom| bottom.span == finding.span),
                FaultKind::Shape => suspects
                    .iter()
                    .any(|reshape| reshape.block.span().touches(finding.span.start())),
                _ => false,
            };
            let Some(at) = analysis
                .faults
                .iter()
                .position(|fault| is_it(fault.kind, &fault.finding))
            else {
                continue;
            };
            let changes = changes(analysis, &heads, &priors, each);
            let fault = &mut analysis.faults[at];
            if changes.is_empty() {
                if fault.kind == FaultKind::DetectionHead {
                    fault.finding.help += " Each head needs one PriorBox on a map of its size, and num_classes counts the background.";
                }
                continue;
            }
            fault.kind = FaultKind::DetectionHead;
            fault.finding.related.clear();
            for &(head, per_cell) in &changes {
                let span = head.settings("convolution_param").place_of("num_output");
                fault.finding.related.push(crate::finding::Label {
                    file: None,
                    span,
                    text: format!(
                        "needs {}: {per_cell} priors × {each}",
                        per_cell.saturating_mul(each)
                    ),
                });
            }
            let settings = changes.iter().map(|(head, per_cell)| {
                format!(
                    "{} in {}",
                    per_cell.saturating_mul(each),
                    quoted(&head.name.value)
                )
            });
            let other_way = if slot == 1 {
                ", or correct num_classes"
            } else {
                ", or correct the PriorBox layers"
            };
            fault.finding.help = format!(
                "Caffe aborts while it sets the layer up. Set num_output to {}{other_way}.",
                listed(settings, "and")
            );
        }
    }
}

fn last_dim(reshape: &Layer) -> Option<i64> {
    reshape
        .settings("reshape_param")
        .block("shape")
        .ints("dim")
        .last()
        .map(|dim| dim.value)
}

/// The convolutions or PriorBox layers whose outputs, joined in this order, make a bottom.
fn ends(analysis: &Analysis, id: NodeId, slot: usize, on_the_way: &mut Vec<NodeId>) -> Vec<NodeId> {
    let mut found = Vec::new();
    let mut pending = vec![(id, slot, 0)];
    while let Some((reader, slot, steps)) = pending.pop() {
        let Some((writer, layer)) = analysis
            .feeder(reader, slot)
            .filter(|_| steps < MOST_STEPS && on_the_way.len() < 1000)
        else {
            return Vec::new();
        };
        let plan = &analysis.plans[writer];
        if plan.family == Family::Convolution || matches!(plan.role, Role::Priors { .. }) {
            found.push(writer);
        } else {
            on_the_way.push(writer);
            let inputs = if layer.is("Concat") {
                layer.bottoms.len()
            } else {
                1
            };
            pending.extend((0..inputs).rev().map(|slot| (writer, slot, steps + 1)));
        }
    }
    found
}

/// Each head with a wrong `num_output`, and its priors for each cell. Empty unless heads and priors pair up.
fn changes<'a>(
    analysis: &Analysis<'a>,
    heads: &[NodeId],
    priors: &[NodeId],
    each: i64,
) -> Vec<(&'a Layer<'a>, i64)> {
    let mut changes = Vec::new();
    for (&head, &prior) in heads
        .iter()
        .zip(priors)
        .filter(|_| heads.len() == priors.len())
    {
        let output = analysis.top_shape(head, 0);
        let (Role::Priors { per_cell }, Some(layer)) =
            (analysis.plans[prior].role, analysis.graph.node(head).layer)
        else {
            return Vec::new();
        };
        if output
            .count_from(2)
            .differs(analysis.bottom_shape(prior, 0).count_from(2))
        {
            return Vec::new();
        }
        if output.dim(1).differs(Dim::from(per_cell) * each) {
            changes.push((layer, per_cell));
        }
    }
    changes
}

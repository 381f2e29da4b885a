use crate::caffe::layers::Family;
use crate::caffe::layers::plan::Values;
use crate::lint::rules::prelude::*;
use rustc_hash::FxHashSet;

pub static RULE: Rule = Rule {
    name: "unused-top",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A top that nothing reads, such as an activation that the next layer bypasses.",
    explanation: "Caffe treats a top that no layer reads as an output of the net. It computes the \
                  top and prints every value in the log, but the top has no effect on the loss. If \
                  the next layer reads a ReLU's bottom instead of its top, the ReLU has no effect. \
                  Any other unused top in a training net is a note (the lowest severity).",
    example: Example::new(
        SCORES,
        r#"layer { name: "relu" type: "ReLU" bottom: "fc" top: "relu" }
layer { name: "out" type: "InnerProduct" bottom: "fc" top: "out"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "fc" top: "relu" }
layer { name: "out" type: "InnerProduct" bottom: "relu" top: "out"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let graph = &analysis.graph;
    // A misspelt or unparsable bottom makes the intended top look unused. Another rule reports that mistake.
    if analysis.faults.iter().any(|fault| {
        matches!(
            fault.kind,
            FaultKind::UnknownBottom | FaultKind::DuplicateTop
        )
    }) || analysis
        .net
        .layers
        .iter()
        .any(|layer| layer.is_opaque && layer.block.has_damage_in_own_fields())
    {
        return Ok(());
    }
    let elsewhere = analysis
        .net
        .layers
        .iter()
        .filter(|layer| !layer.is_in(&analysis.state));
    let read_elsewhere: FxHashSet<&str> = elsewhere
        .flat_map(|layer| &layer.bottoms)
        .map(|bottom| &*bottom.value)
        .collect();
    // For each top that a layer produces, the next layer that reads it, not counting activation layers.
    let mut next_readers: Vec<Option<&Layer>> = vec![None; graph.versions.len()];
    for (id, layer) in analysis.layers().rev() {
        let node = graph.node(id);
        let plan = &analysis.plans[id];
        let next_reader = node
            .bottoms
            .first()
            .and_then(|&bottom| next_readers[graph.unsplit(bottom)]);
        if plan.family != Family::Activation {
            for &bottom in &node.bottoms {
                next_readers[graph.unsplit(bottom)] = Some(layer);
            }
        }
        let is_unread = |&top: &usize| {
            graph.versions[top].reader.is_none()
                && !analysis.backward.is_loss[top]
                && !read_elsewhere.contains(graph.versions[top].name)
        };
        if !plan.is_valid
            || matches!(plan.family, Family::Data | Family::Loss | Family::Detection)
            || node.tops.is_empty()
            || !node.tops.iter().all(is_unread)
        {
            continue;
        }
        let top = &layer.tops[0];
        let is_rectifier = plan.flow.passes == Some(Values::NonNegative);
        if is_rectifier && let Some(reader) = next_reader {
            let finding = layer
                .finding(
                    top.span,
                    format!(
                        "has no effect, because no layer reads its top {}",
                        quoted(&top.value)
                    ),
                )
                .related(
                    reader.name.span,
                    format!(
                        "reads {}, from before the activation",
                        quoted(&layer.bottoms[0].value)
                    ),
                )
                .help(format!(
                    "Make the next layer read {}, or make this layer work in place. Caffe \
                     also prints every value of an unused top in the log.",
                    quoted(&top.value)
                ));
            findings.push(finding);
        } else if analysis.trains()
            && analysis.shapes[node.tops[0]]
                .count()
                .get()
                .is_none_or(|count| count > 100)
        {
            let finding = layer
                .finding(
                    top.span,
                    format!("produces {}, which no layer reads", quoted(&top.value)),
                )
                .help(
                    "Remove the layer, or pass its top to another layer, such as Silence. An \
                     unused top has no effect on training, and Caffe prints all of its values in \
                     the log.",
                );
            findings.push(finding.severity(Severity::Note).once_for("unread"));
        }
    }
    Ok(())
}

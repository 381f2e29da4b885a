use crate::caffe::layers::Family;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "in-place-shortcut",
    category: Category::InPlace,
    severity: Severity::Note,
    summary: "An in-place normalisation that changes a shortcut too.",
    explanation: "In a pre-activation ResNet or a DenseNet, BatchNorm, Scale and ReLU should \
                  apply only to the convolution branch. If they work in place on the sum or the \
                  concatenation, they also change the values of the shortcut. The net trains, but \
                  it is not the architecture from the paper.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "cat1" type: "Concat" bottom: "data" bottom: "data" top: "cat1" }
layer { name: "bn" type: "BatchNorm" bottom: "cat1" top: "cat1" }
layer { name: "conv" type: "Convolution" bottom: "cat1" top: "conv" convolution_param { num_output: 4 kernel_size: 1 } }
layer { name: "cat2" type: "Concat" bottom: "cat1" bottom: "conv" top: "cat2" }"#,
        r#"layer { name: "cat1" type: "Concat" bottom: "data" bottom: "data" top: "cat1" }
layer { name: "bn" type: "BatchNorm" bottom: "cat1" top: "bn" }
layer { name: "conv" type: "Convolution" bottom: "bn" top: "conv" convolution_param { num_output: 4 kernel_size: 1 } }
layer { name: "cat2" type: "Concat" bottom: "cat1" bottom: "conv" top: "cat2" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let graph = &analysis.graph;
    let normalisations = analysis
        .layers_of(Operation::BatchNorm)
        .chain(analysis.layers_of(Operation::FusedBatchNorm));
    for (id, layer) in normalisations.filter(|&(id, _)| graph.is_in_place(id, 0)) {
        let merge = analysis
            .feeder(id, 0)
            .map(|(feeder, _)| analysis.plans[feeder].operation);
        let Some(merge @ (Operation::Concat | Operation::Eltwise)) = merge else {
            continue;
        };
        let readers = graph.readers(analysis.after_in_place(graph.node(id).tops[0]));
        let has_branch = readers
            .iter()
            .any(|&reader| analysis.plans[reader].family == Family::Convolution);
        let shortcut = readers
            .iter()
            .find(|&&reader| analysis.computes(reader, merge))
            .and_then(|&reader| graph.node(reader).layer);
        if has_branch && let Some(shortcut) = shortcut {
            let finding = layer
                .finding(
                    layer.tops[0].span,
                    format!(
                        "works in place on {}, so {} also gets the normalised values, instead of \
                     the original ones",
                        quoted(&layer.tops[0].value),
                        shortcut.title()
                    ),
                )
                .related(shortcut.name.span, "gets the normalised values")
                .help(format!(
                    "If {} should get the original values, give this top a new name. Use the \
                     new name in the layers that lead from here to the next convolution.",
                    shortcut.title()
                ));
            findings.push(finding.once_for("shortcut"));
        }
    }
    Ok(())
}

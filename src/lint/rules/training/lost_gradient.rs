use crate::caffe::forks::Trait;
use crate::caffe::layers::plan::Sharing;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "lost-gradient",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A Flatten straight after a Reshape, which loses the gradient.",
    explanation: "A Flatten directly after a Reshape loses the gradient. Both layers pass the \
                  gradient by sharing memory, but they share it in opposite directions, so the \
                  gradient is lost between them (BVLC/caffe#6769). The layers before them do not \
                  learn through this path. A single Reshape can replace both.",
    example: Example::new(
        SCORES,
        r#"layer { name: "grid" type: "Reshape" bottom: "fc" top: "grid" reshape_param { shape { dim: [0, 2, 5] } } }
layer { name: "flat" type: "Flatten" bottom: "grid" top: "flat" }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "flat" bottom: "label" top: "loss" }"#,
        r#"layer { name: "flat" type: "Reshape" bottom: "fc" top: "flat" reshape_param { shape { dim: [0, -1] } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "flat" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    // The TSN fork assigns shared memory to these blobs in advance, so it does not lose the gradient.
    if !analysis.trains() || analysis.fork().has(Trait::SharesBlobMemory) {
        return Ok(());
    }
    let graph = &analysis.graph;
    let shares = |id: usize, sharing| {
        analysis.plans[id].traffic.sharing == sharing && analysis.backward.runs[id]
    };
    for (id, layer) in analysis
        .layers()
        .filter(|&(id, _)| shares(id, Sharing::DataThenDiff) && !graph.is_in_place(id, 0))
    {
        let earlier = graph
            .node(id)
            .bottoms
            .iter()
            .flat_map(|&bottom| analysis.path_back(bottom, |id| graph.is_in_place(id, 0)));
        let mut makers = earlier.filter_map(|version| graph.versions[version].producer);
        let origin = makers.find(|&maker| !graph.is_in_place(maker, 0));
        let Some(reshape) = origin
            .filter(|&origin| shares(origin, Sharing::DataAndDiff))
            .and_then(|origin| graph.node(origin).layer)
        else {
            continue;
        };
        let finding = layer
            .finding(
                layer.bottoms[0].span,
                format!(
                    "comes directly after {}, and Caffe loses the gradient between these two layer types",
                    reshape.title()
                ),
            )
            .related(reshape.name.span, "its input gets a gradient of 0")
            .help(
                "Replace this layer with a Reshape that has dim: 0 and dim: -1. Otherwise the \
                 earlier layers do not learn through this path, and Caffe gives no error.",
            );
        findings.push(finding);
    }
    Ok(())
}

use crate::caffe::forks::Trait;
use crate::caffe::layers::plan::Sharing;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "lost-gradient",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A Flatten straight after a Reshape, which loses the gradient.",
    explanation: "Both pass the gradient on by sharing memory, in opposite directions, and the \
                  two links never meet (BVLC/caffe#6769). Nothing before them learns through this \
                  path. One Reshape can do the work of both.",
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
    // The TSN fork gives blobs that share memory one slot beforehand.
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
                    "follows {} directly, so no gradient gets past the two",
                    reshape.title()
                ),
            )
            .related(reshape.name.span, "its input gets a gradient of 0")
            .help(
                "Caffe says nothing, and the layers before them do not learn through this path. \
                 Write this layer as a Reshape with dim: 0 and dim: -1.",
            );
        findings.push(finding);
    }
    Ok(())
}

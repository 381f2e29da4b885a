use crate::lint::rules::prelude::*;
use rustc_hash::FxHashMap;

pub static RULE: Rule = Rule {
    name: "duplicate-layer-name",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "Two layers with the same name, at least one of which has weights.",
    explanation: "Caffe runs a net in which two layers have the same name. But it matches weights \
                  to layers by name when it loads a snapshot and before each test. The first layer \
                  then gets the weights of the second layer, and the second layer keeps its \
                  initial weights. If their shapes differ, Caffe aborts.",
    example: Example::new(
        SCORES,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "fc" top: "fc2" inner_product_param { num_output: 10 } }"#,
        r#"layer { name: "fc2" type: "InnerProduct" bottom: "fc" top: "fc2" inner_product_param { num_output: 10 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let mut firsts = FxHashMap::with_capacity_and_hasher(analysis.plans.len(), Default::default());
    for (id, layer) in analysis.layers().filter(|(_, layer)| !layer.is_opaque) {
        let (first_id, first) = *firsts.entry(&*layer.name.value).or_insert((id, layer));
        let has_weights = |id: usize| !analysis.plans[id].weights.is_empty();
        let owners = |id: usize| {
            let own = (0..analysis.plans[id].weights.len()).map(move |index| (id, index));
            own.map(|weight| *analysis.borrowed.get(&weight).unwrap_or(&weight))
        };
        let is_tied = owners(id).eq(owners(first_id));
        if first_id != id && (has_weights(id) || has_weights(first_id)) && !is_tied {
            let finding = layer
                .finding(layer.name.span, "has the same name as an earlier layer")
                .related(first.name.span, "first used here")
                .help(
                    "Give each layer a unique name. Caffe matches saved weights by name, so when \
                     it tests or reloads the net, it gives the weights to the wrong layer or \
                     aborts.",
                );
            findings.push(finding);
        }
    }
    Ok(())
}

use crate::caffe::forks::{Claim, Stability};
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "empty-net",
    category: Category::Graph,
    severity: Severity::Error,
    summary: "A net without a layer.",
    explanation: "Caffe loads a net that has no layers, and aborts in the first forward pass. An \
                  empty file gets only a warning, because the net may not be written yet.",
    example: Example::new(
        NOTHING,
        r#"name: "tiny""#,
        r#"name: "tiny"
layer { name: "data" type: "Input" top: "data" input_param { shape { dim: 1 } } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let net = analysis.net;
    if analysis.graph.dag.node_count() > 0 || !net.block.document.faults.is_empty() {
        return Ok(());
    }
    let is_meant_to_run = model.solver.is_some()
        || model
            .document()
            .fork
            .is_sure_of(Claim::Framework(Stability::Varying));
    let message = if net.layers.is_empty() {
        "the net has no layers".to_owned()
    } else {
        format!("the net has no layers in {}", analysis.state.describe())
    };
    let finding = Finding::new(net.block.head(), message)
        .help("Add layers to the net. Caffe aborts in the first forward pass of an empty net.")
        .omission();
    findings.push(finding.severity(if is_meant_to_run {
        Severity::Error
    } else {
        Severity::Warning
    }));
    Ok(())
}

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "disallowed-layer-type",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "A layer type that the deployment target does not have.",
    explanation: "This rule runs only if caffelint.toml sets allowed-layer-types, the list of \
                  layer types that your net may use. Converters for chips and phones support only \
                  some of Caffe's layers. With any other layer, a converter often fails late in \
                  the conversion, with an unclear error. The rule does not check training nets.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "act" type: "ELU" bottom: "data" top: "act" }"#,
        r#"layer { name: "act" type: "ReLU" bottom: "data" top: "act" }"#,
    )
    .with_files(&[(
        "caffelint.toml",
        r#"allowed-layer-types = ["Input", "ReLU"]"#,
    )]),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let Some(allowed) = &model
        .settings_of(analysis.net.block.document)
        .model
        .allowed_layer_types
    else {
        return Ok(());
    };
    // Check only deploy nets. The test net of a training file is not deployed.
    let is_deployed =
        !analysis.is_training() && !analysis.backward.has_loss && model.solver.is_none();
    for (_, layer) in analysis
        .layers()
        .filter(|(_, layer)| is_deployed && layer.format != crate::caffe::model::Format::NetInput)
    {
        if !layer.kind.value.is_empty() && !allowed.iter().any(|kind| layer.is(kind)) {
            let finding = layer.finding(
                layer.kind.span,
                "has a type that is not in allowed-layer-types",
            );
            findings.push(finding.help(
                "Replace the layer, or add its type to allowed-layer-types in caffelint.toml. The \
                 deployment target cannot run this type.",
            ));
        }
    }
    Ok(())
}

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "weights-unused",
    category: Category::Files,
    severity: Severity::Note,
    summary: "Stored weights that no layer of the net takes.",
    explanation: "Caffe logs \"Ignoring source layer\" among thousands of other lines. It is expected for a replaced \
        classifier, and a mistake for a layer that was renamed by accident. The example's file holds \"fc\".",
    example: Example::new(VECTORS, r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" }"#, r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 bias_term: false } }"#)
        .with_flags("--weights fc.caffemodel")
        .with_files(&[FC_WEIGHTS]),
    needs: Some(Extra::Weights),
    check: Check::Model(check),
};

fn check(model: &Model, findings: &mut Findings) -> RuleResult {
    if model.analyses.is_empty() || !model.lost_nets.is_empty() {
        return Ok(());
    }
    for file in &model.weights {
        let unused = model.unused_weights(file);
        if !unused.is_empty() {
            let names = listed(unused.iter().map(|name| quoted(name)), "and");
            let message = format!(
                "the net has no use for {} in {}: {names}",
                counted(unused.len(), "layer"),
                quoted(&file.name)
            );
            let span = file.span.unwrap_or(model.document().root().head());
            findings.push(Finding::new(span, message).help("To load one, give a layer its name."));
        }
    }
    Ok(())
}

use crate::artifacts::weights::StoredBlob;
use crate::lint::rules::prelude::*;
use crate::project::WeightsFile;

pub static RULE: Rule = Rule {
    name: "weights-unused",
    category: Category::Files,
    severity: Severity::Note,
    summary: "Stored weights that no layer of the net loads.",
    explanation: "If the weights file has a layer that the net does not have, Caffe skips those \
                  weights. It only logs \"Ignoring source layer\", among thousands of other lines. \
                  This is expected if you replaced the classifier, but it is a mistake if you \
                  renamed a layer by accident. The finding is a warning if the weights have \
                  BatchNorm layers and the deploy net loads none of them. In this rule's example, \
                  the weights file has a layer \"fc\".",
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
            let mut message = format!(
                "the net does not use {} of the weights file {}",
                counted(unused.len(), "layer"),
                quoted(&file.name)
            );
            if file.may_quote {
                message += &format!(": {names}");
            }
            let span = file.span.unwrap_or(model.document().root().head());
            let finding = Finding::new(span, message);
            findings.push(if drops_batch_norm(model, file, &unused) {
                finding.severity(Severity::Warning).help(
                    "Add the BatchNorm and Scale layers again, or merge them and use the merged weights. These weights \
                     still hold BatchNorm statistics, so they were not merged, and the net predicts badly.",
                )
            } else {
                finding.help("To load the weights of such a layer, give a layer in this net the \
                    same name. Caffe ignores them now.")
            });
        }
    }
    Ok(())
}

/// Whether a deploy net loads none of the stored BatchNorm layers. This applies only to weights without a net
/// definition, such as HDF5. For other weights, `weights-drift` reports each missing layer.
fn drops_batch_norm(model: &Model, file: &WeightsFile, unused: &[&str]) -> bool {
    let is_batch_norm = |blobs: &Vec<StoredBlob>| matches!(&blobs[..], [mean, variance, factor] if mean.shape == variance.shape && factor.shape.count().get() == Some(1));
    let stored = file
        .layers
        .iter()
        .flatten()
        .filter(|(_, blobs)| is_batch_norm(blobs));
    let mut names = stored.map(|(name, _)| name.as_str()).peekable();
    file.net_text.is_empty()
        && model.analyses.iter().all(|net| !net.backward.has_loss)
        && names.peek().is_some()
        && names.all(|name| unused.binary_search(&name).is_ok())
}

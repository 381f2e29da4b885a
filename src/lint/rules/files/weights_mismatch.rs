use super::{merged_batch_norm, weights_cause};
use crate::artifacts::weights::StoredBlob;
use crate::base::shape::Shape;
use crate::caffe::layers::plan::describe_weights;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "weights-mismatch",
    category: Category::Files,
    severity: Severity::Error,
    summary: "A layer whose stored weights have the wrong shape, or the wrong number of blobs.",
    explanation: "Caffe copies weights by layer name. If the stored blobs differ from the layer's \
                  blobs in shape or number, Caffe aborts with \"Cannot copy param\" or \
                  \"Incompatible number of blobs\". caffelint names the likely cause: a pooling \
                  layer that rounds differently, grey input in place of colour, a different input \
                  size, or a bias that is only in the net or only in the weights file. To train \
                  the layer from scratch, for example for a new number of classes, rename it. In \
                  this rule's example, the weights file has 2×4 weights for \"fc\".",
    example: Example::new(VECTORS, r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 3 bias_term: false } }"#, r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 bias_term: false } }"#)
        .with_flags("--weights fc.caffemodel")
        .with_files(&[FC_WEIGHTS]),
    needs: Some(Extra::Weights),
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (file, stored) in model
        .weights
        .iter()
        .filter_map(|file| Some((file, file.layers.as_ref().ok()?)))
    {
        let mut names = rustc_hash::FxHashSet::default();
        // If several layers have the same name, Caffe loads weights only into the first.
        for (id, layer) in analysis
            .layers()
            .filter(|(_, layer)| names.insert(&layer.name.value))
        {
            let plan = &analysis.plans[id];
            if !plan.is_known || !plan.is_valid {
                continue;
            }
            let Some(blobs) = stored.get(&*layer.name.value) else {
                continue;
            };
            // An HDF5 weights file omits the blobs that a layer shares with another layer.
            let borrows =
                (0..plan.weights.len()).any(|slot| analysis.borrowed.contains_key(&(id, slot)));
            if borrows && blobs.len() < plan.weights.len() {
                continue;
            }
            let differs = |blob: &StoredBlob, own: &Shape| {
                blob.differs(own)
                    && (!plan.may_pad_weights || blob.differs(&own.legacy().into_iter().collect()))
            };
            if blobs.len() == plan.weights.len()
                && !blobs
                    .iter()
                    .zip(&plan.weights)
                    .any(|(blob, own)| differs(blob, &own.shape))
            {
                continue;
            }
            let own = describe_weights(plan.weights.iter().map(|weight| &weight.shape));
            let theirs = describe_weights(blobs.iter().map(|blob| &blob.shape));
            let help = if merged_batch_norm::adds_bias(model, analysis, id) {
                "Use the prototxt that was written with these weights, or the weights from before \
                 the BatchNorm merge. These weights have an extra bias and no BatchNorm after \
                 this layer, so the BatchNorm was merged into it. Caffe aborts when it loads \
                 them."
                    .to_owned()
            } else {
                let advice = weights_cause::advice(analysis, id, blobs);
                let advice = advice.as_deref().unwrap_or(
                    "Give the layer the settings and the input size that it was trained with.",
                );
                format!(
                    "{advice} Or rename the layer to train it from scratch. Caffe aborts when it \
                     loads these weights."
                )
            };
            findings.push(
                layer
                    .finding(
                        layer.name.span,
                        format!(
                            "has {own}, but {} holds {theirs} for it",
                            quoted(&file.name)
                        ),
                    )
                    .help(help),
            );
        }
    }
    Ok(())
}

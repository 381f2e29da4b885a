use super::merged_batch_norm;
use crate::base::wording::nearest;
use crate::lint::rules::prelude::*;
use crate::text::syntax::literal;

pub static RULE: Rule = Rule {
    name: "weights-missing",
    category: Category::Files,
    severity: Severity::Warning,
    summary: "A layer that keeps its initial values, because the weights file has no layer with \
              its name.",
    explanation: "If the weights file has no layer with the same name, a layer keeps its initial \
                  values, and Caffe gives no error. In a deploy net or a frozen layer, the outputs \
                  are then noise. A layer that is being trained may be new on purpose, so for such \
                  a layer the finding is a note (the lowest severity). If you name a converter \
                  with --target, the finding is an error, because a converter does not run \
                  fillers. In this rule's example, the weights file has a layer \"fc\".",
    example: Example::new(VECTORS, r#"layer { name: "FC" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 bias_term: false } }"#, r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 bias_term: false } }"#)
        .with_flags("--weights fc.caffemodel")
        .with_files(&[FC_WEIGHTS]),
    needs: Some(Extra::Weights),
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let mut unused = None;
    let is_for_target =
        !model.weights.is_empty() && !analysis.is_training() && model.net_for_targets().is_some();
    let is_trained = model.training_net().is_some_and(Analysis::trains);
    for (id, layer) in analysis
        .layers()
        .filter(|(_, layer)| model.loads(layer) == Some(false))
    {
        if analysis.borrowed.contains_key(&(id, 0)) && !is_for_target {
            continue;
        }
        let Some(first) = analysis.plans[id].weights.first() else {
            continue;
        };
        let merged_into = merged_batch_norm::merged_into(model, analysis, id);
        // Skip a BatchNorm that was merged into a layer and gave it an extra bias. The `weights-mismatch` rule reports that.
        if merged_into.is_some_and(|host| merged_batch_norm::adds_bias(model, analysis, host)) {
            continue;
        }
        let is_frozen = layer.lr_mult(0) == 0.0
            && first.kind != crate::caffe::layers::plan::WeightKind::Statistic;
        // Some frozen layers need no trained weights, such as an upsampling layer with a bilinear filler.
        let is_set_by_filler = is_frozen
            && first.filler_in(layer).is_some_and(|filler| {
                filler
                    .text("type")
                    .is_some_and(|kind| kind.value == "bilinear" || kind.value == "constant")
            });
        let is_meant = is_set_by_filler || is_trained && !is_frozen;
        let unused: &Vec<&str> = unused.get_or_insert_with(|| {
            model
                .weights
                .iter()
                .filter(|file| file.may_quote)
                .flat_map(|file| model.unused_weights(file))
                .take(200)
                .collect()
        });
        let meant = nearest(&layer.name.value, unused.iter().copied())
            .filter(|_| merged_into.is_none() || is_trained);
        let renamed = meant.map(|meant| literal::quote(meant.name));
        let hint = if merged_into.is_some() && !is_trained {
            Some(
                "The weights have the previous layer but no BatchNorm, so this layer may \
                 have been merged into the previous one. If so, use the prototxt that was \
                 written with the weights."
                    .to_owned(),
            )
        } else {
            meant.map(|meant| {
                format!(
                    "The weights file has the unused layer {}. Did you mean that name?",
                    quoted(meant.name)
                )
            })
        };
        if is_for_target {
            let help = "Load the net and its weights in Caffe and save them again, or correct \
                 the layer's name. A converter does not run fillers, so it refuses the \
                 net or crashes.";
            let finding = layer.finding(
                layer.name.span,
                "is not in the weights file, and a converter needs weights for it",
            );
            findings.push(
                finding
                    .help(help)
                    .notes(hint)
                    .suggesting(layer.name.span, renamed)
                    .severity(Severity::Error),
            );
            continue;
        }
        let finding = layer
            .finding(
                layer.name.span,
                "is not in the weights file, so it keeps its initial values",
            )
            .help(
                "If this layer is not new, give it the name that it has in the weights \
                 file. Caffe matches layers by name, and gives no error for a missing \
                 layer.",
            )
            .notes(hint)
            .suggesting(layer.name.span, renamed);
        findings.push(finding.severity(if is_meant {
            Severity::Note
        } else {
            Severity::Warning
        }));
    }
    Ok(())
}

use crate::analysis::signal::recovers_from_zero;
use crate::caffe::layers::plan::{FillerField, WeightKind};
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "zero-weights",
    category: Category::Training,
    severity: Severity::Note,
    summary: "Weights that start at 0 because the layer has no filler.",
    explanation: "If a layer has no weight filler, its weights start at 0. All outputs of the \
                  layer then stay equal, and the layers before it get no gradient, so the loss \
                  does not fall. A frozen Deconvolution without a filler always outputs 0. The \
                  finding is a warning if the --from-scratch flag or the script that starts Caffe \
                  shows that no weights are loaded. It is also a warning if the layer is not in \
                  the weights file that you give caffelint. It is not reported if the net is \
                  fine-tuned from weights that caffelint cannot read. Otherwise it is a note (the \
                  lowest severity).",
    example: Example::new(
        SCORES,
        r#"layer { name: "out" type: "InnerProduct" bottom: "fc" top: "out" inner_product_param { num_output: 2 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
        r#"layer { name: "out" type: "InnerProduct" bottom: "fc" top: "out"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (id, layer) in analysis
        .layers()
        .filter(|&(id, _)| analysis.trains() && analysis.plans[id].is_valid)
    {
        let matrix = analysis.plans[id]
            .weights
            .first()
            .filter(|weight| weight.kind == WeightKind::Matrix);
        let Some(place @ (settings, field)) = matrix.and_then(|weight| weight.filler) else {
            continue;
        };
        let filler = layer.settings(settings).block(field);
        // An explicit `type: "constant"` shows that the zeros are intended.
        let is_zero = !filler.has("type") && filler.float_or_default("value") == 0.0;
        let is_loaded = if model.is_from_scratch() {
            Some(false)
        } else {
            model.loads(layer)
        };
        if !is_zero
            || analysis.borrowed.contains_key(&(id, 0))
            || layer.block.has("blobs")
            || is_loaded == Some(true)
        {
            continue;
        }
        if is_loaded.is_none() && model.is_fine_tuned() {
            continue;
        }
        let lacks = if filler.exists() {
            "a weight_filler without a type"
        } else {
            "no weight_filler"
        };
        let is_left_out = is_loaded == Some(false);
        let note = if model.is_from_scratch() {
            model.evidence_of_scratch()
        } else if is_left_out {
            Some("The trained weights do not have this layer.".to_owned())
        } else {
            Some("You can ignore this if you load trained weights for the layer.".to_owned())
        };
        let finding = match (
            layer.lr_mult(0) == 0.0,
            analysis.computes(id, Operation::Deconvolution),
        ) {
            (true, true) => layer
                .finding(
                    filler.head(),
                    format!("has lr_mult: 0 and {lacks}, so it always outputs 0"),
                )
                .help(
                    "Add weight_filler { type: \"bilinear\" }, unless a script sets the \
                     weights.",
                )
                .notes(note)
                .guess(with_filler(layer, place, "bilinear"))
                .once_for("frozen"),
            (true, false) => continue,
            (false, _) => layer
                .finding(
                    filler.head(),
                    format!("has {lacks}, so its weights start at 0"),
                )
                .help(
                    "Add weight_filler { type: \"xavier\" }. With weights of 0, the net will \
                     not learn.",
                )
                .notes(note)
                .guess(with_filler(layer, place, "xavier"))
                .once_for("learned"),
        };
        // Authors often start a layer at 0 on purpose if it can still learn. Do not warn about it if only a launch script
        // suggests that training starts from scratch.
        if model.is_start_known_from_script() && recovers_from_zero(analysis, id) {
            continue;
        }
        findings.push(if is_left_out {
            finding.severity(Severity::Warning)
        } else {
            finding
        });
    }
    Ok(())
}

/// Returns a fix that adds a filler of type `usual`. If a filler exists without a type, the fix adds the type that
/// matches its settings, such as "gaussian" for `std`.
fn with_filler(layer: &Layer, (settings, field): FillerField, usual: &str) -> Option<Fix> {
    let settings = layer.settings(settings);
    let filler = settings.block(field);
    if !filler.exists() {
        return settings.appended(field, &format!("{{ type: \"{usual}\" }}"));
    }
    let kind = if filler.has("std") {
        "gaussian"
    } else if filler.has("min") || filler.has("max") {
        "uniform"
    } else {
        usual
    };
    filler.insertion("type", &format!("\"{kind}\""))
}

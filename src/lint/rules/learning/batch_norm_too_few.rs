use crate::caffe::layers::plan::Values;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "batch-norm-too-few",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A BatchNorm that trains on one value for each channel, or on a batch of one.",
    explanation: "BatchNorm subtracts the mean of the batch. If a channel has only one value, the \
                  output is always 0. If the batch has only one image, training removes each \
                  image's own mean and variance. In TEST, the layer uses stored statistics \
                  instead, so the next layers get values that they were not trained on. A batch \
                  size of 1 gets a warning in an image classifier, and a note (the lowest \
                  severity) in other nets. iter_size does not help, because each batch is \
                  normalised separately.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "DummyData" top: "data" dummy_data_param { shape { dim: [1, 4] } } }
layer { name: "bn" type: "BatchNorm" bottom: "data" top: "bn" }
layer { name: "loss" type: "EuclideanLoss" bottom: "bn" bottom: "data" top: "loss" }"#,
        r#"layer { name: "data" type: "DummyData" top: "data" dummy_data_param { shape { dim: [16, 4] } } }
layer { name: "bn" type: "BatchNorm" bottom: "data" top: "bn" }
layer { name: "loss" type: "EuclideanLoss" bottom: "bn" bottom: "data" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

/// The batch size that the fix sets.
const ENOUGH: i64 = 16;

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    if !analysis.trains() {
        return Ok(());
    }
    let single = analysis.batch.filter(|batch| batch.size == 1);
    // The batch of 1 may not be used for training: a script may reshape an Input layer, and a net without phases may be
    // a test net that reports its loss.
    let has_phases = analysis.net.layers.iter().any(Layer::has_rules);
    let may_not_apply = single
        .is_some_and(|batch| analysis.plans[batch.node].is_declared || !has_phases)
        && model.solver.is_none()
        && model.file().solvers.is_empty()
        && !model.is_from_scratch();
    let classifies_images = analysis.layers_of(Operation::SoftmaxLoss).any(|(id, _)| {
        let scores = analysis.bottom_shape(id, 0);
        (scores.dim(0) * scores.count_from(2)).get() == Some(1)
    });
    let mut worst = None;
    for (id, layer) in analysis.layers_of(Operation::BatchNorm) {
        let input = analysis.bottom_shape(id, 0);
        if analysis.plans[id].flow.passes != Some(Values::Standardised)
            || input.dim(0).get() != Some(1)
        {
            continue;
        }
        if input.count_from(2).get() == Some(1) {
            let predicate = format!(
                "has only one value for each channel in its {input} input, so it always \
                         outputs 0"
            );
            worst = Some((layer.finding(layer.name.span, predicate), true));
            break;
        }
        if single.is_some() && worst.is_none() {
            let predicate = "has batch size 1, so it normalises each training image with that \
                 image's own statistics, which differ from the averages that testing \
                 uses";
            let is_unlike_test = !layer.settings("batch_norm_param").has("use_global_stats");
            worst = is_unlike_test
                .then(|| (layer.finding(layer.name.span, predicate), classifies_images));
        }
    }
    let Some((mut finding, is_harmful)) = worst else {
        return Ok(());
    };
    finding = finding.help(
        "Train with a larger batch size (iter_size does not help). Or load trained statistics, \
         and set use_global_stats: true.",
    );
    if let Some(batch) = single.filter(|batch| is_harmful && batch.written.value == 1) {
        let span = batch.written.span;
        finding = finding.related(span, "the batch is set here");
        // Offer a fix only if the batch size is written in the file and there is one data layer. Other data layers
        // would need the same change.
        let sources = analysis
            .layers()
            .filter(|(_, layer)| layer.bottoms.is_empty());
        if analysis.net.block.document.source.text(span) == "1"
            && sources.count() == 1
            && !analysis.plans[batch.node].is_declared
        {
            finding = finding.fix(
                Fix::replace(span, ENOUGH.to_string(), format!("Use a batch of {ENOUGH}"))
                    .safe_if(false),
            );
        }
    }
    findings.push(if is_harmful && !may_not_apply {
        finding
    } else {
        finding.severity(Severity::Note)
    });
    Ok(())
}

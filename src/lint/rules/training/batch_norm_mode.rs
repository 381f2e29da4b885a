use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "batch-norm-mode",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A use_global_stats value that is wrong for the phase.",
    explanation: "If a BatchNorm layer has use_global_stats: false in TEST, the result for a \
                  sample depends on the rest of its batch. With use_global_stats: true in TRAIN, \
                  Caffe never updates the statistics, so they stay 0 unless you load trained \
                  weights. Fine-tuning often freezes the statistics on purpose, so true in TRAIN \
                  is only a note (the lowest severity). It is not reported if a script or your \
                  caffelint settings show that the net is fine-tuned. If you leave the field out, \
                  Caffe chooses the right value for each phase.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "bn" type: "BatchNorm" bottom: "data" top: "bn" batch_norm_param { use_global_stats: false } }"#,
        r#"layer { name: "bn" type: "BatchNorm" bottom: "data" top: "bn" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (_, layer) in analysis.layers_of(Operation::BatchNorm) {
        let Some(given) = layer.settings("batch_norm_param").flag("use_global_stats") else {
            continue;
        };
        let advice = "Remove use_global_stats, so that Caffe chooses the right value for each \
                      phase.";
        if !given.value && !analysis.is_training() {
            let finding = layer.finding(
                given.span,
                "has use_global_stats: false, so it uses the mean and variance of the \
                     current batch even for testing",
            );
            findings.push(
                finding
                    .help(format!(
                        "{advice} With false, the result for a sample depends on the rest of its \
                         batch."
                    ))
                    .once_for("test"),
            );
        } else if given.value && analysis.trains() && !model.is_fine_tuned() {
            let finding = layer
                .finding(
                    given.span,
                    "has use_global_stats: true, so training never updates its mean and variance",
                )
                .help(format!(
                    "{advice} Unless you load trained weights, the mean and variance stay 0, \
                     and the activations become very large."
                ));
            findings.push(finding.severity(Severity::Note).once_for("train"));
        }
    }
    Ok(())
}

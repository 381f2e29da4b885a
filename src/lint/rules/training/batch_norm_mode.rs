use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "batch-norm-mode",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A use_global_stats that goes against the phase.",
    explanation: "With false in TEST, a sample's result depends on the rest of its batch. With \
                  true in TRAIN, the statistics are never gathered, and new ones stay 0; that is \
                  right when fine-tuning with frozen statistics, so it is a note, and it is not reported where a script or the settings show fine-tuning. Leave the field \
                  out and Caffe picks by phase.",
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
        let advice = "Remove use_global_stats, and Caffe picks by phase.";
        if !given.value && !analysis.is_training() {
            let finding = layer.finding(
                given.span,
                "normalises by the batch's own statistics while testing",
            );
            findings.push(
                finding
                    .help(format!(
                        "{advice} As it is, a sample's result depends on the rest of its batch."
                    ))
                    .once_for("test"),
            );
        } else if given.value && analysis.trains() && !model.is_fine_tuned() {
            let finding = layer
                .finding(
                    given.span,
                    "uses stored statistics while training, and never updates them",
                )
                .help(format!(
                    "{advice} Unless you load trained statistics, they stay 0 and the activations blow up."
                ));
            findings.push(finding.severity(Severity::Note).once_for("train"));
        }
    }
    Ok(())
}

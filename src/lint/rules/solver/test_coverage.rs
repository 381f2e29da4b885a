use crate::base::wording::grouped;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "test-coverage",
    category: Category::Solver,
    severity: Severity::Note,
    summary: "A test_iter that covers less than half of the test set.",
    explanation: "Each test reads test_iter batches, and the next test continues from where the \
                  last one stopped. If test_iter batches cover only part of the test set, each \
                  test uses different samples, and the scores vary from test to test.",
    example: Example::new(
        r#"net: "net.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000 test_interval: 100"#,
        "test_iter: 1",
        "test_iter: 3",
    )
    .with_files(&[
        ("list.txt", "a.jpg 0\nb.jpg 1\nc.jpg 0"),
        (
            "net.prototxt",
            r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "list.txt" } }"#,
        ),
    ]),
    needs: Some(Extra::Data),
    check: Check::SolverAndNets(check),
};

fn check<'a>(model: &Model<'a>, solver: Solver<'a>, findings: &mut Findings) -> RuleResult {
    for (net, batches) in model.tests_of(solver) {
        let Some(batch) = net.batch else {
            continue;
        };
        let Some(samples) = model.data_of(net).next().and_then(|data| data.count) else {
            continue;
        };
        let seen = batches.value.saturating_mul(batch.size);
        if seen > 0 && seen < samples - seen {
            let message = format!(
                "each test run reads only {} of the {} test samples",
                grouped(seen),
                grouped(samples)
            );
            let whole = (samples - 1) / batch.size + 1;
            let help = format!(
                "Set test_iter: {whole} to cover all the samples with a batch size of {}. \
                 Otherwise each test uses different samples, so the scores vary.",
                batch.size
            );
            findings.push(Finding::new(batches.span, message).help(help));
        }
    }
    Ok(())
}

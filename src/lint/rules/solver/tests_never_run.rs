use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "tests-never-run",
    category: Category::Solver,
    severity: Severity::Warning,
    summary: "Test settings with which Caffe never runs a test.",
    explanation: "If a solver has test_interval but no test_iter, Caffe builds no test net. The \
                  finding is only a note (the lowest severity) if the net has no layers just for \
                  TEST. With test_iter: 0, a test reads no batches. If test_interval is above \
                  max_iter, the trained net is never tested, and the finding is a note. caffelint \
                  omits this note if you seem to have turned tests off on purpose: test_interval \
                  is max_iter + 1, test_interval is at least twice max_iter, or the solver has \
                  test_initialization: false.",
    example: Example::new(
        FIXED_SOLVER,
        "test_interval: 500",
        "test_interval: 500
test_iter: 100",
    ),
    needs: None,
    check: Check::Solver(check),
};

fn check(model: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let block = solver.block;
    let interval = block.int_or_default("test_interval");
    let last = block.int_or_default("max_iter");
    solver.understood()?;
    if interval <= 0
        || block.count("test_iter") < block.count("test_net") + block.count("test_net_param")
    {
        return Ok(());
    }
    if interval > last && last > 0 {
        let finding = Finding::new(
            block.place_of("test_interval"),
            format!(
                "test_interval: {interval} is larger than max_iter: {last}, so the trained net is \
                 never tested"
            ),
        );
        let turns_tests_off = interval == last + 1
            || interval / 2 >= last
            || !block.flag_or_default("test_initialization");
        if block.has("test_iter") && !turns_tests_off {
            findings.push(
                finding
                    .help("Lower test_interval if you want Caffe to test during training.")
                    .severity(Severity::Note),
            );
        }
    } else if !block.has("test_iter") {
        let finding = Finding::new(
            block.place_of("test_interval"),
            "the solver has test_interval but no test_iter, so it never tests",
        );
        let has_nothing_to_test = model.training_net().is_some_and(|net| {
            net.net.layers.iter().all(|layer| layer.is_in(&net.state)) && !block.has("test_state")
        });
        let finding = finding.help(
            "Add test_iter, or remove test_interval. Caffe builds a test net only if the solver \
             has a test_iter.",
        );
        findings.push(finding.severity(if has_nothing_to_test {
            Severity::Note
        } else {
            Severity::Warning
        }));
    } else if let Some(none) = block.ints("test_iter").find(|batches| batches.value <= 0) {
        findings.push(
            Finding::new(
                none.span,
                format!("test_iter: {} tests nothing", none.value),
            )
            .help("Set test_iter to the number of batches that each test should read."),
        );
    }
    Ok(())
}

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "solver-tests",
    category: Category::Solver,
    severity: Severity::Error,
    summary: "Test settings that do not match the test nets.",
    explanation: "Each test net needs one test_iter. If there is a test net, test_interval must be \
                  above 0. Caffe aborts if either condition fails. A solver with `net` may have \
                  more test_iter values than test_net entries: for each remaining value, Caffe \
                  builds a test net from the `net` file. Caffe never builds a test net from \
                  `train_net`.",
    example: Example::new(
        FIXED_SOLVER,
        "test_iter: 100",
        "test_iter: 100
test_interval: 500",
    ),
    needs: None,
    check: Check::Solver(check),
};

fn check(_: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let block = solver.block;
    solver.understood()?;
    // Until mid-2014 a solver had at most one test net, and ignored test_iter without it.
    let field = block.document.fork.schema.solver.field("test_iter");
    let is_old = field.is_some_and(|field| !field.is_repeated) && !block.has("test_net");
    if is_old || !Solver::TRAIN_SOURCES.iter().any(|field| block.has(field)) {
        return Ok(());
    }
    let named = block.count("test_net") + block.count("test_net_param");
    let iterations = block.count("test_iter");
    let states = block.count("test_state");
    let first_of = |fields: &[&str]| {
        fields
            .iter()
            .find(|field| block.has(field))
            .map_or(block.head(), |field| block.place_of(field))
    };
    if iterations < named || iterations > named && !block.has("net") && !block.has("net_param") {
        let advice = if named == 0 {
            "Add a test_net, or remove test_iter. If the training net's file also \
                 has the TEST layers, rename train_net to net instead."
        } else {
            "Give one test_iter for each test net."
        };
        let message = format!(
            "the solver has {}, but {}",
            counted(iterations, "test_iter value"),
            counted(named, "test net")
        );
        findings.push(
            Finding::new(
                first_of(&["test_iter", "test_net", "test_net_param"]),
                message,
            )
            .help(format!(
                "{advice} Caffe aborts unless each test net has exactly one test_iter."
            ))
            .omission_if(iterations == 0 || named == 0),
        );
        return Ok(());
    }
    if states > 0 && states != iterations {
        let message = format!(
            "the solver has {states} test_state for {}",
            counted(iterations, "test net")
        );
        findings.push(Finding::new(block.place_of("test_state"), message).help(
            "Give one test_state for each test_iter, or none at all. Otherwise Caffe \
                       aborts.",
        ));
    }
    if iterations > 0 && block.int_or_default("test_interval") <= 0 {
        let finding = Finding::new(
            first_of(&["test_interval", "test_iter"]),
            "the solver has a test net, but no test_interval above 0",
        )
        .omission_if(!block.has("test_interval"));
        findings.push(finding.help(
            "Set test_interval, or remove test_iter to train without tests. Otherwise Caffe \
                 aborts.",
        ));
    }
    Ok(())
}

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "solver-nets",
    category: Category::Solver,
    severity: Severity::Error,
    summary: "A solver that does not name exactly one training net.",
    explanation: "Caffe aborts unless the solver sets exactly one of net, net_param, train_net and \
                  train_net_param.",
    example: Example::new(
        FIXED_SOLVER,
        r#"train_net: "train.prototxt""#,
        "# net serves for training too",
    ),
    needs: None,
    check: Check::Solver(check),
};

fn check(_: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let given: Vec<&str> = Solver::TRAIN_SOURCES
        .into_iter()
        .filter(|field| solver.block.has(field))
        .collect();
    let help = format!(
        "Set exactly one of {}. Otherwise Caffe aborts.",
        listed(Solver::TRAIN_SOURCES, "and")
    );
    match given[..] {
        [] if !solver.is_opaque() => findings.push(
            Finding::new(solver.block.head(), "the solver names no training net")
                .help(help)
                .omission(),
        ),
        [first, second, ..] => findings.push(
            Finding::new(
                solver.block.place_of(second),
                format!("the solver has both {first} and {second}"),
            )
            .related(solver.block.place_of(first), "another training net")
            .help(help),
        ),
        _ => {}
    }
    Ok(())
}

use crate::caffe::forks::Trait;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "train-level",
    category: Category::Solver,
    severity: Severity::Warning,
    summary: "A level in train_state, which `caffe train` overrides.",
    explanation: "`caffe train` always puts its own --level, 0 by default, in place of the \
                  solver's, and so builds other layers than were meant. Only pycaffe and the C++ \
                  interface keep the solver's. Giving caffelint the same --level silences this.",
    example: Example::new(
        FIXED_SOLVER,
        "train_state { level: 1 }",
        r#"train_state { stage: "deep" }"#,
    ),
    needs: None,
    check: Check::Solver(check),
};

fn check(model: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let Some(level) = solver.block.block("train_state").int("level") else {
        return Ok(());
    };
    let flag = model.settings.model.level.map_or(0, i64::from);
    if model.fork().has(Trait::LevelFromFlag) && level.value != flag {
        let message = format!("`caffe train` trains at level {flag}, not {}", level.value);
        let help = format!(
            "It overrides the solver's level. Start it with --level {}, or use a stage.",
            level.value
        );
        findings.push(Finding::new(level.span, message).help(help));
    }
    Ok(())
}

use crate::caffe::forks::Trait;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "train-level",
    category: Category::Solver,
    severity: Severity::Warning,
    summary: "A level in train_state, which `caffe train` overrides.",
    explanation: "`caffe train` always replaces the level in the solver's train_state with its own \
                  --level, which is 0 by default. So it can build different layers than you \
                  intended. Only pycaffe and the C++ interface use the solver's level. If you pass \
                  --level to Caffe, pass the same --level to caffelint.",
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
        let message = format!(
            "the solver sets level: {}, but `caffe train` overrides it with level {flag}",
            level.value
        );
        let help = format!(
            "Pass --level {} to `caffe train`, or use a stage instead of a level.",
            level.value
        );
        findings.push(Finding::new(level.span, message).help(help));
    }
    Ok(())
}

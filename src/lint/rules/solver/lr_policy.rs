use crate::base::wording::nearest;
use crate::caffe::forks::{Claim, Stability, Trait};
use crate::lint::rules::prelude::*;
use crate::text::syntax::literal;

pub static RULE: Rule = Rule {
    name: "lr-policy",
    category: Category::Solver,
    severity: Severity::Error,
    summary: "A learning-rate policy that is missing or unknown, or that lacks a required setting.",
    explanation: "Caffe aborts if lr_policy is missing or unknown, or lacks a setting that it \
                  needs. It aborts in its first weight update, which comes after the first test \
                  and the first forward and backward passes. In older forks, \"step\" without \
                  stepsize crashes with SIGFPE.",
    example: Example::new(
        SOLVER,
        r#"lr_policy: "step"
gamma: 0.1"#,
        r#"lr_policy: "step"
gamma: 0.1
stepsize: 400"#,
    ),
    needs: None,
    check: Check::Solver(check),
};

fn check(model: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let block = solver.block;
    let known = &model.fork().dialect.policies;
    // The severity depends on max_iter. Without it, the solver might never update the weights, so it might not need an
    // `lr_policy`.
    let severity = if block.int_or_default("max_iter") > 0 {
        Severity::Error
    } else {
        Severity::Warning
    };
    let mut report = |finding: Finding, advice: &str| {
        findings.push(
            Finding {
                severity: finding.severity.or(Some(severity)),
                ..finding
            }
            .help(format!(
                "{advice} Otherwise Caffe aborts in its first weight update."
            )),
        );
    };
    let Some(policy) = block.text("lr_policy") else {
        solver.understood()?;
        report(
            Finding::new(block.place_of("base_lr"), "the solver has no lr_policy")
                .omission()
                .guess(block.insertion_after("base_lr", "lr_policy", "\"fixed\"")),
            "Add an lr_policy, such as lr_policy: \"fixed\" for a constant rate.",
        );
        return Ok(());
    };
    let name = &*policy.value;
    if !known.contains(&name) {
        // A solver with unknown fields is probably for a fork, which may also define this policy.
        let has_own_fields =
            solver.has_unknown_fields() && block.document.fork.is_sure_of(Claim::NoExtensions);
        if has_own_fields || model.fork().knows_word("lr_policy", name) {
            return Ok(());
        }
        let meant = nearest(name, known.iter().copied());
        let is_slip = name.is_empty() || meant.is_some_and(|meant| meant.is_slip);
        let is_sure = model
            .document()
            .fork
            .is_sure_of(Claim::UnknownString { is_slip });
        // Give only a note if the solver is for an unknown fork, because the `needs-fork` note already reports that.
        let is_for_a_fork = !block.document.fork.is_sure_of(Claim::NoExtensions);
        let fix = meant
            .filter(|meant| is_sure && meant.is_unambiguous)
            .map(|meant| Fix::near_spelling(policy.span, literal::quote(meant.name)));
        let finding = Finding::new(
            policy.span,
            format!(
                "lr_policy {} does not exist in {}",
                quoted(name),
                model.fork().title()
            ),
        )
        .fix(fix)
        .suggesting(policy.span, meant.map(|meant| literal::quote(meant.name)));
        let finding =
            finding.notes(meant.map(|meant| format!("Did you mean {}?", quoted(meant.name))));
        let advice = format!(
            "Use {}.",
            listed(known.iter().map(|name| quoted(name)), "or")
        );
        report(
            if is_sure {
                finding
            } else {
                finding.severity(if is_for_a_fork {
                    Severity::Note
                } else {
                    Severity::Warning
                })
            },
            &advice,
        );
        return Ok(());
    }
    let is_strict = model.fork().has(Trait::ChecksRateSettings)
        && model
            .document()
            .fork
            .is_sure_of(Claim::Framework(Stability::Varying));
    let step = block.int_or_default("stepsize");
    if !solver.is_opaque()
        && (name == "step" && step == 0
            || is_strict && matches!(name, "step" | "sigmoid") && step <= 0)
    {
        let span = block
            .int("stepsize")
            .map_or(policy.span, |given| given.span);
        report(
            Finding::new(
                span,
                format!("lr_policy {} needs a stepsize above 0", quoted(name)),
            )
            .omission_if(!block.has("stepsize"))
            .guess(guess_stepsize(block)),
            "Set stepsize to the number of iterations between two drops of the rate.",
        );
    }
    if let Some(gamma) = block
        .float("gamma")
        .filter(|gamma| is_strict && gamma.value < 0.0 && !matches!(name, "fixed" | "poly"))
    {
        report(
            Finding::new(gamma.span, format!("gamma is {}", gamma.value)),
            "Use a gamma that is not negative.",
        );
    }
    Ok(())
}

/// Suggests a stepsize that makes the rate drop twice during the run.
fn guess_stepsize(solver: Block) -> Option<Fix> {
    if solver.has("stepsize") {
        return None;
    }
    let step = match solver.int_or_default("max_iter") {
        ..=0 => 10_000,
        last => (last * 2 / 5).max(1),
    };
    solver.insertion_after("lr_policy", "stepsize", &step.to_string())
}

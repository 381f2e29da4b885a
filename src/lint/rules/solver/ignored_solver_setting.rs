use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "ignored-solver-setting",
    category: Category::Solver,
    severity: Severity::Note,
    summary: "A setting that the solver's policy or type does not read.",
    explanation: "Caffe silently ignores a solver setting that the chosen lr_policy or solver type \
                  does not read. The setting is often left over from another policy, but it can \
                  also mean that lr_policy or type is wrong.",
    example: Example::new(FIXED_SOLVER, "stepsize: 400", "# a fixed rate has no steps"),
    needs: None,
    check: Check::Solver(check),
};

fn check(_: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let Some(policy) = solver.block.text("lr_policy") else {
        return Ok(());
    };
    let unread: &[&str] = match &*policy.value {
        "fixed" => &["gamma", "power", "stepsize", "stepvalue"],
        "step" | "sigmoid" => &["power", "stepvalue"],
        "exp" => &["power", "stepsize", "stepvalue"],
        "inv" => &["stepsize", "stepvalue"],
        "multistep" => &["power", "stepsize"],
        "poly" => &["gamma", "stepsize", "stepvalue"],
        _ => &[],
    };
    let method = solver.method();
    let of_others = [("momentum2", "Adam"), ("rms_decay", "RMSProp")]
        .into_iter()
        .filter(|(_, owner)| *owner != method)
        .map(|(field, _)| field);
    for (choice, value, fields) in [
        ("lr_policy", &*policy.value, unread.to_vec()),
        ("solver type", &*method, of_others.collect()),
    ] {
        let given: Vec<&str> = fields
            .into_iter()
            .filter(|field| solver.block.has(field))
            .collect();
        if let Some(first) = given.first() {
            let finding = Finding::new(
                solver.block.place_of(first),
                format!(
                    "{choice} {} ignores {}",
                    quoted(value),
                    listed(&given, "and")
                ),
            );
            findings.push(finding.help(format!(
                "Remove {}, or choose another {choice}.",
                listed(&given, "and")
            )));
        }
    }
    Ok(())
}

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "lr-schedule",
    category: Category::Solver,
    severity: Severity::Warning,
    summary: "A learning rate that falls to 0, grows or never changes.",
    explanation: "Absent numbers are 0. Without gamma, step and multistep set the rate to 0 at \
                  the first drop; inv without gamma, poly without power and multistep without \
                  stepvalue never change it. A first drop beyond max_iter is a note.",
    example: Example::new(
        SOLVER,
        r#"lr_policy: "step"
stepsize: 400"#,
        r#"lr_policy: "step"
stepsize: 400
gamma: 0.1"#,
    ),
    needs: None,
    check: Check::Solver(check),
};

fn check(_: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let block = solver.block;
    let last = solver.block.int_or_default("max_iter");
    solver.understood()?;
    let Some(policy) = block.text("lr_policy") else {
        return Ok(());
    };
    let name = &*policy.value;
    let gamma = block.float_or_default("gamma");
    let power = block.float_or_default("power");
    let at = |field: &str| {
        if block.has(field) {
            block.place_of(field)
        } else {
            policy.span
        }
    };
    let about = |field: &str, effect: &str, advice: &str| {
        let given = block
            .float(field)
            .map_or(format!("without {field}"), |given| {
                format!("with {field}: {}", given.value)
            });
        Finding::new(
            at(field),
            format!("lr_policy {} {given} {effect}", quoted(name)),
        )
        .help(format!("Caffe says nothing. {advice}"))
        .guess(
            usual_value(name, field, last)
                .filter(|_| !block.has(field))
                .and_then(|value| block.insertion_after("lr_policy", field, &value.to_string())),
        )
    };
    let drops: Vec<_> = block
        .ints(if name == "step" {
            "stepsize"
        } else {
            "stepvalue"
        })
        .collect();
    let never_drops = drops
        .first()
        .is_some_and(|first| first.value >= last && last > 0);
    let finding = match name {
        "multistep" if drops.is_empty() => Some(about(
            "stepvalue",
            "never changes the rate",
            "Give a stepvalue for each drop; stepsize is for \"step\".",
        )),
        "step" | "multistep" if never_drops => Some(
            about(
                if name == "step" {
                    "stepsize"
                } else {
                    "stepvalue"
                },
                &format!("does not drop the rate within max_iter: {last}"),
                "Drop it earlier, if you want it to.",
            )
            .severity(Severity::Note),
        ),
        "step" | "multistep" | "exp" if gamma == 0.0 => Some(about(
            "gamma",
            "makes the rate 0 at its first drop",
            "Give gamma, the factor of each drop, such as 0.1.",
        )),
        "step" | "multistep" | "exp" if gamma == 1.0 => Some(
            about(
                "gamma",
                "never changes the rate",
                "gamma is the factor of each drop.",
            )
            .severity(Severity::Note),
        ),
        "step" | "exp" if gamma > 1.0 => Some(about(
            "gamma",
            "raises the rate",
            "gamma is the factor of each drop, such as 0.1.",
        )),
        "exp" if gamma > 0.0 && gamma.powf(last as f32 / 10.0) < 1e-6 => Some(about(
            "gamma",
            "makes the rate almost 0 within a tenth of the run",
            "It applies gamma at every iteration, so gamma must be very near 1.",
        )),
        "inv" | "sigmoid" if gamma == 0.0 => Some(about(
            "gamma",
            "never changes the rate",
            "Give gamma, such as 0.0001.",
        )),
        "inv" | "poly" if power == 0.0 => Some(about(
            "power",
            "never changes the rate",
            "Give power, such as 0.75.",
        )),
        "multistep" => drops
            .windows(2)
            .find(|pair| pair[1].value < pair[0].value)
            .map(|pair| {
                Finding::new(
                    pair[1].span,
                    format!("stepvalue {} comes after {}", pair[1].value, pair[0].value),
                )
                .help(
                    "Caffe takes them in order, so this drop comes straight after the one before. \
                     Sort them.",
                )
            }),
        _ => None,
    };
    findings.extend(finding);
    Ok(())
}

fn usual_value(policy: &str, field: &str, max_iter: i64) -> Option<f32> {
    match (policy, field) {
        ("step" | "multistep", "gamma") => Some(0.1),
        // The rate ends at a hundredth.
        ("exp", "gamma") if max_iter > 0 => Some(0.01_f32.powf(1.0 / max_iter as f32)),
        ("inv" | "sigmoid", "gamma") => Some(0.0001),
        (_, "power") => Some(0.75),
        _ => None,
    }
}

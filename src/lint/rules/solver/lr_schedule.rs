use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "lr-schedule",
    category: Category::Solver,
    severity: Severity::Warning,
    summary: "A learning rate that falls to 0, grows or never changes.",
    explanation: "If a solver leaves out gamma or power, Caffe uses 0, which can break the \
                  learning-rate schedule. Without gamma, the policies \"step\" and \"multistep\" \
                  set the rate to 0 at the first drop. The rate never changes for \"inv\" without \
                  gamma, \"poly\" without power, or \"multistep\" without stepvalue. If the first \
                  drop comes after max_iter, the finding is a note (the lowest severity).",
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
        .help(format!("{advice} Caffe gives no warning about this."))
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
            "never changes the learning rate",
            "Add a stepvalue for each iteration at which the rate should drop. \"multistep\" \
             ignores stepsize.",
        )),
        "step" | "multistep" if never_drops => Some(
            about(
                if name == "step" {
                    "stepsize"
                } else {
                    "stepvalue"
                },
                &format!(
                    "does not lower the learning rate before training ends at max_iter: \
                    {last}"
                ),
                "Use a value below max_iter if you want the rate to drop.",
            )
            .severity(Severity::Note),
        ),
        "step" | "multistep" | "exp" if gamma == 0.0 => Some(about(
            "gamma",
            "makes the learning rate fall to 0 the first time that it drops",
            "Set gamma to a value such as 0.1. To lower the rate, Caffe multiplies \
                 it by gamma, whose default is 0.",
        )),
        "step" | "multistep" | "exp" if gamma == 1.0 => Some(
            about(
                "gamma",
                "never changes the learning rate",
                "Use a gamma below 1, such as 0.1, if you want the rate to drop.",
            )
            .severity(Severity::Note),
        ),
        "step" | "exp" if gamma > 1.0 => Some(about(
            "gamma",
            "raises the learning rate",
            "Use a gamma below 1, such as 0.1. Each step multiplies the rate by gamma.",
        )),
        "exp" if gamma > 0.0 && gamma.powf(last as f32 / 10.0) < 1e-6 => Some(about(
            "gamma",
            "makes the learning rate almost 0 within a tenth of the run",
            "Use a gamma that is very near 1, because \"exp\" multiplies the rate by gamma at \
             every iteration.",
        )),
        "inv" | "sigmoid" if gamma == 0.0 => Some(about(
            "gamma",
            "never changes the learning rate",
            "Set gamma to a value such as 0.0001.",
        )),
        "inv" | "poly" if power == 0.0 => Some(about(
            "power",
            "never changes the learning rate",
            "Set power to a value such as 0.75.",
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
                    "Sort the stepvalues in increasing order. Caffe reads them in file order, so \
                     this drop happens right after the previous drop.",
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
        // This gamma makes the final rate 1/100 of base_lr.
        ("exp", "gamma") if max_iter > 0 => Some(0.01_f32.powf(1.0 / max_iter as f32)),
        ("inv" | "sigmoid", "gamma") => Some(0.0001),
        (_, "power") => Some(0.75),
        _ => None,
    }
}

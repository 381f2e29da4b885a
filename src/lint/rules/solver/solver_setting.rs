use crate::base::wording::nearest;
use crate::caffe::forks::{Claim, Stability, Trait};
use crate::lint::rules::prelude::*;
use crate::text::syntax::literal;

pub static RULE: Rule = Rule {
    name: "solver-setting",
    category: Category::Solver,
    severity: Severity::Error,
    summary: "A solver setting that makes Caffe abort.",
    explanation: "Caffe aborts if a solver has an unknown type, regularization_type, eval_type or \
                  ap_version. It aborts if a solver has both type and solver_type. It also aborts \
                  on momentum with AdaGrad or RMSProp, on an rms_decay outside 0 to 1, and on an \
                  average_loss below 1. Older forks also abort if snapshot is set without \
                  snapshot_prefix.",
    example: Example::new(
        FIXED_SOLVER,
        r#"type: "RMSProp"
momentum: 0.9"#,
        r#"type: "RMSProp""#,
    ),
    needs: None,
    check: Check::Solver(check),
};

fn check(model: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let block = solver.block;
    let method = solver.method();
    let tests = block.has("test_iter");
    let detects = tests
        && block
            .text("eval_type")
            .is_some_and(|kind| kind.value == "detection");
    let choices: [(&str, &[&str], bool); 4] = [
        ("type", &Solver::TYPES, true),
        (
            "regularization_type",
            &["L1", "L2"],
            block.float_or_default("weight_decay") != 0.0,
        ),
        ("eval_type", &["classification", "detection"], tests),
        (
            "ap_version",
            &["11point", "MaxIntegral", "Integral"],
            detects,
        ),
    ];
    for (field, known, is_used) in choices {
        let Some(given) = block
            .text(field)
            .filter(|given| is_used && !known.contains(&&*given.value))
        else {
            continue;
        };
        if model.fork().knows_word(field, &given.value) {
            continue;
        }
        let meant = nearest(&given.value, known.iter().copied());
        let is_slip = meant.is_some_and(|meant| meant.is_slip);
        let is_sure = model
            .document()
            .fork
            .is_sure_of(Claim::UnknownString { is_slip });
        let fix = meant
            .filter(|meant| is_sure && meant.is_unambiguous)
            .map(|meant| Fix::near_spelling(given.span, literal::quote(meant.name)));
        let finding = Finding::new(
            given.span,
            format!(
                "the solver has {field}: {}, which does not exist in {}",
                quoted(&given.value),
                model.fork().title()
            ),
        )
        .help(format!(
            "Use {}. Caffe aborts on any other value.",
            listed(known.iter().map(|name| quoted(name)), "or")
        ));
        findings.push(
            finding
                .severity(if is_sure {
                    Severity::Error
                } else {
                    Severity::Warning
                })
                .fix(fix),
        );
    }
    let mut refuse = |field: &str, message: String, advice: &str| {
        findings.push(
            Finding::new(block.place_of(field), message)
                .help(format!("{advice} Otherwise Caffe aborts.")),
        )
    };
    if block.has("type") && block.has("solver_type") {
        refuse(
            "solver_type",
            "the solver has both type and solver_type".into(),
            "Remove solver_type, and keep type.",
        );
    }
    let momentum = block.float_or_default("momentum");
    let decay = block.float_or_default("rms_decay");
    if momentum != 0.0 && matches!(&*method, "AdaGrad" | "RMSProp") {
        refuse(
            "momentum",
            format!("the solver has momentum: {momentum}, but {method} does not support momentum"),
            "Remove momentum.",
        );
    }
    if method == "RMSProp" && !(0.0..1.0).contains(&decay) {
        refuse(
            "rms_decay",
            format!("rms_decay is {decay}"),
            "Use a value that is at least 0 and below 1.",
        );
    }
    if block.int_or_default("average_loss") < 1 {
        refuse(
            "average_loss",
            "average_loss is below 1".into(),
            "Use 1 or more; 1 means no averaging.",
        );
    }
    if model.fork().has(Trait::NeedsSnapshotPrefix)
        && model.fork().is_sure_of(Claim::Framework(Stability::Stable))
        && block.int_or_default("snapshot") != 0
        && !block.has("snapshot_prefix")
        && !solver.is_opaque()
    {
        refuse(
            "snapshot",
            "the solver has snapshot but no snapshot_prefix".into(),
            "Set snapshot_prefix to the path and name that the snapshot files should start with.",
        );
    }
    Ok(())
}

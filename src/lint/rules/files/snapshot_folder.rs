use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "snapshot-folder",
    category: Category::Files,
    severity: Severity::Note,
    summary: "A snapshot_prefix in a folder that does not exist.",
    explanation: "Caffe does not create the folder in snapshot_prefix. If that folder is missing \
                  and the solver sets snapshot, Caffe aborts at the start. If the solver does not \
                  set snapshot, Caffe aborts at the end of training, and the weights are lost. The \
                  finding is a warning if you pass --root, which names the folder that Caffe is \
                  started in.",
    example: Example::new(
        FIXED_SOLVER,
        r#"snapshot_prefix: "no-such-folder/tiny""#,
        r#"snapshot_prefix: "tiny""#,
    ),
    needs: None,
    check: Check::Solver(check),
};

fn check(model: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let block = solver.block;
    let is_periodic = block.int_or_default("snapshot") != 0;
    if !is_periodic && !block.flag_or_default("snapshot_after_train") {
        return Ok(());
    }
    let Some(prefix) = block.text("snapshot_prefix") else {
        return Ok(());
    };
    let Some((folder, _)) = prefix
        .value
        .rsplit_once(std::path::is_separator)
        .filter(|(folder, _)| !folder.is_empty())
    else {
        return Ok(());
    };
    if model.locator.find(folder).is_none() {
        let when = if is_periodic {
            "when training starts"
        } else {
            "at the end of training, so the weights are lost"
        };
        let finding = Finding::new(
            prefix.span,
            format!("the snapshot folder {} was not found", quoted(folder)),
        )
        .help(format!(
            "Create the folder before you train. Caffe does not create it, and aborts {when}."
        ))
        .on_command_line(
            "If the folder does exist, use --root to tell caffelint in which folder you start Caffe.",
            None,
        );
        findings.push(finding.severity(model.missing_path_severity()));
    }
    Ok(())
}

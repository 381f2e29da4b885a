use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "snapshot-folder",
    category: Category::Files,
    severity: Severity::Note,
    summary: "A snapshot_prefix in a folder that does not exist.",
    explanation: "Caffe does not create it. With snapshot set it aborts at the start; otherwise \
                  it aborts at the end of training, and the weights are lost. Under --root this \
                  is a warning.",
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
            "at the start"
        } else {
            "at the end of training, and the weights are lost"
        };
        let finding = Finding::new(
            prefix.span,
            format!("the snapshot folder {} was not found", quoted(folder)),
        )
        .help(format!(
            "Caffe does not create it, and aborts {when}. Create it before you train."
        ))
        .on_command_line(
            "If it exists, name the folder that Caffe is started in with --root.",
            None,
        );
        findings.push(finding.severity(model.missing_path_severity()));
    }
    Ok(())
}

use crate::base::files::Locator;
use crate::base::source::Span;
use crate::lint::rules::prelude::*;
use crate::project::{LostNetCause, Misdirected};
use crate::text::syntax::literal;

pub static RULE: Rule = Rule {
    name: "net-not-found",
    category: Category::Files,
    severity: Severity::Note,
    summary: "A net that a solver names, but that cannot be read.",
    explanation: "A solver names its net by a path. Caffe looks for a relative path in the folder \
                  that Caffe is started in. If you name that folder with --root, caffelint looks \
                  only in that folder. Otherwise it tries the solver's folder, the folders above \
                  it and the working folder. If it finds nothing, it checks a net with the same \
                  file name beside the solver. A missing net is a warning if you pass --root. It \
                  is also a warning if the folder in the path exists, or if caffelint finds a file \
                  with a similar name. It is an error if the changes that you are about to commit \
                  to Git delete or rename the net, or if the path leads to something that is not a \
                  net.",
    example: Example::new(
        NOTHING,
        r#"net: "nowhere/tiny.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000"#,
        r#"net: "tiny.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000"#,
    )
    .with_files(&[("tiny.prototxt", IMAGES)]),
    needs: None,
    check: Check::Model(check),
};

fn check(model: &Model, findings: &mut Findings) -> RuleResult {
    for named in &model.file().named_nets {
        let Some(misdirected) = &named.misdirected else {
            continue;
        };
        if let Some(finding) = deleted(model, named.span, &named.name) {
            findings.push(finding);
            continue;
        }
        let message = format!("the solver's net {} was not found", quoted(&named.name));
        let finding = Finding::new(named.span, message).omission().note(
            "The solver's own folder has a net with the same file name, so caffelint \
             checked that one.",
        );
        findings.push(match misdirected {
            Misdirected::WrongFolder if !model.locator.is_rooted => finding
                .help("Correct the folder in this path. Otherwise Caffe aborts when it starts.")
                .severity(Severity::Warning),
            _ => advised(finding, model, &named.name).severity(model.missing_path_severity()),
        });
    }
    for lost in model.lost_nets {
        if lost.cause.reason().is_none()
            && let Some(finding) = deleted(model, lost.span, &lost.name)
        {
            findings.push(finding);
            continue;
        }
        if model.locator.is_remote(&lost.name) {
            continue;
        }
        let name = quoted(&lost.name);
        let not_found = Finding::new(
            lost.span,
            format!("the net {name} was not found, so it was not checked"),
        );
        findings.push(match (&lost.cause, lost.cause.reason()) {
            (_, Some(reason)) => Finding::new(
                lost.span,
                format!("the net {name} cannot be used: {reason}"),
            )
            .help("Give the path of the net's prototxt. Caffe aborts when it reads this path.")
            .severity(Severity::Error),
            (LostNetCause::NotFound(Some(Misdirected::Misspelt(near))), _) => not_found
                .help(format!(
                    "Caffe aborts when it starts. Did you mean {}?",
                    quoted(near)
                ))
                .suggesting(
                    lost.span,
                    Some(literal::quote(&in_same_folder(&lost.name, near))),
                )
                .severity(Severity::Warning),
            _ if lacks_only_the_file(model, &lost.name) => not_found
                .help(
                    "Correct the file name. The folder exists, but it has no such file. Caffe \
                       aborts when it starts, unless a script writes the net first.",
                )
                .severity(Severity::Warning)
                .omission(),
            // Without `--root`, the net might exist on another machine, so list it as not checked and report no finding.
            _ if model.settings.model.root.is_none() => continue,
            _ => advised(not_found, model, &lost.name).severity(Severity::Warning),
        });
    }
    Ok(())
}

fn in_same_folder(path: &str, name: &str) -> String {
    let folder = path.trim_end_matches(|character| !matches!(character, '/' | '\\'));
    format!("{folder}{name}")
}

fn deleted(model: &Model, span: Span, name: &str) -> Option<Finding> {
    let is_deleted = model.project.is_deleted(model.file().identity(), name);
    let message = format!(
        "this commit deletes or renames the net {}, which the solver still names",
        quoted(name)
    );
    let help = "Write the net's new path here, or delete the solver too. Otherwise \
         Caffe aborts when it starts.";
    is_deleted.then(|| {
        Finding::new(span, message)
            .help(help)
            .severity(Severity::Error)
    })
}

/// Whether the missing net's path points into the solver's own folder. If so, the file name is wrong, and `--root` would not
/// help.
fn lacks_only_the_file(model: &Model, name: &str) -> bool {
    // "./net" is the same path as "net", so it names no folder.
    let Some((folder, _)) = name.rsplit_once('/').filter(|(folder, _)| *folder != ".") else {
        return false;
    };
    let found = model
        .locator
        .find(folder)
        .map(|found| model.project.files.identity(&found));
    found.as_deref() == model.file().identity().parent()
}

fn advised(finding: Finding, model: &Model, name: &str) -> Finding {
    let near_the_solver = Locator::new(model.project.files, None, &[model.file().identity()]);
    match near_the_solver.find(name) {
        Some(path) => finding.help(format!(
            "Write the path of {} relative to the root folder. Caffe looks for the net only from \
             the folder that it is started in, and never from the solver's folder.",
            path.display()
        )),
        None => finding
            .help("Make sure that the path is right for the folder that you start Caffe in.")
            .on_command_line(
                "Use --root to tell caffelint in which folder you start Caffe.",
                Some(Remedy::GiveRoot),
            ),
    }
}

use crate::base::files::Locator;
use crate::lint::rules::prelude::*;
use crate::project::{LostNetCause, Misdirected};

pub static RULE: Rule = Rule {
    name: "net-not-found",
    category: Category::Files,
    severity: Severity::Note,
    summary: "A net that a solver names and that cannot be read.",
    explanation: "Caffe resolves paths against the folder that it is started in. Under --root, \
                  caffelint looks there alone, and this is a warning. Otherwise it tries the \
                  solver's folder, those above it and the working folder. Where the path leads \
                  nowhere, a net of that name beside the solver is checked in its place. A near \
                  name, or a folder that is here and lacks the net, is a warning. A path that leads \
                  to something other than a net is an error.",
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
        let message = format!(
            "the net {} was not found, so the one of that name beside the solver was checked",
            quoted(&named.name)
        );
        let finding = Finding::new(named.span, message).omission();
        findings.push(match misdirected {
            Misdirected::WrongFolder if !model.locator.is_rooted => finding
                .help("Caffe aborts, since that folder is here and has no such file. Write the path of the solver's own folder.")
                .severity(Severity::Warning),
            _ => finding.help(advice(model, &named.name)).severity(model.missing_path_severity()),
        });
    }
    for lost in model.lost_nets {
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
            .help("Caffe aborts when it reads it. Give the path of the net's prototxt.")
            .severity(Severity::Error),
            (LostNetCause::NotFound(Some(Misdirected::Misspelt(near))), _) => not_found
                .help(format!(
                    "Caffe aborts when it starts. Did you mean {}?",
                    quoted(near)
                ))
                .severity(Severity::Warning),
            // The net may be on another machine, so it is only listed as not checked.
            _ if model.settings.model.root.is_none() => continue,
            _ => not_found
                .help(advice(model, &lost.name))
                .severity(Severity::Warning),
        });
    }
    Ok(())
}

fn advice(model: &Model, name: &str) -> String {
    let near_the_solver = Locator::new(model.project.files, None, &[model.file().identity()]);
    match near_the_solver.find(name) {
        Some(path) => format!(
            "Caffe looks only from the folder that it is started in, never from the solver's. There \
             is one at {}: write its path from the root.",
            path.display()
        ),
        None => "Caffe looks for it from the folder that it is started in. Name that folder with --root.".to_owned(),
    }
}

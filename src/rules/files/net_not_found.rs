use crate::disk::Locator;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "net-not-found",
    category: Category::Files,
    severity: Severity::Note,
    summary: "A net that a solver names and that cannot be read.",
    explanation: "Caffe resolves paths against the folder that it is started in. Under --root, \
                  caffelint looks there alone, and this is a warning. Otherwise it tries the \
                  solver's folder, those above it and the working folder. A net that is not found \
                  is not checked. A path that leads to something other than a net is an error.",
    example: Example::new(
        NOTHING,
        r#"net: "nowhere/tiny.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000"#,
        r#"net: "tiny.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000"#,
    )
    .with_files(&[("tiny.prototxt", IMAGES)]),
    needs: None,
    check: Check::Model(check),
};

fn check(model: &Model, findings: &mut Findings) {
    for lost in model.lost_nets {
        let name = quoted(&lost.name);
        findings.push(match &lost.reason {
            Some(reason) => Finding::new(
                lost.span,
                format!("the net {name} cannot be used: {reason}"),
            )
            .help("Caffe aborts when it reads it. Give the path of the net's prototxt.")
            .severity(Severity::Error),
            None => Finding::new(
                lost.span,
                format!("the net {name} was not found, so it was not checked"),
            )
            .help(advice(model, &lost.name))
            .severity(model.missing_path_severity()),
        });
    }
}

fn advice(model: &Model, name: &str) -> String {
    let near_the_solver = Locator::new(model.project.files, None, &model.document().source.path);
    match near_the_solver.find(name) {
        Some(path) => format!(
            "Caffe looks only from the folder that it is started in, never from the solver's. There \
             is one at {}: write its path from the root.",
            path.display()
        ),
        None => "Caffe looks for it from the folder that it is started in. Name that folder with --root.".to_owned(),
    }
}

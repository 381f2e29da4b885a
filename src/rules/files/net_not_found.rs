use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "net-not-found",
    category: Category::Files,
    severity: Severity::Note,
    summary: "A net that a solver names and that cannot be read.",
    explanation: "Caffe resolves paths against the folder that it is started in. caffelint tries \
                  --root, the solver's folder and the folders above it, and leaves a net that it \
                  does not find unchecked. Under --root this is a warning. A path that leads to \
                  something other than a net is an error.",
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
            .help(
                "Caffe looks for it from the folder that it is started in. Name that folder with \
                 --root.",
            )
            .severity(model.missing_path_severity()),
        });
    }
}

use crate::lint::rules::prelude::*;
use std::io::ErrorKind;

pub static RULE: Rule = Rule {
    name: "weights-unreadable",
    category: Category::Files,
    severity: Severity::Error,
    summary: "A weights file that is truncated or has the wrong format.",
    explanation: "If a weights file is truncated or has the wrong format, Caffe either aborts or \
                  loads nothing from it. If the file is missing, or is only a Git LFS pointer, \
                  caffelint reports no error but lists the weights as not checked.",
    example: Example::new(
        NOTHING,
        r#"net: "net.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000 weights: "page.caffemodel""#,
        r#"net: "net.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000 weights: "fc.caffemodel""#,
    )
    .with_files(&[
        ("fc.caffemodel", FC_WEIGHTS.1),
        ("page.caffemodel", "<html>Not found</html>"),
        ("net.prototxt", VECTORS),
    ]),
    needs: Some(Extra::Weights),
    check: Check::Model(check),
};

fn check(model: &Model, findings: &mut Findings) -> RuleResult {
    for (file, error) in model
        .weights
        .iter()
        .filter_map(|file| Some((file, file.layers.as_ref().err()?)))
    {
        // Every unreadable weights file is also listed as not checked, even if it gets no finding here.
        let (severity, help) = match error.kind() {
            ErrorKind::Unsupported => continue,
            ErrorKind::NotFound if file.span.is_some() && model.settings.model.root.is_none() => {
                continue;
            }
            ErrorKind::NotFound => (
                Severity::Warning,
                "Correct the path. The weights were not checked.",
            ),
            ErrorKind::PermissionDenied => (
                Severity::Warning,
                "Make the file readable. The weights were not checked.",
            ),
            ErrorKind::InvalidData => (
                Severity::Error,
                "Download the raw weights file. Caffe cannot load this file.",
            ),
            _ => (
                Severity::Error,
                "Compare the size of the file with the original, and copy it again. Caffe cannot \
                 load this file.",
            ),
        };
        let reason = if error.kind() == ErrorKind::NotFound {
            "there is no such file".to_owned()
        } else {
            crate::base::files::reason(error)
        };
        let message = format!("cannot read the weights {}: {reason}", quoted(&file.name));
        findings.push(
            Finding::new(file.span.unwrap_or(model.document().root().head()), message)
                .help(help)
                .severity(severity),
        );
    }
    Ok(())
}

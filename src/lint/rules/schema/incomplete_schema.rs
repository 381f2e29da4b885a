use crate::base::source::Span;
use crate::caffe::forks::OwnSchema;
use crate::caffe::model::Kind;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "incomplete-schema",
    category: Category::Schema,
    severity: Severity::Note,
    summary: "A Caffe source tree whose caffe.proto is broken, or is only a fragment.",
    explanation: "If a file is inside or next to a Caffe source tree, caffelint checks the file \
                  against that tree's schema (caffe.proto). If that schema is only a fragment, \
                  caffelint combines it with the built-in schema of the Caffe version that best \
                  fits the file. If the schema does not compile, caffelint ignores it and guesses \
                  the Caffe version. In both cases, caffelint may accept a field that your Caffe \
                  does not have. Pass your complete caffe.proto with --proto.",
    example: Example::new(
        NOTHING,
        r#"net: "vendor/forks/old/tiny.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000"#,
        r#"net: "tiny.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000"#,
    )
    .with_files(&[
        ("tiny.prototxt", IMAGES),
        ("vendor/forks/old/tiny.prototxt", IMAGES),
        (
            "vendor/forks/old/src/caffe/proto/caffe.proto",
            "message NetParameter {",
        ),
    ]),
    needs: None,
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    for file in &model.files {
        let Some(tree) = file.found_tree() else {
            continue;
        };
        let document = file.document();
        let path = tree.schema_path.display();
        let message = match &tree.schema {
            _ if document.kind == Kind::Other => continue,
            Ok(OwnSchema::Whole(_)) => continue,
            Ok(OwnSchema::Fragment(_)) => {
                format!(
                    "{path} defines only a part of Caffe's format, so caffelint took the \
                     rest from a standard Caffe"
                )
            }
            Err(reason) => format!(
                "caffelint cannot use the caffe.proto that it found near this file: {reason}"
            ),
        };
        let finding = Finding::new(Span::default(), message)
            .help(
                "Give caffelint the complete caffe.proto of your Caffe. Without it, \
                 caffelint may accept a field that your Caffe does not have.",
            )
            .on_command_line("Pass the file with --proto.", Some(Remedy::GiveSchema));
        findings.push_in(document, finding.once_a_run_for(path.to_string()));
    }
    Ok(())
}

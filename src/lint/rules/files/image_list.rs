use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "image-list",
    category: Category::Files,
    severity: Severity::Warning,
    summary: "An image list or a root_folder that gives Caffe a wrong path or label.",
    explanation: "Caffe splits each line of an image list at its last space, into a path and a \
                  label. It does not trim the two parts. So a tab, a comma, quotes, an extra \
                  space, a header, a second label or a byte order mark (BOM) becomes part of a \
                  path. A class name is read as label 0, and a label loses its fractional part. \
                  CRLF line endings are harmless, and so are lines without a label. But if a line \
                  has CRLF and no label, the CR becomes part of the path. Caffe puts root_folder \
                  before each path without adding a slash. The finding is only a warning, because \
                  many forks read lists differently.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "tabs.txt" } }"#,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "list.txt" } }"#,
    )
    .with_files(&[("list.txt", "cat.jpg 0"), ("tabs.txt", "cat.jpg\t0")]),
    needs: Some(Extra::Data),
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for data in model.data_of(analysis) {
        findings.extend(data.list_faults.iter().cloned());
    }
    Ok(())
}

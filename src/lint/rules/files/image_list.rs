use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "image-list",
    category: Category::Files,
    severity: Severity::Warning,
    summary: "A line of an image list, or a root_folder, from which Caffe makes a wrong path or label.",
    explanation: "Caffe splits each line at its last space and trims nothing, so a tab, a comma, \
                  quotes, a stray space, a header, a second label or a BOM ends up in a path. A \
                  class name becomes the label 0, and a fraction is cut. CRLF and a missing label \
                  do no harm, unless they come together. root_folder is put before each path as it \
                  is. It is a warning because many forks read lists their own way.",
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

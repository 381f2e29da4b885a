use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unreadable-data",
    category: Category::Files,
    severity: Severity::Warning,
    summary: "A database, HDF5 file, mean file, list, image or label map that is present but truncated or of another kind.",
    explanation: "Caffe aborts, or dies of a bus error on a truncated LMDB. Nor does it read an LMDB that is a single \
        file, a record that is a 16-bit PNG, a mean without four axes, or HDF5 under a filter such as lzf. It is a warning because the file beside the net \
        may only stand in for the real one.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "names.txt" } }"#,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "list.txt" } }"#,
    )
    .with_files(&[("list.txt", "cat.jpg 0"), ("names.txt", "<html>Not found</html>")]),
    needs: Some(Extra::Data),
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    for data in &model.data {
        for finding in &data.unreadable {
            findings.push_in(data.layer.block.document, finding.clone());
        }
    }
    Ok(())
}

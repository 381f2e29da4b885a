use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unreadable-data",
    category: Category::Files,
    severity: Severity::Warning,
    summary: "A database, HDF5 file, mean file, list, image or label map that is truncated or has \
              the wrong format.",
    explanation: "Caffe aborts on a data file that is truncated or has the wrong format. On a \
                  truncated LMDB, it crashes with a bus error. Caffe also cannot read an LMDB that \
                  is a single file, a record that is a 16-bit PNG, a mean without four axes, or an \
                  HDF5 file whose compression needs a plugin, such as lzf. The finding is only a \
                  warning, because the local file may be a placeholder for the real data.",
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

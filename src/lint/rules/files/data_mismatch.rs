use crate::base::shape::Shape;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "data-mismatch",
    category: Category::Files,
    severity: Severity::Error,
    summary: "A mean file whose size differs from the size of the images.",
    explanation: "Caffe subtracts the mean file from each image before it crops the image. It \
                  aborts unless the mean and the images have the same channels, height and width. \
                  In this rule's example, the mean is 3×8×8.",
    example: Example::new(NOTHING, r#"layer { name: "data" type: "ImageData" top: "data" top: "label" transform_param { mean_file: "mean.binaryproto" }
        image_data_param { source: "list.txt" new_height: 16 new_width: 16 } }"#, r#"layer { name: "data" type: "ImageData" top: "data" top: "label" transform_param { mean_file: "mean.binaryproto" }
        image_data_param { source: "list.txt" new_height: 8 new_width: 8 } }"#)
        .with_files(&[("mean.binaryproto", "\x08\x01\x10\x03\x18\x08\x20\x08")]),
    needs: Some(Extra::Data),
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for data in model.data_of(analysis) {
        if let Some(mean) = &data.mean
            && (0..3).any(|axis| data.record[axis].differs(data.mean_size(axis)))
        {
            let predicate = format!(
                "subtracts a mean of shape {} from images of shape {}",
                mean.value,
                Shape::from_iter(data.record)
            );
            let help = "Compute the mean file from these images, or use mean_value. Caffe aborts \
                        on the first batch.";
            findings.push(data.layer.finding(mean.span, predicate).help(help));
        }
    }
    Ok(())
}

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "label-out-of-range",
    category: Category::Files,
    severity: Severity::Warning,
    summary: "A label among the first records that the classifier has no output for.",
    explanation: "Labels count from 0. For a larger one the loss reads and writes outside its scores: Caffe crashes, fails \
        with CUBLAS_STATUS_MAPPING_ERROR or error 77, or trains on noise.",
    example: Example::new(
        LISTED,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 3 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    )
    .with_files(&[("list.txt", "cat.jpg 1\ndog.jpg 2")]),
    needs: Some(Extra::Data),
    check: Check::Net(check),
};

const LISTED: &str = r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "list.txt" } }"#;

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) {
    for data in model
        .data_of(analysis)
        .filter(|data| !data.labels.is_empty())
    {
        let first_reader = analysis.layers().find_map(|(id, layer)| {
            let scored = analysis.plans[id].facts.classes?;
            let slot = scored.labels?;
            let classes = scored.count.get()?;
            let bottom = layer.bottoms.get(slot).filter(|bottom| {
                data.layer
                    .tops
                    .get(1)
                    .is_some_and(|top| top.value == bottom.value)
            })?;
            analysis
                .feeder(id, slot)
                .filter(|(_, feeder)| feeder.block.span() == data.layer.block.span())?;

            let label = data
                .labels
                .iter()
                .filter(|label| {
                    !(0..classes).contains(label) && Some(**label) != scored.ignored_label
                })
                .max()?;
            Some((layer, bottom.span, classes, label))
        });
        if let Some((layer, span, classes, label)) = first_reader {
            let finding = layer
                .finding(
                    span,
                    format!(
                        "has classes 0 to {}, but its data has the label {label}",
                        classes - 1
                    ),
                )
                .related(
                    data.layer.name.span,
                    "the label is among this layer's first records",
                )
                .help(
                    "Caffe crashes or trains on noise. Number the labels from 0, add outputs, or \
                     set ignore_label.",
                );
            findings.push(finding);
        }
    }
}

use super::classified::{Classified, MIXED_LIST, classified};
use crate::base::wording::grouped;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "single-class-data",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "Training data whose labels are all the same.",
    explanation: "If all training samples have the same label, the net learns to always predict \
                  that one class. The loss falls to 0 and the accuracy reaches 1 within a few \
                  iterations. Usually the script that wrote the data never set the label.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "zeros.txt" } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "list.txt" } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    )
    .with_files(&[("list.txt", MIXED_LIST), ("zeros.txt", "0.jpg 0\n1.jpg 0\n2.jpg 0\n3.jpg 0\n4.jpg 0\n5.jpg 0\n6.jpg 0\n7.jpg 0\n\
            8.jpg 0\n9.jpg 0\n")]),
    needs: Some(Extra::Data),
    check: Check::Net(check),
};

fn check<'a>(
    model: &Model<'a>,
    analysis: &Analysis<'a>,
    findings: &mut Findings<'a>,
) -> RuleResult {
    // With several labelled data layers, each layer may provide just one class on purpose.
    if model
        .data_of(analysis)
        .filter(|data| data.layer.tops.len() > 1)
        .count()
        > 1
    {
        return Ok(());
    }
    for Classified { data, source, .. } in classified(model, analysis) {
        let [label] = data.labels.distinct()[..] else {
            continue;
        };
        let predicate = format!(
            "trains on {}, where all {} labels that were read are {label}",
            quoted(&source.value),
            grouped(data.labels.total())
        );
        findings.push(data.layer.finding(source.span, predicate).help(
            "Write the data again, with each sample's class as its label. Otherwise the net \
             learns to always predict this one class.",
        ));
    }
    Ok(())
}

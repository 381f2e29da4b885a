use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Deref;

use crate::caffe::forks::Stability;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "label-out-of-range",
    category: Category::Files,
    severity: Severity::Error,
    summary: "A label, or a value in a mask, for which the classifier has no output.",
    explanation: "Labels must run from 0 to the number of classes minus 1. For any other label, \
                  the loss reads and writes outside its array of scores. Caffe then crashes, \
                  fails with CUBLAS_STATUS_MAPPING_ERROR or error 77, or trains on meaningless values.",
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

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let mut result = Ok(());
    for data in model.data_of(analysis) {
        for (slot, top) in data.layer.tops.iter().enumerate() {
            let labels = LazyCell::new(|| {
                let labels = model.labels_in(data, slot);
                if let Some(cause) = labels.unread {
                    result = Err(cause.at(top.span));
                }
                labels.distinct
            });
            findings.extend(first_out_of_range(analysis, data.layer, slot, &labels));
        }
    }
    result
}

/// Returns a finding for the first layer that reads this top as labels and has too few classes for them. `labels` is
/// lazy, so the data is read only if some layer uses the top as labels.
fn first_out_of_range(
    analysis: &Analysis,
    source: &Layer,
    top: usize,
    labels: &impl Deref<Target = BTreeSet<i64>>,
) -> Option<Finding> {
    let top = source.tops.get(top)?;
    analysis.layers().find_map(|(id, layer)| {
        let scored = analysis.plans[id].facts.classes.as_deref()?;
        let slot = scored.labels?;
        let classes = scored.count.get()?;
        let bottom = layer
            .bottoms
            .get(slot)
            .filter(|bottom| bottom.value == top.value)?;
        analysis
            .feeder(id, slot)
            .filter(|(_, feeder)| feeder.block.span() == source.block.span())?;
        let is_outside =
            |label: &&i64| !(0..classes).contains(*label) && Some(**label) != scored.ignored_label;
        let label = labels.iter().filter(is_outside).max()?;
        let predicate = format!(
            "accepts the labels 0 to {}, but its data has the label {label}",
            classes - 1
        );
        let finding = layer
            .finding(bottom.span, predicate)
            .related(source.name.span, "this layer reads that label")
            .help(
                "Number the labels from 0, raise the classifier's num_output, or set \
                   ignore_label. Otherwise Caffe crashes or trains on noise.",
            );
        // A fork's data layer or loss may give an out-of-range label a special meaning.
        let is_proved = [source, layer]
            .iter()
            .all(|layer| layer.is_sure_of(Stability::Stable));
        Some(finding.severity(if is_proved {
            Severity::Error
        } else {
            Severity::Warning
        }))
    })
}

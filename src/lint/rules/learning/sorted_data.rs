use super::classified::{Classified, classified};
use crate::caffe::layers::facts::Storage;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "sorted-data",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "Training data that is sorted by class, and never shuffled.",
    explanation: "Caffe reads a database or a list in order. If the data is sorted by class, each \
                  batch has only one class. The net learns to predict the most recent class, and \
                  the loss jumps whenever the class changes. Shuffle a list with shuffle: true. \
                  Shuffle a database when you write it.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "list.txt" } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "list.txt" shuffle: true } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    )
    .with_files(&[("list.txt", "0.jpg 0\n1.jpg 0\n2.jpg 0\n3.jpg 0\n4.jpg 0\n5.jpg 0\n6.jpg 0\n7.jpg 0\n\
            8.jpg 0\n9.jpg 0\n10.jpg 0\n11.jpg 0\n12.jpg 1\n13.jpg 1\n14.jpg 1\n15.jpg 1\n\
            16.jpg 1\n17.jpg 1\n18.jpg 1\n19.jpg 1\n20.jpg 1\n21.jpg 1\n22.jpg 1\n23.jpg 1\n")]),
    needs: Some(Extra::Data),
    check: Check::Net(check),
};

fn check<'a>(
    model: &Model<'a>,
    analysis: &Analysis<'a>,
    findings: &mut Findings<'a>,
) -> RuleResult {
    // A recurrent net needs the steps of a sequence in order.
    if analysis
        .layers()
        .any(|(_, layer)| layer.block.has("recurrent_param"))
    {
        return Ok(());
    }
    for Classified {
        data,
        storage,
        settings,
        source,
        ..
    } in classified(model, analysis)
    {
        let shuffle = settings.flag("shuffle");
        let Some(run) = data.labels.sorted_run() else {
            continue;
        };
        let batch = settings.int_or_default("batch_size");
        // If a batch is much larger than a run of equal labels, it still has several classes.
        if shuffle.is_some_and(|given| given.value) || (run as i64) < batch / 2 {
            continue;
        }
        let predicate = format!(
            "reads {} without shuffling, and the data is sorted by class",
            quoted(&source.value)
        );
        let finding = data.layer.finding(source.span, predicate);
        let harm = "Otherwise each batch has few classes, and the net learns to predict the most recent \
             class.";
        findings.push(if storage == Storage::ImageList {
            let fix = match shuffle {
                Some(given) => {
                    Some(Fix::replace(given.span, "true", "Set shuffle: true").safe_if(false))
                }
                None => settings.insertion("shuffle", "true"),
            };
            finding.help(format!("Set shuffle: true. {harm}")).fix(fix)
        } else {
            finding.help(format!(
                "Write the database again in shuffled order, for example with \
                convert_imageset --shuffle. {harm}"
            ))
        });
    }
    Ok(())
}

use super::wording::Wording;
use crate::analysis::compare::{Difference, Pair, Scope, preprocessing_changes};
use crate::caffe::layers::Family;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "test-net-drift",
    category: Category::Drift,
    severity: Severity::Warning,
    summary: "A test net that does not compute the same thing as the training net.",
    explanation: "The test net gets the weights of the training net by layer name. If a layer is \
                  renamed, a setting differs, or the images have a different mean, scale or size, \
                  the test accuracy is misleading. A different image size is allowed if the net is \
                  fully convolutional.",
    example: Example::new(
        r#"layer { name: "data" type: "Data" top: "data" top: "label" include { phase: TRAIN }
        transform_param { scale: 0.004 } data_param { source: "train" backend: LMDB batch_size: 8 } }"#,
        r#"layer { name: "data" type: "Data" top: "data" top: "label" include { phase: TEST }
        data_param { source: "test" backend: LMDB batch_size: 8 } }"#,
        r#"layer { name: "data" type: "Data" top: "data" top: "label" include { phase: TEST }
        transform_param { scale: 0.004 } data_param { source: "test" backend: LMDB batch_size: 8 } }"#,
    ),
    needs: None,
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    let Some(trained) = model.training_net() else {
        return Ok(());
    };
    for other in model.test_nets().filter(|net| !net.is_training()) {
        let pair = Pair {
            trained,
            other,
            scope: Scope::Drift,
            is_stored: false,
        };
        let wording = Wording {
            pair,
            origin: "the training net",
            is_text: true,
        };
        for finding in compare(wording) {
            findings.push_in(other.net.block.document, finding);
        }
    }
    Ok(())
}

fn compare(wording: Wording) -> Vec<Finding> {
    let pair = wording.pair;
    let is_one_net = pair.trained.net.block.span() == pair.other.net.block.span()
        && pair.trained.net.block.document.id == pair.other.net.block.document.id;
    let has_own_weights = |net: &Analysis| {
        net.layers().any(|(id, layer)| {
            layer.has_rules() && !layer.bottoms.is_empty() && !net.plans[id].weights.is_empty()
        })
    };
    let mut found = Vec::new();

    if !is_one_net || has_own_weights(pair.other) {
        let comparison = pair.compare();
        for difference in &comparison.differences {
            let is_reported = match *difference {
                Difference::Unnamed { .. } => true,
                // Within one net, a layer that is included in only one phase is meant to differ between the phases.
                _ if is_one_net => false,
                // The `test-net-weights` rule reports this difference, because Caffe aborts on it.
                Difference::Weights { .. } => false,
                Difference::Setting { trained, other, .. } => {
                    !wording.has_other_weights(trained, other)
                }
                _ => true,
            };
            if is_reported {
                found.extend(wording.finding(difference));
            }
        }
    }
    let dense = |net: &Analysis| {
        let plan = net.plans.iter().find(|plan| plan.family == Family::Dense)?;
        plan.weights.first()?.shape.count().get()
    };
    let has_other_weights = dense(pair.trained) != dense(pair.other);
    for (other, change) in preprocessing_changes(pair) {
        if change.name != "size" || !has_other_weights {
            let mut paths = pair.other.label_paths();
            let help = if paths
                .any(|path| path.source == other && path.is_image && path.has_classes)
            {
                "This layer reads label images, whose pixels must end up as whole class numbers. If the pixels already are class numbers, remove any scale or mean from this layer in both nets. The loss rounds each label down, so a scale of 1/256 turns every label into \
                     0."
            } else {
                "Preprocess the images in the same way in both nets. The test input now differs \
                 from the training input, which lowers the test accuracy."
            };
            found.push(wording.setting(other, &change).help(help));
        }
    }
    found
}

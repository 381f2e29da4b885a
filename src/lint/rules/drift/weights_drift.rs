use std::sync::Arc;

use super::wording::Wording;
use crate::analysis::compare::{Difference, Pair, Scope, layer_at};
use crate::analysis::shapes::{Overrides, analyse};
use crate::base::source::Source;
use crate::caffe::forks::Dialect;
use crate::caffe::model::{Choice, Document, Net};
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "weights-drift",
    category: Category::Drift,
    severity: Severity::Warning,
    summary: "A layer whose settings differ from the settings stored in the weights file.",
    explanation: "A .caffemodel also stores the definition of the net that was trained. Caffe \
                  copies only the weights, so it gives no error if your net has a different pad, \
                  eps or pooling method. Caffe also gives no error if you delete a BatchNorm \
                  without merging it into another layer's weights. \
                  This rule compares only settings that BVLC Caffe has. \
                  If your net has a loss layer, the rule does not report added or removed layers, \
                  because such changes are normal in fine-tuning.",
    example: Example::new(
        VECTORS,
        r#"layer { name: "r" type: "ReLU" bottom: "data" top: "r" relu_param { negative_slope: 0.1 } }"#,
        r#"layer { name: "r" type: "ReLU" bottom: "data" top: "r" }"#,
    )
    .with_flags("--weights relu.caffemodel")
    .with_files(&[RELU_WEIGHTS]),
    needs: Some(Extra::Weights),
    check: Check::Model(check),
};

/// A V1 weights file with one layer: a ReLU named "r" that reads "data".
const RELU_WEIGHTS: (&str, &str) = (
    "relu.caffemodel",
    "\x12\x0e\x12\x04data\x1a\x01r\x22\x01r\x28\x12",
);

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    let Some(other) = model.analyses.first() else {
        return Ok(());
    };
    for file in model
        .weights
        .iter()
        .filter(|file| !file.net_text.is_empty())
    {
        let source = Source::new(&file.name, file.net_text.clone().into_bytes());
        let Ok(document) = Document::new(Arc::new(source), Choice::default()).within_limits()
        else {
            continue;
        };
        let net = Net::from_file(document.root());
        let trained = analyse(&net, other.state.clone(), Overrides::default());
        let pair = Pair {
            trained: &trained,
            other,
            scope: Scope::Drift,
            is_stored: true,
        };
        let wording = Wording {
            pair,
            origin: &format!("the weights file ({})", file.name),
            is_text: false,
        };
        for difference in pair
            .compare()
            .differences
            .iter()
            .filter(|difference| is_reported(wording, difference))
        {
            if let Some(finding) = wording.finding(difference) {
                findings.push_in(other.net.block.document, finding);
            }
        }
    }
    Ok(())
}

/// Whether this rule reports the difference. Other rules report layer names and weight shapes. Fork-specific settings
/// are skipped, because they are not decoded from the weights file.
fn is_reported(wording: Wording, difference: &Difference) -> bool {
    let Pair {
        trained: stored,
        other: net,
        ..
    } = wording.pair;
    match *difference {
        Difference::Unnamed { .. } | Difference::Weights { .. } => false,
        Difference::Setting {
            trained,
            other,
            ref change,
        } => {
            let stock = Dialect::stock();
            let is_stock = change.declared.is_none_or(|field| {
                // Some forks use the field number of `round_mode` for `ceil_mode`, so the stored value is ambiguous.
                stock.schema().field(field.owner, field.name).is_some()
                    && field.name != "round_mode"
            });
            let layer = layer_at(stored, trained);
            is_stock
                && stored.plans[trained].is_valid
                && stock.variant(&layer.kind.value).is_some()
                && layer.name.value == layer_at(net, other).name.value
                && !wording.has_other_weights(trained, other)
        }
        _ => !net.backward.has_loss,
    }
}

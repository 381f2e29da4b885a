use crate::caffe::layers::plan::Values;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "batch-norm-factor",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A BatchNorm whose stored factor is 0.",
    explanation: "Caffe divides a BatchNorm layer's stored mean and variance by the factor in the \
                  layer's third blob. If the factor is 0, Caffe uses 0 for both, and the layer \
                  multiplies its input by about 316. A script that converts weights to Caffe must \
                  set the factor to 1. In this rule's example, the weights file stores the factor \
                  0 for the layer named \"zero\", and the factor 2 for the layer named \
                  \"valid\".",
    example: Example::new(
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 1] } } }"#,
        r#"layer { name: "zero" type: "BatchNorm" bottom: "data" top: "bn" }"#,
        r#"layer { name: "valid" type: "BatchNorm" bottom: "data" top: "bn" }"#,
    )
    .with_flags("--weights bn.caffemodel")
    .with_files(&[("bn.caffemodel", WEIGHTS)]),
    needs: Some(Extra::Weights),
    check: Check::Net(check),
};

/// A V1 weights file with two layers of three scalar blobs each: 2, 2 and 0 in "zero", and 2, 2 and 2 in "valid".
const WEIGHTS: &str = "\x12\x2d\x22\x04\x7a\x65\x72\x6f\x32\x0b\x3a\x03\x0a\x01\x01\x2a\x04\x00\x00\x00\x40\x32\x0b\x3a\
        \x03\x0a\x01\x01\x2a\x04\x00\x00\x00\x40\x32\x0b\x3a\x03\x0a\x01\x01\x2a\x04\x00\x00\x00\x00\x12\
        \x2e\x22\x05\x76\x61\x6c\x69\x64\x32\x0b\x3a\x03\x0a\x01\x01\x2a\x04\x00\x00\x00\x40\x32\x0b\x3a\
        \x03\x0a\x01\x01\x2a\x04\x00\x00\x00\x40\x32\x0b\x3a\x03\x0a\x01\x01\x2a\x04\x00\x00\x00\x40";

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    // Training computes new statistics and shares them with the test nets, so the stored factor does not matter then.
    let gathers = |net: &Analysis, name: &str| {
        net.layers_of(Operation::BatchNorm).any(|(id, layer)| {
            layer.name.value == name && net.plans[id].flow.passes == Some(Values::Standardised)
        })
    };
    for (id, layer) in analysis.layers_of(Operation::BatchNorm) {
        let Some((file, [_, variance, factor])) = model.stored(layer) else {
            continue;
        };
        if factor.starts_with_zeros != Some(true)
            || analysis.plans[id].flow.passes == Some(Values::Standardised)
            // NVCaffe's BatchNorm, which has `scale_bias`, does not divide by the factor.
            || layer.settings("batch_norm_param").takes("scale_bias")
            || model.training_net().is_some_and(|net| net.trains() && gathers(net, &layer.name.value))
        {
            continue;
        }
        let remedy = if variance.starts_with_zeros == Some(true) {
            "Train without use_global_stats, or load trained statistics: these statistics were \
             never computed."
        } else {
            "Set the third blob of each BatchNorm to 1 in the script that wrote the weights."
        };
        let predicate = format!(
            "has a scale factor (its third blob) of 0 in {}, so Caffe uses 0 for its mean and variance",
            quoted(&file.name)
        );
        findings.push(
            layer
                .finding(layer.name.span, predicate)
                .help(format!(
                    "{remedy} With a factor of 0, the layer multiplies its input by several \
                     hundred."
                ))
                .once_for(remedy),
        );
    }
    Ok(())
}

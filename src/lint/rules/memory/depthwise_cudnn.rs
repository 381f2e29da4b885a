use super::budget_fix::use_own_engine;
use crate::analysis::memory::{Platform, depthwise_layers, saved_without_cudnn};
use crate::base::wording::{bytes, grouped};
use crate::caffe::layers::Engine;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "depthwise-cudnn",
    category: Category::Memory,
    severity: Severity::Note,
    summary: "A convolution with 32 or more groups that uses cuDNN.",
    explanation: "For a cuDNN convolution, Caffe creates three handles and three workspaces for \
                  each group, and runs the groups one at a time. A net with many groups, such as \
                  MobileNet, then uses gigabytes of memory, or fails with \
                  CUDNN_STATUS_INTERNAL_ERROR. The finding is a warning if you pass --engine cudnn \
                  to say that Caffe was built with cuDNN.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 512, 14, 14] } } }
layer { name: "dw" type: "Convolution" bottom: "data" top: "dw"
        convolution_param { num_output: 512 group: 512 kernel_size: 3 } }"#,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 512, 14, 14] } } }
layer { name: "dw" type: "Convolution" bottom: "data" top: "dw"
        convolution_param { engine: CAFFE num_output: 512 group: 512 kernel_size: 3 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

/// Describes how much GPU memory `engine: CAFFE` saves in all of these layers together.
fn amount(analysis: &Analysis, layers: &[(usize, &Layer)], platform: Platform) -> String {
    let on = |platform| {
        let each = layers
            .iter()
            .map(|(id, _)| saved_without_cudnn(&analysis.plans[*id], platform));
        format!("{} ({platform})", bytes(each.fold(0, u64::saturating_add)))
    };
    match platform.current_alternative() {
        Some(current) => format!("{} or {}", on(platform), on(current)),
        None => on(platform),
    }
}

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let depthwise: Vec<_> = depthwise_layers(analysis).collect();
    if depthwise.is_empty() {
        return Ok(());
    }
    let amount = amount(analysis, &depthwise, model.platform());
    for (id, layer) in depthwise {
        let settings = layer.settings("convolution_param");
        let handles = analysis.plans[id].traffic.cudnn.handles;
        let Some(groups) = analysis.plans[id].facts.groups else {
            continue;
        };
        let fix = use_own_engine(layer);
        let finding = layer
            .finding(
                settings.place_of("group"),
                format!("has {groups} groups, which is slow and uses a lot of memory with cuDNN"),
            )
            .help(format!(
                "Add engine: CAFFE to its convolution_param. With cuDNN, all such layers \
                     of the net together need extra memory of about {amount}."
            ))
            .note(format!(
                "Caffe creates three cuDNN handles for each group, so {} for this layer.",
                grouped(handles)
            ))
            .severity(if analysis.overrides.engine == Some(Engine::Cudnn) {
                Severity::Warning
            } else {
                Severity::Note
            });
        findings.push(finding.once_for("depthwise").fix(fix));
    }
    Ok(())
}

use crate::caffe::forks::Stability;
use crate::caffe::layers::Engine;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "lrn-too-few-channels",
    category: Category::Layer,
    severity: Severity::Warning,
    summary: "An LRN layer with fewer channels than half of its local_size.",
    explanation: "If the input has fewer than (local_size - 1) / 2 channels, the backward pass of \
                  Caffe's own LRN reads and writes outside its blobs on the GPU. The gradients \
                  become NaN. The CPU code and cuDNN's LRN do not have this fault. The finding is \
                  an error if caffelint is sure that the net trains on a GPU and does not use \
                  cuDNN's LRN.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [2, 1, 8, 8] } } }
layer { name: "bias" type: "Bias" bottom: "data" top: "bias" }
layer { name: "norm" type: "LRN" bottom: "bias" top: "norm" lrn_param { local_size: 5 } }
layer { name: "loss" type: "EuclideanLoss" bottom: "norm" bottom: "data" top: "loss" }"#,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [2, 1, 8, 8] } } }
layer { name: "bias" type: "Bias" bottom: "data" top: "bias" }
layer { name: "norm" type: "LRN" bottom: "bias" top: "norm" lrn_param { local_size: 3 } }
layer { name: "loss" type: "EuclideanLoss" bottom: "norm" bottom: "data" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    if !analysis.is_training() || model.solver.is_some_and(Solver::runs_on_cpu) {
        return Ok(());
    }
    for (id, layer) in analysis.layers() {
        let plan = &analysis.plans[id];
        let uses_cudnn = plan.traffic.cudnn.handles > 0;
        let is_spared = uses_cudnn && analysis.overrides.engine == Some(Engine::Cudnn);
        if !plan.gradient.overruns_on_gpu || !analysis.backward.runs[id] || is_spared {
            continue;
        }
        let Some(channels) = analysis.bottom_shape(id, 0).dim(1).get() else {
            continue;
        };
        let settings = layer.settings("lrn_param");
        let predicate = format!(
            "has local_size: {} for an input of only {}",
            settings.int_or_default("local_size"),
            counted(channels, "channel")
        );
        let build = if uses_cudnn {
            "a Caffe built without cuDNN"
        } else {
            "Caffe"
        };
        let is_certain = !uses_cudnn && model.runs_on_gpu() && layer.is_sure_of(Stability::Stable);
        let finding = layer
            .finding(settings.place_of("local_size"), predicate)
            .help(format!(
                "Use a local_size of at most {}, or norm_region: WITHIN_CHANNEL. On a GPU, {build} writes outside \
                 the blob in the backward pass, and the gradients become NaN.",
                2 * channels + 1
            ))
            .severity(if is_certain { Severity::Error } else { Severity::Warning });
        findings.push(finding);
    }
    Ok(())
}

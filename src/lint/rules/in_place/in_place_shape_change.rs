use std::cell::LazyCell;

use super::hazards::changes_shape;
use super::rename::Renamer;
use crate::analysis::roles::Aliases;

use crate::base::wording::changed_source;
use crate::caffe::layers::Engine;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "in-place-shape-change",
    category: Category::InPlace,
    severity: Severity::Error,
    summary: "An in-place layer whose output has a different shape from its input.",
    explanation: "In an in-place layer, the top and the bottom are the same blob. If the output \
                  has a different shape, the layer resizes its input before reading it. Caffe \
                  loads the net without an error. Caffe's own engine, on the CPU or the GPU, \
                  usually computes wrong values. Sometimes it stops with CUDA error 77 (700 since \
                  CUDA 10.1), \"an illegal memory access was encountered\". With cuDNN, a \
                  convolution or deconvolution aborts with CUDNN_STATUS_BAD_PARAM or \
                  CUDNN_STATUS_NOT_SUPPORTED, and other layers usually compute wrong values.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "up" type: "Deconvolution" bottom: "data" top: "data"
        convolution_param { num_output: 3 kernel_size: 2 stride: 2 } }"#,
        r#"layer { name: "up" type: "Deconvolution" bottom: "data" top: "up"
        convolution_param { num_output: 3 kernel_size: 2 stride: 2 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let mut renamer = Renamer::new(analysis.net);
    let aliases = LazyCell::new(|| Aliases::new(analysis));
    for (id, layer) in analysis.layers() {
        if analysis.plans[id].refuses_in_place {
            continue;
        }
        for slot in (0..layer.tops.len()).filter(|&slot| {
            analysis.graph.is_in_place(id, slot) && changes_shape(analysis, id, slot)
        }) {
            let before = analysis.bottom_shape(id, slot);
            let after = analysis.top_shape(id, slot);
            let goes_out = if before.differs(&after) {
                after.to_string()
            } else {
                "another size".to_owned()
            };
            let finding = layer
                .finding(
                    layer.tops[slot].span,
                    format!(
                        "works in place on {}, but its output has a different shape from its input",
                        quoted(&layer.tops[slot].value)
                    ),
                )
                .label(format!("{goes_out} goes out, into the same memory"))
                .related(layer.bottoms[slot].span, format!("{before} comes in"));
            let consequence = consequence(analysis, id);
            let changes_values = aliases.is_seen_elsewhere(layer, slot);
            let mut finding = renamer.cure(finding, consequence, layer, slot, changes_values);
            if let Some(source) = layer.changed_source() {
                finding = finding
                    .severity(Severity::Warning)
                    .note(changed_source(source));
            }
            findings.push(finding);
        }
    }
    Ok(())
}

fn consequence(analysis: &Analysis, id: usize) -> &'static str {
    let is_cudnn_convolution = analysis.plans[id].traffic.cudnn.groups() > 0;
    match analysis.overrides.engine {
        _ if !is_cudnn_convolution => {
            "Otherwise Caffe usually computes wrong values silently, and sometimes stops with \
             CUDA error 77 or 700 (an illegal memory access)."
        }
        Some(Engine::Cudnn) => {
            "Otherwise cuDNN aborts with CUDNN_STATUS_BAD_PARAM or CUDNN_STATUS_NOT_SUPPORTED."
        }
        _ => {
            "Without cuDNN, Caffe usually computes wrong values silently, and sometimes stops \
             with CUDA error 77 or 700 (an illegal memory access). With cuDNN, it aborts with \
             CUDNN_STATUS_BAD_PARAM or CUDNN_STATUS_NOT_SUPPORTED."
        }
    }
}

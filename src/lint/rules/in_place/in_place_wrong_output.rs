use super::hazards::{Harm, harms};
use super::rename::Renamer;
use crate::caffe::layers::Engine;
use crate::caffe::layers::plan::Overlap;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "in-place-wrong-output",
    category: Category::InPlace,
    severity: Severity::Error,
    summary: "An in-place layer that makes the forward pass compute wrong values.",
    explanation: "Pooling, LRN, Eltwise, InnerProduct and some convolutions cannot work in place, \
                  because they overwrite input values before reading them. Any in-place layer can \
                  also cause wrong values if it comes after a Split, Flatten or Reshape. These \
                  three layers share memory with their input, so the in-place layer also \
                  overwrites that input, which a later layer may still read. Caffe gives no error \
                  in either case.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "lrn" type: "LRN" bottom: "data" top: "data" }"#,
        r#"layer { name: "lrn" type: "LRN" bottom: "data" top: "lrn" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let mut renamer = Renamer::new(analysis.net);
    for (id, harm) in harms(analysis) {
        let Some(layer) = analysis.graph.node(id).layer else {
            continue;
        };
        let span = layer.tops[0].span;
        let name = quoted(&layer.tops[0].value);
        let (finding, consequence) = match harm {
            Harm::OwnOutput(overlap) => {
                let finding = layer.finding(
                    span,
                    format!(
                        "works in place on {name}, and overwrites input values before it has read \
                         them"
                    ),
                );
                let is_gpu_inference = !(analysis.is_training() && analysis.backward.runs[id])
                    && (model.runs_on_gpu() || analysis.overrides.engine == Some(Engine::Cudnn));
                match overlap {
                    Overlap::DestroysOnCpu if is_gpu_inference => (
                        finding.severity(Severity::Warning),
                        "In place, the layer's output is correct on the GPU, but silently wrong \
                         on the CPU.",
                    ),
                    Overlap::DestroysOnCpu => (
                        finding,
                        "Otherwise the output is wrong on the CPU, and the gradient is wrong on both \
                         the CPU and the GPU, but Caffe gives no error.",
                    ),
                    Overlap::DestroysWithCudnn => (
                        finding.severity(Severity::Warning),
                        "Otherwise Caffe with cuDNN computes wrong values and gives no error.",
                    ),
                    _ => (
                        finding,
                        "Otherwise Caffe computes wrong values and gives no error.",
                    ),
                }
            }
            Harm::OtherReader(reader) => {
                let Some(reader) = analysis.graph.node(reader).layer else {
                    continue;
                };
                let finding = layer
                    .finding(
                        span,
                        format!(
                            "works in place on {name}, and so overwrites values that {} reads later",
                            reader.title()
                        ),
                    )
                    .related(reader.name.span, "reads the changed values")
                    .note(
                        "Two blobs with different names can share one memory, for example the \
                     bottom and the top of a Flatten or Reshape layer.",
                    );
                (
                    finding,
                    "Otherwise the net computes wrong values, and Caffe gives no error.",
                )
            }
            Harm::OwnGradient | Harm::OtherGradient { .. } => continue,
        };
        findings.push(renamer.cure(finding, consequence, layer, 0, true));
    }
    Ok(())
}

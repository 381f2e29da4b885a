use crate::analysis::memory::{MOST_KERNEL_VALUES, Risk, index_overflow};
use crate::base::wording::grouped;
use crate::caffe::forks::Stability;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "blob-too-large-for-gpu",
    category: Category::Memory,
    severity: Severity::Error,
    summary: "A blob of more than 2^30 values, which Caffe's own GPU kernels cannot index.",
    explanation: "Caffe's own GPU kernels loop with the CUDA_KERNEL_LOOP macro, whose index is an \
                  int. This index overflows on a blob of more than 1,073,741,824 values, however \
                  much memory the card has. Caffe then stops with CUDA error 700 or 77 (an illegal \
                  memory access was encountered), CUBLAS_STATUS_EXECUTION_FAILED or cuDNN's status \
                  5003. For example, VGG-16 trains at batch size 334 and crashes at 335. \
                  Convolutions, inner products and the layers that cuDNN runs have no such limit. \
                  The finding is an error if caffelint knows that the layer uses such a kernel, \
                  and that the net runs on a GPU. Otherwise it is a warning. caffelint knows that \
                  the net runs on a GPU if the solver says so, or if you pass --gpu or --vram.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1025, 64, 128, 128] } } }
layer { name: "relu" type: "ReLU" bottom: "data" top: "data" }"#,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1024, 64, 128, 128] } } }
layer { name: "relu" type: "ReLU" bottom: "data" top: "data" }"#,
    )
    .with_flags("--gpu h100 --engine caffe"),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let Some(overflow) =
        index_overflow(analysis).filter(|_| !model.solver.is_some_and(Solver::runs_on_cpu))
    else {
        return Ok(());
    };
    let graph = &analysis.graph;
    // A Split that Caffe inserts is not in the file, so report the finding at the layer whose top is split.
    let layer = graph.node(overflow.node).layer;
    let Some(layer) = layer.or_else(|| Some(analysis.feeder(overflow.node, 0)?.1)) else {
        return Ok(());
    };
    let shape = &analysis.shapes[overflow.blob];
    let predicate = format!(
        "works on {} ({shape}), which has {} values, but Caffe's GPU kernels can index only {}",
        quoted(graph.versions[overflow.blob].name),
        grouped(overflow.values),
        grouped(MOST_KERNEL_VALUES)
    );
    let largest = analysis
        .batch
        .map(|batch| MOST_KERNEL_VALUES.saturating_mul(batch.size) / overflow.values);
    let action = match largest {
        Some(largest @ 1..) => {
            format!("Lower the batch size to {largest} or less, or use smaller inputs.")
        }
        _ => "Use smaller inputs.".to_owned(),
    };
    let crash = match overflow.risk {
        Risk::Crashes => "On a GPU, Caffe crashes",
        Risk::MayCrash => "On a GPU, Caffe may crash",
        Risk::CrashesWithoutCudnn => "On a GPU, a Caffe built without cuDNN crashes",
    };
    let pass = if overflow.is_in_backward_pass {
        "backward"
    } else {
        "forward"
    };
    let is_certain = overflow.risk == Risk::Crashes
        && model.runs_on_gpu()
        && layer.is_sure_of(Stability::Stable);
    let finding = layer
        .finding(layer.kind.span, predicate)
        .help(format!(
            "{action} {crash} in its first {pass} pass, with \"an illegal memory \
             access was encountered\"."
        ))
        .severity(if is_certain {
            Severity::Error
        } else {
            Severity::Warning
        });
    findings.push(finding);
    Ok(())
}

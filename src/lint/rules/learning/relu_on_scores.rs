use crate::caffe::graph::NodeId;
use crate::caffe::layers::plan::{Values, WeightKind};
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "relu-on-scores",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A ReLU between the class scores and their loss.",
    explanation: "A ReLU between the class scores and their loss can stop a net from learning. A \
                  score below 0 gets no gradient through the ReLU, so its class may never be \
                  learned. If this happens to all classes, the loss stays at exactly ln(N), where \
                  N is the number of classes. A net with many classes often learns anyway, so the \
                  finding is a note (the lowest severity) if there are more than 20 classes. \
                  Before a sigmoid loss, the ReLU keeps every probability at 0.5 or more.",
    example: Example::new(
        SCORES,
        r#"layer { name: "relu" type: "ReLU" bottom: "fc" top: "fc" }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
        r#"layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

const FEW_CLASSES: i64 = 20;

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    if !analysis.trains() {
        return Ok(());
    }
    for operation in [Operation::SoftmaxLoss, Operation::SigmoidLoss] {
        findings.extend(
            analysis
                .layers_of(operation)
                .filter_map(|(id, loss)| rectified(analysis, id, loss)),
        );
    }
    Ok(())
}

fn rectified(analysis: &Analysis, loss_id: NodeId, loss: &Layer) -> Option<Finding> {
    let before = |id: NodeId| {
        let (id, _) = analysis.origin(id, 0, |id| analysis.computes(id, Operation::Dropout))?;
        Some((id, analysis.graph.node(id).layer?))
    };
    let (id, relu) = before(loss_id)?;
    if !analysis.computes(id, Operation::Rectifier)
        || analysis.plans[id].flow.yields != Values::NonNegative
    {
        return None;
    }
    let (head_id, head) = before(id)?;
    if analysis.plans[head_id].weights.first()?.kind != WeightKind::Matrix
        || !analysis.backward.runs[head_id]
    {
        return None;
    }
    let (harm, is_likely) = match analysis.plans[loss_id].facts.classes.as_deref() {
        Some(classes) if analysis.computes(loss_id, Operation::SoftmaxLoss) => (
            "A class whose score falls below 0 gets no gradient, and may never be learned.",
            classes.count.is(|count| count <= FEW_CLASSES),
        ),
        _ => (
            "With the ReLU, no probability can fall below 0.5.",
            analysis.computes(loss_id, Operation::SigmoidLoss),
        ),
    };
    let fix = analysis.graph.is_in_place(id, 0).then(|| {
        Fix::replace(relu.block.span(), "", format!("Remove {}", relu.title())).safe_if(false)
    });
    let finding = relu
        .finding(
            relu.kind.span,
            format!(
                "sets the negative scores of {} to 0 before they reach {}",
                head.title(),
                loss.title()
            ),
        )
        .help(format!(
            "Remove the ReLU, here and in the deploy net. {harm}"
        ))
        .fix(fix);
    Some(if is_likely {
        finding
    } else {
        finding.severity(Severity::Note)
    })
}

use crate::base::finding::Edit;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::plan::WeightKind;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "frozen-net",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A training net in which every weight is frozen, or whose classifier is frozen at 0.",
    explanation: "If every weight has lr_mult: 0, Caffe runs all the iterations and changes \
                  nothing. The finding is a note (the lowest severity) if no solver names the net, \
                  because the net may only be for evaluation. The rule also reports a frozen \
                  classifier without a filler. Its weights stay 0, so it gives every class the \
                  same score, and passes no gradient back. Such a classifier works if you load \
                  trained weights, so that finding is also a note by default. It becomes a warning \
                  if you pass --from-scratch to caffelint, or if your training script loads no \
                  weights.",
    example: Example::new(
        r#"layer { name: "data" type: "Input" top: "data" top: "label" input_param { shape { dim: [4, 8] } shape { dim: 4 } } }"#,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" param { lr_mult: 0 } param { lr_mult: 0 }
        inner_product_param { num_output: 10 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 10 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    // A solver with a max_iter of 0 or 1 only runs tests. With force_backward, a script may train the input.
    let only_tests = model.solver.is_some_and(|solver| {
        solver
            .block
            .int("max_iter")
            .is_some_and(|last| last.value <= 1)
    });
    if !analysis.trains() || only_tests || analysis.net.forces_backward() {
        return Ok(());
    }
    findings.extend(all_frozen(model, analysis).or_else(|| frozen_at_zero(model, analysis)));
    Ok(())
}

/// The indices of the layer's own trainable blobs. Statistics and blobs shared from another layer are left out.
fn trainable<'a>(analysis: &'a Analysis, id: NodeId) -> impl Iterator<Item = usize> + 'a {
    let weights = &analysis.plans[id].weights;
    (0..weights.len()).filter(move |&slot| {
        weights[slot].kind != WeightKind::Statistic && !analysis.borrowed.contains_key(&(id, slot))
    })
}

fn all_frozen(model: &Model, analysis: &Analysis) -> Option<Finding> {
    let may_learn = |(id, layer): (NodeId, &Layer)| {
        let plan = &analysis.plans[id];
        let may_hide_weights = !plan.is_known
            || plan.is_approximate
            || !plan.is_valid
            || analysis.computes(id, Operation::Python);
        layer.is_opaque
            || may_hide_weights && !layer.bottoms.is_empty()
            || trainable(analysis, id).any(|slot| analysis.learns(id, slot))
    };
    if analysis.layers().any(may_learn) {
        return None;
    }
    let (id, last) = analysis
        .layers()
        .rfind(|&(id, _)| trainable(analysis, id).next().is_some())?;
    let rates: Vec<_> = trainable(analysis, id)
        .filter_map(|slot| last.params.get(slot)?.lr_mult)
        .collect();
    let finding = last
        .finding(
            rates.first()?.span,
            "and all other layers with weights have lr_mult: 0, so the net learns nothing",
        )
        .help(
            "Set an lr_mult above 0 in the layers that should learn. Caffe runs every iteration \
               and gives no error.",
        )
        .fix(Fix::new(
            format!("Let {} learn", quoted(&last.name.value)),
            rates.iter().map(|rate| Edit::new(rate.span, "1")),
        ));
    let is_trained = model.solver.is_some() || model.is_from_scratch();
    if !is_trained && !model.file().solvers.is_empty() {
        // Report nothing here. The same problem is reported when the net is checked together with its solvers.
        return None;
    }
    Some(if is_trained {
        finding
    } else {
        finding.severity(Severity::Note)
    })
}

fn frozen_at_zero(model: &Model, analysis: &Analysis) -> Option<Finding> {
    let losses = [
        Operation::SoftmaxLoss,
        Operation::SigmoidLoss,
        Operation::EuclideanLoss,
    ];
    let mut losses = losses.into_iter().flat_map(|loss| analysis.layers_of(loss));
    losses.find_map(|(loss, _)| {
        let (id, head) = analysis.feeder(loss, 0)?;
        let matrix = analysis.plans[id]
            .weights
            .first()
            .filter(|weight| weight.kind == WeightKind::Matrix)?;
        let filler = matrix.filler_in(head)?;
        let is_stuck = head.lr_mult(0) == 0.0
            && !filler.has("type")
            && filler.float_or_default("value") == 0.0
            && trainable(analysis, id).next() == Some(0)
            && !head.block.has("blobs");
        // `weights-missing` reports this case if weights are given, and `zero-weights` reports it for a Deconvolution.
        if !is_stuck || model.is_fine_tuned() || analysis.computes(id, Operation::Deconvolution) {
            return None;
        }
        let finding = head
            .finding(
                head.params.first()?.lr_mult?.span,
                "is frozen and has no weight_filler, so its weights stay 0",
            )
            .help(
                "Remove lr_mult: 0, and add weight_filler { type: \"xavier\" }. Unless you load \
                 trained weights for this layer, its output ignores the input, and the layers \
                 before it get no gradient.",
            );
        Some(if model.is_from_scratch() {
            finding
        } else {
            finding.severity(Severity::Note)
        })
    })
}

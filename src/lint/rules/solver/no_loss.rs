use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "no-loss",
    category: Category::Solver,
    severity: Severity::Warning,
    summary: "A solver whose training net has no loss.",
    explanation: "If the training net has no loss, Caffe runs every iteration with a loss of 0, \
                  and saves weights that have learned nothing. Most often the solver names the \
                  deploy net.",
    example: Example::new(
        r#"base_lr: 0.01 lr_policy: "fixed" max_iter: 1000"#,
        r#"net: "deploy.prototxt""#,
        r#"net: "train.prototxt""#,
    )
    .with_files(&[
        ("deploy.prototxt", SCORES),
        ("train.prototxt", TRAINING_NET),
    ]),
    needs: None,
    check: Check::SolverAndNets(check),
};

fn check(model: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let Some(net) = model.training_net() else {
        return Ok(());
    };
    let is_understood = net
        .layers()
        .all(|(id, layer)| net.plans[id].is_known && !layer.is_opaque);
    let has_weights = net.plans.iter().any(|plan| !plan.weights.is_empty());
    // With force_backward, a script may set the gradients itself.
    if net.backward.has_loss
        || net.net.forces_backward()
        || !is_understood
        || !has_weights
        || net.abort_count() > 0
    {
        return Ok(());
    }
    let fields = ["train_net", "net", "train_net_param", "net_param"];
    let field = fields.into_iter().find(|field| solver.block.has(field));
    let span = solver.block.place_of(field.unwrap_or("net"));
    findings.push(Finding::new(span, "the training net has no loss").help(
        "Add a loss layer to the net. If the solver names a deploy net by mistake, name your training net instead. Without a \
         loss, Caffe runs every iteration, but nothing is learned.",
    ));
    Ok(())
}

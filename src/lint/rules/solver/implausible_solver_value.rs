use crate::caffe::forks::{Claim, Dialect};
use crate::lint::rules::prelude::*;
use crate::text::schema::FieldType;

pub static RULE: Rule = Rule {
    name: "implausible-solver-value",
    category: Category::Solver,
    severity: Severity::Warning,
    summary: "A solver value that Caffe accepts, but that prevents training.",
    explanation: "Caffe accepts some solver values that prevent training. The cause is usually a \
                  misplaced decimal point or two swapped lines. A weight_decay of 0.1 or more \
                  pulls the weights to 0. With a momentum of 1 or more, training diverges. With a \
                  base_lr of 0, the net learns nothing.",
    example: Example::new(FIXED_SOLVER, "weight_decay: 5", "weight_decay: 0.0005"),
    needs: None,
    check: Check::Solver(check),
};

/// A field name, a test for plausible values, and the help text for a value that fails the test.
type Limit = (&'static str, fn(f32) -> bool, &'static str);

fn check(model: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let block = solver.block;
    let limits: [Limit; 5] = [
        (
            "weight_decay",
            |decay| (0.0..0.1).contains(&decay),
            "Use a value near 0.0005. With the current value, the weight decay has more effect than the \
             loss.",
        ),
        (
            "momentum",
            |momentum| (0.0..1.0).contains(&momentum),
            "Use a value from 0 to below 1, usually 0.9. With the current value, the updates can grow \
             without limit.",
        ),
        (
            "momentum2",
            |momentum| (0.0..1.0).contains(&momentum),
            "Use a value from 0 to below 1. The usual value is 0.999.",
        ),
        (
            "base_lr",
            |rate| (0.0..=10.0).contains(&rate),
            "Use a value from about 0.0001 to 0.1. With the current value, training diverges.",
        ),
        (
            "iter_size",
            |batches| batches >= 1.0,
            "Use 1 or more. With the current value, Caffe runs no batch, and the loss is NaN.",
        ),
    ];
    // Forks with layer-wise rates, such as LARS, use a base_lr far above 1.
    let is_forks_own = |(_, _, declared): (_, _, &FieldType)| {
        Dialect::stock()
            .schema()
            .field(declared.owner, declared.name)
            .is_none()
    };
    let sets_rates_by_layer =
        !block.document.fork.is_sure_of(Claim::NoExtensions) || block.fields().any(is_forks_own);
    let limits = limits.into_iter().filter(|(field, ..)| match *field {
        "base_lr" => !sets_rates_by_layer,
        "momentum2" => solver.method() == "Adam",
        "weight_decay" => !is_scaled_down(model, block.float_or_default(field)),
        _ => true,
    });
    for (field, is_plausible, help) in limits {
        let bad = block
            .float(field)
            .filter(|given| !is_plausible(given.value));
        findings.extend(bad.map(|bad| {
            Finding::new(
                bad.span,
                format!("{field}: {} is outside the usual range", bad.value),
            )
            .help(help)
        }));
    }
    if block.float_or_default("base_lr") == 0.0
        && block.int_or_default("max_iter") > 1
        && !solver.is_opaque()
    {
        findings.push(
            Finding::new(
                block.place_of("base_lr"),
                if block.has("base_lr") {
                    "base_lr is 0, so nothing is learned"
                } else {
                    "the solver has no base_lr, so nothing is learned"
                },
            )
            .help("Set base_lr to a value above 0, such as 0.01.")
            .omission_if(!block.has("base_lr")),
        );
    }
    Ok(())
}

/// Whether the layers' decay_mult makes a large weight_decay small for every weight matrix.
fn is_scaled_down(model: &Model, decay: f32) -> bool {
    let is_small = |layer: &Layer| {
        let factor = layer.params.first().and_then(|spec| spec.decay_mult);
        factor.is_some_and(|factor| factor.value * decay < 0.1)
    };
    model.training_net().is_some_and(|net| {
        let mut weighted = net
            .layers()
            .filter(|&(id, _)| net.sets_channels(id))
            .peekable();
        decay > 0.0 && weighted.peek().is_some() && weighted.all(|(_, layer)| is_small(layer))
    })
}

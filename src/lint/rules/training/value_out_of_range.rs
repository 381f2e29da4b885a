use crate::lint::rules::prelude::*;
use crate::text::syntax::ValueKind;

pub static RULE: Rule = Rule {
    name: "value-out-of-range",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A layer setting that Caffe accepts, but that is certainly a mistake.",
    explanation: "Release builds of Caffe accept some layer settings that are certainly mistakes. \
                  A dropout_ratio of 1 makes the loss NaN, a negative lr_mult makes the loss rise, \
                  and a scale of 0 sets every pixel to 0. If a value matters only in training and \
                  the layer is never trained, the finding is a note (the lowest severity).",
    example: Example::new(
        TRAINING_NET,
        r#"layer { name: "drop" type: "Dropout" bottom: "fc" top: "drop" dropout_param { dropout_ratio: 1 } }"#,
        r#"layer { name: "drop" type: "Dropout" bottom: "fc" top: "drop" dropout_param { dropout_ratio: 0.5 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

struct Limit {
    block: &'static str,
    field: &'static str,
    is_valid: fn(f32) -> bool,
    help: &'static str,
    /// True if the setting matters only in TRAIN, and has no effect in TEST.
    is_for_training: bool,
}

const LIMITS: [Limit; 6] = [
    Limit {
        block: "dropout_param",
        is_for_training: true,
        field: "dropout_ratio",
        is_valid: |ratio| (0.0..1.0).contains(&ratio),
        help: "Use a ratio that is at least 0 and less than 1, because it is the fraction of \
               values to drop. Any other ratio makes the loss NaN or meaningless during training.",
    },
    Limit {
        block: "batch_norm_param",
        is_for_training: true,
        field: "moving_average_fraction",
        is_valid: |share| (0.0..=1.0).contains(&share),
        help: "Use a value from 0 to 1. Otherwise the stored statistics grow without limit or \
               change sign.",
    },
    Limit {
        block: "batch_norm_param",
        is_for_training: false,
        field: "eps",
        is_valid: |eps| eps >= 0.0,
        help: "Use a small positive value. With a negative eps, a channel with a small variance \
               gives NaN.",
    },
    Limit {
        block: "transform_param",
        is_for_training: false,
        field: "scale",
        is_valid: |scale| scale != 0.0 && scale.is_finite(),
        help: "Use a finite scale other than 0. Every pixel is multiplied by it, so the net gets \
               no information from the images.",
    },
    Limit {
        block: "param",
        is_for_training: true,
        field: "lr_mult",
        is_valid: |factor| factor >= 0.0,
        help: "Use 0 or more. With a negative lr_mult, each update raises the loss.",
    },
    Limit {
        block: "param",
        is_for_training: true,
        field: "decay_mult",
        is_valid: |factor| factor >= 0.0,
        help: "Use 0 or more. With a negative decay_mult, the weights grow at every step.",
    },
];

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (node, layer) in analysis.layers() {
        for (id, _, declared) in layer
            .block
            .fields()
            .filter(|(_, field, _)| field.kind == ValueKind::Block)
        {
            for limit in LIMITS.iter().filter(|limit| limit.block == declared.name) {
                let bad = layer
                    .block
                    .child(id)
                    .float(limit.field)
                    .filter(|given| !(limit.is_valid)(given.value));
                findings.extend(bad.map(|bad| {
                    let is_harmless = limit.is_for_training && !analysis.is_training();
                    let note = is_harmless.then(|| {
                        "The value has no effect in TEST, so it matters only if you train with \
                     this layer."
                            .to_owned()
                    });
                    let finding = layer
                        .finding(
                            bad.span,
                            format!("has {}: {}, which is out of range", limit.field, bad.value),
                        )
                        .help(limit.help)
                        .notes(note);
                    finding.severity(if is_harmless {
                        Severity::Note
                    } else {
                        Severity::Warning
                    })
                }));
            }
        }
        if !analysis.computes(node, Operation::Clip) {
            continue;
        }
        let clip = layer.settings("clip_param");
        if let Some((min, max)) = clip.float("min").zip(clip.float("max"))
            && min.value > max.value
        {
            findings.push(
                layer
                    .finding(
                        min.span,
                        format!(
                            "has min: {}, which is larger than max: {}",
                            min.value, max.value
                        ),
                    )
                    .help("Swap min and max. Otherwise every output has the same value."),
            );
        }
    }
    Ok(())
}

use crate::lint::rules::prelude::*;
use crate::text::syntax::ValueKind;

pub static RULE: Rule = Rule {
    name: "value-out-of-range",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "A layer's value that Caffe accepts, and that cannot be meant.",
    explanation: "Release builds do not check these. A dropout_ratio of 1 makes the loss NaN, a \
                  negative lr_mult climbs the loss, and a scale of 0 blanks every image. A value that acts \
                  only in training is a note in a layer that is never trained.",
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
    /// The value has no effect in TEST.
    is_for_training: bool,
}

const LIMITS: [Limit; 6] = [
    Limit {
        block: "dropout_param",
        is_for_training: true,
        field: "dropout_ratio",
        is_valid: |ratio| (0.0..1.0).contains(&ratio),
        help: "It is the share that is dropped, from 0 to below 1. In training the loss becomes \
               NaN or meaningless.",
    },
    Limit {
        block: "batch_norm_param",
        is_for_training: true,
        field: "moving_average_fraction",
        is_valid: |share| (0.0..=1.0).contains(&share),
        help: "Outside 0 to 1, the stored statistics grow without bound or change sign.",
    },
    Limit {
        block: "batch_norm_param",
        is_for_training: false,
        field: "eps",
        is_valid: |eps| eps >= 0.0,
        help: "A channel of small variance then gives NaN.",
    },
    Limit {
        block: "transform_param",
        is_for_training: false,
        field: "scale",
        is_valid: |scale| scale != 0.0 && scale.is_finite(),
        help: "It multiplies every pixel, so the net sees nothing.",
    },
    Limit {
        block: "param",
        is_for_training: true,
        field: "lr_mult",
        is_valid: |factor| factor >= 0.0,
        help: "The blob then moves so as to raise the loss.",
    },
    Limit {
        block: "param",
        is_for_training: true,
        field: "decay_mult",
        is_valid: |factor| factor >= 0.0,
        help: "The blob then grows at every step.",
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
                    let finding = layer
                        .finding(bad.span, format!("has {}: {}", limit.field, bad.value))
                        .help(limit.help);
                    let is_harmless = limit.is_for_training && !analysis.is_training();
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
                        format!("clips from {} down to {}", min.value, max.value),
                    )
                    .help("Every output is then the same. Swap min and max."),
            );
        }
    }
    Ok(())
}

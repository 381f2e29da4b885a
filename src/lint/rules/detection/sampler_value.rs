use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "sampler-value",
    category: Category::Detection,
    severity: Severity::Error,
    summary: "A batch sampler or distortion setting that makes SSD's data layer abort.",
    explanation: "Caffe checks the batch sampler and distortion settings of SSD's data layer in \
                  the thread that loads the data, so the crash names no layer. A scale must be \
                  above 0 and at most 1. An aspect ratio must be above 0. A minimum must not be \
                  above its maximum.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "AnnotatedData" top: "data" top: "label" data_param { source: "db" batch_size: 8 }
        annotated_data_param { batch_sampler { sampler { min_scale: 0 } } } }"#,
        r#"layer { name: "data" type: "AnnotatedData" top: "data" top: "label" data_param { source: "db" batch_size: 8 }
        annotated_data_param { batch_sampler { sampler { min_scale: 0.3 } } } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (_, layer) in analysis.layers_of(Operation::BoxData) {
        let mut refuse = |block: Block, field: &str, value: f32, must: String| {
            let finding = layer.finding(block.place_of(field), format!("has {field}: {value}"));
            findings.push(finding.help(format!(
                "Change {field}, which must be {must}. Otherwise Caffe aborts when it loads the first batch."
            )));
        };
        let is_used = |sampler: &Block| {
            sampler.flag_or_default("use_original_image")
                && sampler.int_or_default("max_trials") > 0
                && sampler.int("max_sample").is_none_or(|most| most.value > 0)
        };
        for sampler in layer
            .settings("annotated_data_param")
            .blocks("batch_sampler")
            .filter(is_used)
            .map(|sampler| sampler.block("sampler"))
        {
            for (least, most, limit) in [
                ("min_scale", "max_scale", 1.0),
                ("min_aspect_ratio", "max_aspect_ratio", f32::MAX),
            ] {
                match (
                    sampler.float_or_default(least),
                    sampler.float_or_default(most),
                ) {
                    (low, _) if low <= 0.0 => refuse(sampler, least, low, "above 0".into()),
                    (low, high) if low > high => refuse(
                        sampler,
                        least,
                        low,
                        format!("at most {most}, which is {high}"),
                    ),
                    (_, high) if high > limit => {
                        refuse(sampler, most, high, format!("at most {limit}"))
                    }
                    _ => {}
                }
            }
        }
        let distortion = layer.settings("transform_param").block("distort_param");
        for kind in ["contrast", "saturation"]
            .into_iter()
            .filter(|kind| distortion.float_or_default(&format!("{kind}_prob")) > 0.0)
        {
            let least = format!("{kind}_lower");
            let most = format!("{kind}_upper");
            let low = distortion.float_or_default(&least);
            let high = distortion.float_or_default(&most);
            if !(0.0..=high).contains(&low) {
                refuse(
                    distortion,
                    &least,
                    low,
                    format!("from 0 to {most}, which is {high}"),
                );
            }
        }
    }
    Ok(())
}

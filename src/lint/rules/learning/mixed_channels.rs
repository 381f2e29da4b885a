use crate::base::wording::grouped;
use crate::caffe::layers::data_source;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "mixed-channels",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A database that has both grey and colour images.",
    explanation: "A database can have both grey and colour images. Caffe decodes each record with \
                  the number of channels that it was saved with. It aborts when it reaches a \
                  record with a different number, which may be hours into the run. With \
                  force_color, Caffe decodes every record to three channels. In this rule's \
                  example, the database has a colour PNG and then a grey PNG.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Data" top: "data" transform_param { mirror: true }
        data_param { source: "photos" backend: LMDB batch_size: 2 } }"#,
        r#"layer { name: "data" type: "Data" top: "data" transform_param { force_color: true mirror: true }
        data_param { source: "photos" backend: LMDB batch_size: 2 } }"#,
    )
    .with_binary_files(&[("photos/data.mdb", include_bytes!("grey_and_colour.mdb"))]),
    needs: Some(Extra::Data),
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for data in model.data_of(analysis) {
        let source = data_source(data.layer).and_then(|source| source.path());
        let (Some(odd), Some(first), Some(source)) =
            (&data.odd_record, data.record[0].get(), source)
        else {
            continue;
        };
        let record = odd.number.map_or("a later record".to_owned(), |number| {
            format!("record {}", grouped(number))
        });
        let predicate = format!(
            "reads {}, where {record} has {} but the first record has {first}",
            quoted(&source.value),
            counted(odd.channels, "channel")
        );
        let finding = data.layer.finding(source.span, predicate);
        let harm = "Caffe aborts when it reaches that record.";
        findings.push(if odd.is_encoded {
            finding
                .help(format!(
                    "Set force_color: true in transform_param, or force_gray for a net that takes \
                     grey images. {harm}"
                ))
                .fix(force_color(data.layer))
        } else {
            finding.help(format!(
                "Write the database again, with the same number of channels in every record. \
                 {harm}"
            ))
        });
    }
    Ok(())
}

fn force_color(layer: &Layer) -> Option<Fix> {
    let transform = layer.settings("transform_param");
    let title = "Set force_color: true";
    let fix = match transform.flag("force_color") {
        Some(given) => Fix::replace(given.span, "true", title),
        None if transform.exists() => transform.insertion("force_color", "true")?,
        None => layer
            .block
            .insertion("transform_param", "{ force_color: true }")?,
    };
    Some(fix.safe_if(false))
}

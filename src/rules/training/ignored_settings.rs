use crate::layers::{Family, LayerType};
use crate::model::Format;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "ignored-settings",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "Settings that the layer's type does not read.",
    explanation: "Every block parses in every layer, and Caffe silently uses the defaults of the \
                  block that it does read. So too for crop_size, scale, mirror and mean_file \
                  outside transform_param, except in V1 layers.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "relu" type: "ELU" bottom: "data" top: "data" relu_param { negative_slope: 0.1 } }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "data" relu_param { negative_slope: 0.1 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) {
    let document = analysis.net.block.document;
    for (_, layer) in analysis
        .layers()
        .filter(|&(id, layer)| analysis.plans[id].is_sound && layer.format != Format::NetInput)
    {
        let Some(known) = LayerType::find(&layer.kind.value) else {
            continue;
        };
        for (id, field, declared) in layer
            .block
            .fields()
            .filter(|(.., declared)| declared.name.ends_with("_param"))
        {
            let block = layer.block.child(id);
            let name = declared.name.as_str();
            if !known.settings.contains(&name) {
                // A fork's own block may be for this very type, and an engine alone changes no result.
                let is_forks = !document
                    .target
                    .dialect
                    .schema()
                    .has_field("LayerParameter", name);
                if !is_forks && block.fields().any(|(.., inner)| inner.name != "engine") {
                    let own = known
                        .settings
                        .first()
                        .map_or("It has no settings.".to_owned(), |own| {
                            format!("Its settings go in {own}.")
                        });
                    let finding = layer
                        .finding(field.name, format!("ignores its {name}"))
                        .help(format!(
                            "Caffe says nothing. {own} Check the type, or remove the block."
                        ));
                    // A loss that became a Softmax for deployment often keeps its loss_param.
                    let is_leftover = name == "loss_param" && known.family != Family::Loss;
                    let finding = if is_leftover {
                        finding.severity(Severity::Note)
                    } else {
                        finding
                    };
                    findings.push(finding.once_for(format!("{} {name}", known.name)));
                }
            } else if layer.format == Format::Current && name.ends_with("data_param") {
                for moved in ["crop_size", "scale", "mirror", "mean_file"]
                    .into_iter()
                    .filter(|moved| block.has(moved))
                {
                    let finding =
                        layer.finding(block.place_of(moved), format!("ignores {moved} in {name}"));
                    findings.push(finding.help(
                        "Caffe reads it there only in V1 layers. Move it to transform_param.",
                    ));
                }
            }
        }
    }
}

use crate::caffe::layers::{Family, LayerType};
use crate::caffe::model::Format;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "ignored-settings",
    category: Category::Training,
    severity: Severity::Warning,
    summary: "Settings that the layer's type does not read.",
    explanation: "Caffe accepts any settings block in any layer, but each layer type reads only \
                  its own block. If its settings are in the wrong block, the layer silently uses \
                  its defaults. Caffe also ignores crop_size, scale, mirror and mean_file outside \
                  transform_param, except in V1 layers. If the layer also has the correct block, \
                  the extra block is probably left over from an edit, so the finding is a note \
                  (the lowest severity).",
    example: Example::new(
        IMAGES,
        r#"layer { name: "relu" type: "ELU" bottom: "data" top: "data" relu_param { negative_slope: 0.1 } }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "data" relu_param { negative_slope: 0.1 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (id, layer) in analysis.layers() {
        if !analysis.plans[id].is_valid
            || layer.changed_source().is_some()
            || layer.format == Format::NetInput
        {
            continue;
        }
        let Some(known) = LayerType::of(layer).filter(|known| !known.reads_unknown_settings) else {
            continue;
        };
        for (field, _, declared) in layer.block.fields() {
            let name = declared.name;
            if !name.ends_with("_param") {
                continue;
            }
            let block = layer.block.child(field);
            if !known.settings.contains(&name) {
                findings.extend(unread_block(layer, known, name, block));
            } else if layer.format == Format::Current
                && known.fork.is_none()
                && !known.varies
                && name.ends_with("data_param")
            {
                findings.extend(old_transforms(layer, name, block));
            }
        }
    }
    Ok(())
}

fn unread_block(layer: &Layer, known: &LayerType, name: &str, block: Block) -> Option<Finding> {
    // Skip a settings block that only a fork defines, because this layer type might read it in that fork. Also skip a block that
    // sets only `engine`, which changes no result.
    let is_forks = !layer
        .fork()
        .dialect
        .schema()
        .has_field("LayerParameter", name);
    if is_forks || block.fields().all(|(.., inner)| inner.name == "engine") {
        return None;
    }
    let own = match known.settings.first() {
        Some(own) => format!("This layer type reads its settings from {own}."),
        None => "This layer type has no settings.".to_owned(),
    };
    let finding = layer
        .finding(block.head(), format!("ignores its {name}"))
        .help(format!(
            "Remove the block, or correct the layer's type. {own} Caffe gives no warning about \
             the ignored block."
        ))
        .once_for(format!("{} {name}", known.name()));
    // A loss that became a Softmax for deployment often keeps its loss_param.
    let is_left_over = name == "loss_param" && known.family != Family::Loss
        // A layer whose type was changed often keeps its old block beside the new one. transform_param is never treated
        // as left over, because people expect it to have an effect.
        || name != "transform_param" && known.settings.first().is_some_and(|own| layer.block.has(own));
    if is_left_over {
        return Some(finding.severity(Severity::Note));
    }
    Some(finding)
}

fn old_transforms(layer: &Layer, name: &str, block: Block) -> Vec<Finding> {
    let mut findings = Vec::new();
    for moved in ["crop_size", "scale", "mirror", "mean_file"] {
        if block.has(moved) {
            let finding =
                layer.finding(block.place_of(moved), format!("ignores {moved} in {name}"));
            findings.push(finding.help(
                "Move this setting to transform_param. Caffe reads it from this \
                    block only in V1 layers.",
            ));
        }
    }
    findings
}

use crate::analysis::targets::Target;
use crate::caffe::forks::Stability;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::formula::Formula;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "crop-offset",
    category: Category::Shape,
    severity: Severity::Warning,
    summary: "A Crop layer that needs an offset to align its two bottoms, but has none.",
    explanation: "Padding and upsampling shift a feature map relative to the image, so a Crop \
                  layer needs an offset to align the two. The early Caffe forks for fully \
                  convolutional nets (FCN) computed the offset automatically. Without an offset, \
                  BVLC Caffe crops from the top left corner, so the output is shifted. Other \
                  programs that load Caffe nets, such as OpenCV, do the same. caffelint computes \
                  the offset from the kernels, strides and pads of the layers before the Crop. The \
                  file may be meant for an early FCN fork if the Crop has no crop_param and the \
                  file uses an unknown fork's features. In that case, the finding is only a note \
                  (the lowest severity).",
    example: Example::new(
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 1, 32, 32] } } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv" convolution_param { num_output: 1 kernel_size: 3 pad: 5 } }"#,
        r#"layer { name: "crop" type: "Crop" bottom: "conv" bottom: "data" top: "map" }"#,
        r#"layer { name: "crop" type: "Crop" bottom: "conv" bottom: "data" top: "map" crop_param { offset: 4 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    // Ignore `--target onnx` here, because caffelint's own ONNX export computes the offsets for the Crop layer of old forks.
    let is_for_target = (model.settings.model.target.iter()).any(|target| *target != Target::Onnx);
    let cuts_from_corner = |id: NodeId| match analysis.plans[id].formula {
        Formula::Crop { .. } => true,
        Formula::AlignedCrop => is_for_target,
        _ => false,
    };
    if !analysis.layers().any(|(id, _)| cuts_from_corner(id)) {
        return Ok(());
    }
    for (id, offsets @ [rows, columns]) in analysis.needed_crop_offsets() {
        let Some(layer) = analysis
            .graph
            .node(id)
            .layer
            .filter(|_| cuts_from_corner(id))
        else {
            continue;
        };
        let settings = layer.settings("crop_param");
        let shift = match rows == columns {
            true => counted(rows, "pixel"),
            false => format!(
                "{} and {}",
                counted(rows, "row"),
                counted(columns, "column")
            ),
        };
        let predicate = format!(
            "has no offset, but {} is shifted by {shift} relative to {}",
            quoted(&layer.bottoms[0].value),
            quoted(&layer.bottoms[1].value)
        );
        let values = offset_values(analysis, id, offsets);
        let fix = match settings.exists() {
            true => settings.appended("offset", &values),
            false => layer
                .block
                .appended("crop_param", &format!("{{ offset: {values} }}")),
        };
        let finding = layer
            .finding(settings.head(), predicate)
            .help(format!(
                "Set offset: {values} in its crop_param. Without it, BVLC Caffe crops from the top left corner, so the output is shifted. Only some \
                 old forks compute the offset automatically."
            ))
            .fix(fix);
        let is_sure = is_for_target || settings.exists() || layer.is_sure_of(Stability::Stable);
        findings.push(if is_sure {
            finding
        } else {
            finding.severity(Severity::Note)
        });
    }
    Ok(())
}

/// Returns the text to write after `offset: `. Caffe takes either one offset for all cropped axes, or one for each
/// axis.
fn offset_values(analysis: &Analysis, id: NodeId, [rows, columns]: [i64; 2]) -> String {
    let first_axis = match analysis.plans[id].formula {
        Formula::Crop { axis, .. } => axis,
        _ => 2,
    };
    if first_axis == 2 && rows == columns {
        return rows.to_string();
    }
    format!(
        "{}{rows} offset: {columns}",
        "0 offset: ".repeat(2 - first_axis)
    )
}

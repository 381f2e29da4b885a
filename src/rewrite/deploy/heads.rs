//! Writes the output layers that replace a loss, such as a Softmax.

use rustc_hash::FxHashSet;

use super::outputs::Outputs;
use super::text::{Editor, NewField};
use crate::analysis::roles::Predictions;
use crate::analysis::shapes::Analysis;
use crate::caffe::layers::Operation;
use crate::caffe::model::{Format, Layer};

// The loss does not state these DetectionOutput settings, so use the values of SSD's own evaluation.
const NMS_THRESHOLD: f32 = 0.45;
const BOXES_INTO_NMS: i64 = 400;
const BOXES_KEPT: i64 = 200;
const CONFIDENCE_THRESHOLD: f32 = 0.01;

/// The layer and blob names that are in use. Removed layers count too, because Caffe loads weights by name.
struct Names(FxHashSet<String>);

impl Names {
    fn of(analysis: &Analysis) -> Self {
        let mut names = FxHashSet::default();
        for layer in &analysis.net.layers {
            names.insert(layer.name.value.to_string());
            names.extend(layer.tops.iter().map(|top| top.value.to_string()));
        }
        Self(names)
    }

    fn fresh(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        let mut number = 1;
        while !self.0.insert(name.clone()) {
            number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }
}

pub fn replace(net: &Predictions, outputs: &Outputs, editor: &mut Editor) {
    let mut names = Names::of(net.analysis);
    for head in &outputs.heads {
        let Some(place) = head.place else { continue };
        let loss = head.loss.layer;
        let scores = net.name(head.scores[0]);
        let mut output_name = |usual: &str| {
            if outputs.heads.len() == 1 {
                names.fresh(usual)
            } else {
                names.fresh(&format!("{scores}_{usual}"))
            }
        };
        let layers = match head.loss.operation {
            Operation::MultiBoxLoss => detections(loss, &output_name("detection_out"), &mut names),
            Operation::SigmoidLoss => {
                vec![layer(
                    loss,
                    "Sigmoid",
                    &output_name("prob"),
                    &[scores],
                    None,
                )]
            }
            _ => {
                let axis = loss.settings("softmax_param").int("axis");
                let settings = axis.map(|axis| on_axis("softmax_param", axis.value));
                vec![layer(
                    loss,
                    "Softmax",
                    &output_name("prob"),
                    &[scores],
                    settings,
                )]
            }
        };
        editor.replace(place, &layers);
    }
}

fn on_axis(block: &'static str, axis: i64) -> NewField {
    NewField::Block(block, vec![NewField::plain("axis", axis)])
}

/// Builds a layer whose top has the same name as the layer. It uses the same format (V1 or current) as `loss`.
fn layer(
    loss: &Layer,
    kind: &str,
    name: &str,
    bottoms: &[&str],
    settings: Option<NewField>,
) -> NewField {
    let is_v1 = loss.format == Format::V1;
    let mut fields = vec![NewField::text("name", name)];
    if is_v1 {
        fields.push(NewField::plain("type", kind.to_uppercase()));
    } else {
        fields.push(NewField::text("type", kind));
    }
    fields.extend(
        bottoms
            .iter()
            .map(|bottom| NewField::text("bottom", bottom)),
    );
    fields.push(NewField::text("top", name));
    fields.extend(settings);
    NewField::Block(if is_v1 { "layers" } else { "layer" }, fields)
}

fn detections(loss: &Layer, name: &str, names: &mut Names) -> Vec<NewField> {
    let [locations, scores, priors] = [0, 1, 2].map(|slot| &*loss.bottoms[slot].value);
    let settings = loss.settings("multibox_loss_param");
    let mut layers = Vec::new();
    let mut last = scores.to_owned();
    let mut append = |kind: &str, settings: Option<NewField>| {
        let name = names.fresh(&format!("{scores}_{}", kind.to_lowercase()));
        layers.push(layer(loss, kind, &name, &[&last], settings));
        last = name;
    };
    if settings.choice_or_default("conf_loss_type") == "LOGISTIC" {
        append("Sigmoid", None);
    } else {
        let dims = [0, -1, settings.int_or_default("num_classes")];
        let shape = NewField::shape("shape", &dims);
        append(
            "Reshape",
            Some(NewField::Block("reshape_param", vec![shape])),
        );
        append("Softmax", Some(on_axis("softmax_param", 2)));
        append("Flatten", Some(on_axis("flatten_param", 1)));
    }
    let bottoms = [locations, &last, priors];
    let decoding = Some(detection_settings(loss));
    layers.push(layer(loss, "DetectionOutput", name, &bottoms, decoding));
    layers
}

fn detection_settings(loss: &Layer) -> NewField {
    let settings = loss.settings("multibox_loss_param");
    let nms = vec![
        NewField::plain("nms_threshold", NMS_THRESHOLD),
        NewField::plain("top_k", BOXES_INTO_NMS),
    ];
    let background = settings.int_or_default("background_label_id");
    let mut fields = vec![
        NewField::plain("num_classes", settings.int_or_default("num_classes")),
        NewField::plain("share_location", settings.flag_or_default("share_location")),
        NewField::plain("background_label_id", background),
        NewField::Block("nms_param", nms),
        NewField::plain("code_type", settings.choice_or_default("code_type")),
        NewField::plain("keep_top_k", BOXES_KEPT),
        NewField::plain("confidence_threshold", CONFIDENCE_THRESHOLD),
    ];
    if settings.flag_or_default("encode_variance_in_target") {
        fields.push(NewField::plain("variance_encoded_in_target", true));
    }
    NewField::Block("detection_output_param", fields)
}

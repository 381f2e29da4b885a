//! Checks that apply to the whole file. Importers ignore `include` and `exclude`, so these checks cover every layer.

use rustc_hash::FxHashSet;

use super::{Importer, Outcome, Verdicts, fields};
use crate::analysis::shapes::Analysis;
use crate::base::finding::Finding;
use crate::base::wording::quoted;
use crate::caffe::layers::Scoring;
use crate::caffe::layers::{LayerType, Operation};
use crate::caffe::model::{Format, Layer};

pub fn check(importer: &Importer, net: &Analysis) -> Verdicts {
    let mut verdicts = Verdicts::new();
    let layers = &net.net.layers;
    if let Some(outcome) = importer.v1_layers
        && let Some(old) = layers.iter().find(|layer| layer.format == Format::V1)
    {
        let finding = Finding::new(
            old.block.head(),
            format!(
                "{} does not read the old V1 format (`layers` blocks)",
                importer.title
            ),
        );
        let help = "Upgrade the net and its weights with Caffe's upgrade_net_proto_text and \
             upgrade_net_proto_binary.";
        verdicts.push((outcome, finding.help(help)));
    }
    refuse_fields(importer, net, &mut verdicts);
    let names: FxHashSet<&str> = net.layers().map(|(_, layer)| &*layer.name.value).collect();
    let made: FxHashSet<&str> = net
        .layers()
        .flat_map(|(_, layer)| new_blobs(layer))
        .collect();
    for layer in layers.iter().filter(|layer| !layer.kind.value.is_empty()) {
        if !importer.has_type_of(layer) {
            verdicts.push((Outcome::Refuses, unknown_type(importer, layer)));
        } else if !layer.is_in(&net.state) {
            let has_twin = names.contains(&*layer.name.value)
                || new_blobs(layer).any(|top| made.contains(top));
            verdicts.extend(left_out(importer, layer, has_twin));
        }
    }
    let mut weighted = FxHashSet::default();
    for (_, layer) in net
        .layers()
        .filter(|&(id, _)| !net.plans[id].weights.is_empty())
    {
        if !weighted.insert(&layer.name.value) {
            let predicate = format!(
                "has the same name as an earlier layer, and {} loads their weights differently from Caffe",
                importer.title
            );
            let help = "Give each layer a unique name. Caffe loads the stored weights only into the first of these \
                layers.";
            verdicts.push((
                Outcome::Differs,
                layer.finding(layer.name.span, predicate).help(help),
            ));
        }
    }
    verdicts
}

fn new_blobs<'l>(layer: &'l Layer) -> impl Iterator<Item = &'l str> {
    let tops = layer.tops.iter().map(|top| &*top.value);
    tops.filter(|top| layer.bottoms.iter().all(|bottom| bottom.value != *top))
}

fn refuse_fields(importer: &Importer, net: &Analysis, verdicts: &mut Verdicts) {
    let root = net.net.block;
    let mut names = fields::refused_in_net(importer, root);
    for layer in &net.net.layers {
        if layer.format != Format::NetInput && importer.has_type_of(layer) {
            names.extend(fields::refused_in_layer(importer, layer.block));
        }
    }
    for fields::Refused {
        name: span,
        symptom,
    } in names
    {
        let message = format!(
            "{} does not know the field {}",
            importer.title,
            quoted(&root.document.source.text(span))
        );
        let finding = Finding::new(span, &message)
            .help(format!(
                "Remove the field. Otherwise {} {symptom}.",
                importer.name()
            ))
            .note("Removing the field may change what the layer computes.");
        verdicts.push((Outcome::Refuses, finding.once_for(message)));
    }
}

fn unknown_type(importer: &Importer, layer: &Layer) -> Finding {
    let name = importer.name();
    let advice = match &*layer.kind.value {
        _ if layer.bottoms.is_empty() => {
            "Replace the layer with an Input layer. `caffelint make-deploy` does this for you."
        }
        _ if Scoring::of(layer).is_some() => {
            "Remove the layer, which inference does not need. `caffelint make-deploy` does this for you."
        }
        "ArgMax" => "Remove the layer, and take the maximum in your own code.",
        "Bias" => "Fold the bias into the layer before it, or use a Scale with bias_term.",
        "Split" | "Silence" => &format!("Remove the layer. {name} does not need it."),
        "DepthwiseConvolution" | "ConvolutionDepthwise" => {
            "Replace this layer with a Convolution, and set group to the number of input \
             channels."
        }
        _ => &format!(
            "Replace the layer with layers that {name} supports, or implement it as a custom layer in {name}."
        ),
    };
    layer
        .type_finding(format!("{} does not support", importer.title))
        .help(advice)
        .once_for(format!("{} {}", importer.title, layer.kind.value))
}

/// Reports a layer that Caffe leaves out in TEST but that the importer would include.
fn left_out(importer: &Importer, layer: &Layer, has_twin: bool) -> Option<(Outcome, Finding)> {
    if LayerType::of(layer).is_some_and(|known| known.operation == Operation::Dropout) {
        return None;
    }
    let outcome = if has_twin {
        importer.twins?
    } else {
        Outcome::Differs
    };
    let predicate = format!(
        "is not part of the TEST net, but {} ignores include and exclude rules, and loads the layer anyway",
        importer.title
    );
    let help =
        "Remove the layer from the net that you deploy. `caffelint make-deploy` does this for you.";
    Some((
        outcome,
        layer
            .finding(layer.name.span, &predicate)
            .help(help)
            .once_for(predicate),
    ))
}

//! The upgrades that Caffe applies to nets in old formats. Spans still refer to the original text.

use std::borrow::Cow;

use super::layer::ParamSpec;
use super::{Block, Format, Layer, Text};
use crate::base::fault::{Fault, FaultKind};
use crate::base::finding::Finding;
use crate::base::source::Spanned;
use crate::base::wording::counted;
use crate::caffe::forks::{Claim, Trait, known_layer_types};

pub(super) const TRANSFORMING: [&str; 3] = ["data_param", "image_data_param", "window_data_param"];

pub(super) fn v1_layer(block: Block) -> Layer {
    let mut layer = Layer {
        format: Format::V1,
        ..Layer::new(block)
    };
    if let Some(kind) = block.choice("type") {
        layer.kind.value = Cow::Borrowed(current_type(kind.value));
    }
    let v0 = block.block("layer");
    if v0.exists() {
        layer.name = v0.text("name").unwrap_or(layer.name);
        layer.is_opaque = true;
    }
    Layer {
        params: v1_params(block).into(),
        ..layer
    }
}

/// Builds the `param` specs of a V1 layer, which has a separate list for each setting (such as `blobs_lr`).
fn v1_params(block: Block) -> Vec<ParamSpec> {
    let counts =
        ["param", "blob_share_mode", "blobs_lr", "weight_decay"].map(|field| block.count(field));
    let mut specs = vec![ParamSpec::default(); counts.into_iter().max().unwrap_or(0)];
    for (spec, name) in specs.iter_mut().zip(block.texts("param")) {
        spec.span = name.span;
        spec.shared_name = Some(name).filter(|name| !name.value.is_empty());
    }
    for (spec, mode) in specs.iter_mut().zip(block.choices("blob_share_mode")) {
        spec.span = mode.span;
        spec.is_permissive = mode.value == "PERMISSIVE";
    }
    for (spec, decay) in specs.iter_mut().zip(block.floats("weight_decay")) {
        spec.span = decay.span;
        spec.decay_mult = Some(decay);
    }
    for (spec, rate) in specs.iter_mut().zip(block.floats("blobs_lr")) {
        spec.span = rate.span;
        spec.lr_mult = Some(rate);
    }
    specs
}

/// Converts a V1 type name to the current name, such as `INNER_PRODUCT` to `InnerProduct`.
pub fn current_type(v1_name: &'static str) -> &'static str {
    let plain = v1_name.replace('_', "");
    match v1_name {
        "SOFTMAX_LOSS" => "SoftmaxWithLoss",
        "NONE" => "",
        _ => {
            // If two types differ only in case, the first in sort order is the standard type: LSTM, not Lstm.
            let alike = known_layer_types()
                .keys()
                .copied()
                .filter(|name| name.eq_ignore_ascii_case(&plain));
            alike.min().unwrap_or(v1_name)
        }
    }
}

/// Builds the Input layer that is equivalent to the net's `input` fields.
pub(super) fn input_layer<'a>(net: Block<'a>, faults: &mut Vec<Fault>) -> Option<Layer<'a>> {
    const MOST_INPUTS_TRIED: usize = 8;
    let span = net.text("input")?.span;
    // Caffe drops an input that has no dimensions. That matters only if a layer reads the input.
    let has_dimensions = net.has("input_dim") || net.has("input_shape");
    if !has_dimensions
        && !net
            .texts("input")
            .take(MOST_INPUTS_TRIED)
            .any(|name| is_read(net, &name))
    {
        return None;
    }
    let problem = miscounted_inputs(net);
    let is_damaged = net.has_damage_outside(&["layer", "layers"]);
    if let Some(message) = &problem
        && !is_damaged
    {
        let help = "Caffe aborts while it loads the net. Give each input one input_shape, \
             or exactly four input_dim values.";
        faults.push(
            Finding::new(span, message)
                .help(help)
                .of_kind(FaultKind::LegacyFormat),
        );
    }
    Some(Layer {
        block: net,
        format: Format::NetInput,
        name: Spanned {
            value: Cow::Borrowed("input"),
            span,
        },
        kind: Spanned {
            value: Cow::Borrowed("Input"),
            span,
        },
        tops: net.texts("input").collect(),
        is_opaque: problem.is_some() || is_damaged,
        known_type: Default::default(),
        ..Layer::new(net.absent("layer", span))
    })
}

/// Whether the first layer that mentions this blob has it as a bottom.
fn is_read(net: Block, name: &Text) -> bool {
    let mentions = |layer: Block, field| layer.texts(field).any(|blob| blob.value == name.value);
    let mut layers = net.blocks("layer").chain(net.blocks("layers"));
    let first = layers.find(|&layer| mentions(layer, "bottom") || mentions(layer, "top"));
    first.is_some_and(|layer| mentions(layer, "bottom"))
}

fn miscounted_inputs(net: Block) -> Option<String> {
    let [inputs, dims, shapes] =
        ["input", "input_dim", "input_shape"].map(|field| net.count(field));
    let fork = &net.document.fork;
    let is_strict = fork.has(Trait::NetInputs) && fork.is_sure_of(Claim::Schema);
    let (field, given, needed) = match (dims, shapes) {
        (0, 0) => return Some("input has no input_shape or input_dim".to_owned()),
        (1.., 1..) if is_strict => {
            return Some("input has both input_shape and input_dim".to_owned());
        }
        (_, 1..) => ("input_shape", shapes, inputs),
        _ => ("input_dim", dims, 4 * inputs),
    };
    let fits = given == needed || given > needed && !is_strict;
    (!fits).then(|| {
        format!(
            "the net has {}, but {}",
            counted(inputs, "input"),
            counted(given, field)
        )
    })
}

/// Applies the fork's upgrade to a BatchNorm with three `param` blocks. Old versions of Caffe needed those blocks, with
/// `lr_mult: 0`.
pub(super) fn batch_norm(layer: &mut Layer) {
    if !layer.is("BatchNorm") || layer.params.len() != 3 {
        return;
    }
    if layer.fork().has(Trait::DropsBatchNormParams) {
        layer.params = Box::default();
    } else if layer.fork().has(Trait::ZeroesBatchNormRates) {
        for spec in &mut layer.params {
            spec.lr_mult = Some(Spanned {
                value: 0.0,
                span: spec.span,
            });
            spec.decay_mult = spec.lr_mult;
        }
    }
}

//! The upgrades that Caffe applies to a net's file. Spans stay those of the original text.

use std::borrow::Cow;

use super::layer::ParamSpec;
use super::{Block, Format, Layer, Text};
use crate::fault::{Fault, FaultKind};
use crate::finding::Finding;
use crate::schema::{Dialect, Origin, names};
use crate::source::Spanned;
use crate::wording::counted;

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
    let mut specs = vec![
        ParamSpec::default();
        ["param", "blob_share_mode", "blobs_lr", "weight_decay"]
            .map(|field| block.count(field))
            .into_iter()
            .max()
            .unwrap_or(0)
    ];
    for (spec, name) in specs.iter_mut().zip(block.texts("param")) {
        spec.span = name.span;
        spec.shared_name = Some(name).filter(|name| !name.value.is_empty());
    }
    for (spec, mode) in specs.iter_mut().zip(block.choices("blob_share_mode")) {
        (spec.span, spec.is_permissive) = (mode.span, mode.value == "PERMISSIVE");
    }
    for (spec, decay) in specs.iter_mut().zip(block.floats("weight_decay")) {
        (spec.span, spec.decay_mult) = (decay.span, Some(decay));
    }
    for (spec, rate) in specs.iter_mut().zip(block.floats("blobs_lr")) {
        (spec.span, spec.lr_mult) = (rate.span, Some(rate));
    }
    Layer {
        params: specs.into(),
        ..layer
    }
}

/// `INNER_PRODUCT` is `InnerProduct`, and so on with one exception.
pub fn current_type(v1_name: &'static str) -> &'static str {
    let plain = v1_name.replace('_', "");
    match v1_name {
        "SOFTMAX_LOSS" => "SoftmaxWithLoss",
        "NONE" => "",
        _ => names::LAYER_TYPES
            .iter()
            .map(|known| known.name)
            .find(|name| name.eq_ignore_ascii_case(&plain))
            .unwrap_or(v1_name),
    }
}

/// The Input layer that `input` fields stand for.
pub(super) fn input_layer<'a>(net: Block<'a>, faults: &mut Vec<Fault>) -> Option<Layer<'a>> {
    let span = net.text("input")?.span;
    let (inputs, dims, shapes) = (
        net.count("input"),
        net.count("input_dim"),
        net.count("input_shape"),
    );
    let target = net.document.target;
    // Caffe drops an input without dimensions, which matters only if a layer then misses it.
    let is_missed = |name: Text| {
        let first_use = net
            .blocks("layer")
            .chain(net.blocks("layers"))
            .find(|layer| {
                layer
                    .texts("bottom")
                    .chain(layer.texts("top"))
                    .any(|blob| blob.value == name.value)
            });
        first_use.is_some_and(|layer| {
            layer
                .texts("bottom")
                .any(|bottom| bottom.value == name.value)
        })
    };
    if dims + shapes == 0 && !net.texts("input").take(8).any(is_missed) {
        return None;
    }
    let is_strict = target.dialect.is_old() && target.origin != Origin::Guessed;
    let fits = |given: usize, needed: usize| given == needed || given > needed && !is_strict;
    let problem = match (dims, shapes) {
        (0, 0) => Some("input has no input_shape or input_dim".to_owned()),
        (1.., 1..) if is_strict => Some("input has both input_shape and input_dim".to_owned()),
        (_, 1..) => (!fits(shapes, inputs)).then(|| {
            format!(
                "the net has {} but {}",
                counted(inputs, "input"),
                counted(shapes, "input_shape")
            )
        }),
        _ => (!fits(dims, 4 * inputs)).then(|| {
            format!(
                "the net has {} but {}",
                counted(inputs, "input"),
                counted(dims, "input_dim")
            )
        }),
    };
    let is_damaged = net.has_damage_outside(&["layer", "layers"]);
    if let Some(message) = problem.as_ref().filter(|_| !is_damaged) {
        let help = "Caffe aborts while it loads the net. Give each input one input_shape, or exactly four input_dim.";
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
        ..Layer::new(net.absent(span))
    })
}

/// BatchNorm once took three `param` blocks that had to say `lr_mult: 0`.
pub(super) fn batch_norm(layer: &mut Layer) {
    if layer.is("BatchNorm") && layer.params.len() == 3 {
        match layer.block.document.target.dialect {
            Dialect::Ssd => layer.params = Box::default(),
            Dialect::Bvlc => {
                for spec in &mut layer.params {
                    let zero = Some(Spanned {
                        value: 0.0,
                        span: spec.span,
                    });
                    (spec.lr_mult, spec.decay_mult) = (zero, zero);
                }
            }
            Dialect::Rcnn | Dialect::Tsn => {}
        }
    }
}

//! The export checks that need only a layer's text. They work even if the shapes are unknown.

use crate::base::finding::Finding;
use crate::base::source::Span;
use crate::base::wording::quoted;
use crate::caffe::forks::{Claim, Dialect, Stability};
use crate::caffe::layers::formula::Formula;
use crate::caffe::layers::plan::Plan;
use crate::caffe::layers::{Family, LayerType};
use crate::caffe::model::{Block, Format, Layer};
use crate::text::schema::union;

/// The supported layer types, separated by spaces. If forks use one name for different layers, only the most common
/// meaning is supported.
pub const TYPES: &str = "AbsVal ArgMax Axpy BatchNorm BatchReindex Bias BNLL Clip Concat Convolution \
    ConvolutionDepthwise Crop Deconvolution DepthwiseConvolution DetectionOutput Dropout DummyData Eltwise ELU Embed \
    Exp Filter Flatten Im2col InnerProduct Input Interp Log LRN LSTM LSTMUnit MVN Normalize Parameter Permute Pooling \
    Power PReLU PriorBox Reduction ReLU ReLU6 Reshape RNN Scale ShuffleChannel Sigmoid Silence Slice Softmax Split SPP \
    Swish TanH Threshold Tile Upsample";

/// Fields from Caffe forks (other than SSD) that the export accepts, because it supports them or they do not affect the output.
const OTHER_FIELDS: [(&str, &str); 9] = [
    ("batch_norm_param", "update_global_stats"),
    (
        "convolution_param",
        "conv_algos_override cudnn_convolution_algo_seeker dilation_h dilation_w hole hole_h hole_w",
    ),
    ("detection_output_param", "clip"),
    ("dropout_param", "random_seed scale_train"),
    (
        "interp_param",
        "height pad_beg pad_end shrink_factor use_blob_size width zoom_factor",
    ),
    ("pooling_param", "ceil_mode"),
    ("relu6_param", "negative_slope"),
    ("shuffle_channel_param", "group"),
    ("upsample_param", "scale"),
];

/// Returns true if the export supports the layer's type and all of its fields.
pub fn is_supported(layer: &Layer) -> bool {
    supported_type(layer).is_some_and(|known| unknown_fields(layer, known).is_empty())
}

pub fn refusals(layer: &Layer, plan: &Plan) -> Vec<Finding> {
    let Some(known) = supported_type(layer) else {
        return vec![unsupported_type(layer, plan)];
    };
    let mut refusals = Vec::from_iter(
        (unknown_fields(layer, known).into_iter()).map(|name| unknown_field(layer, name)),
    );
    refusals.extend(own_source(layer, plan));
    let settings = known.settings.first().map(|name| layer.settings(name));
    match (&plan.formula, settings) {
        (Formula::Random { setting }, Some(settings)) => {
            let holder = if settings.has(setting) {
                settings
            } else {
                layer.block
            };
            let finding = layer.finding(
                holder.place_of(setting),
                "gives random values, which no export can reproduce",
            );
            refusals.push(finding.help(format!(
                "Remove {setting}, or feed the values through an Input layer."
            )));
        }
        (Formula::Detections(detections), Some(settings)) if detections.adapts_overlap => {
            let predicate = "lowers its nms_threshold as it keeps boxes, which ONNX cannot do";
            let finding = layer.finding(settings.block("nms_param").place_of("eta"), predicate);
            refusals.push(
                finding.help(
                    "Remove eta to use one fixed threshold. That changes which boxes are kept.",
                ),
            );
        }
        _ => {}
    }
    refusals
}

/// Returns an export error for each net-level field that no known Caffe version has.
pub fn net_refusals(net: Block) -> Vec<Finding> {
    let names = net.field_ids().map(|id| net.document.tree.field(id).name);
    let refusal = |span: Span| {
        let name = net.document.source.text(span);
        (name != "engine" && union::field(union::NET, &name).is_none()).then(|| {
            let message = format!(
                "the net has the field {}, which the ONNX export does not know",
                quoted(&name)
            );
            Finding::new(span, message).help(UNKNOWN_FIELD_HELP)
        })
    };
    names.filter_map(refusal).collect()
}

const UNKNOWN_FIELD_HELP: &str = "If the field does not affect the output, remove it. The net cannot be \
     exported with this field.";

/// Returns the layer's type if the export supports it. Custom types that the user configured are not supported, because
/// caffelint knows only their shapes.
fn supported_type(layer: &Layer) -> Option<&'static LayerType> {
    LayerType::of(layer).filter(|known| {
        known.name() == layer.kind.value && TYPES.split(' ').any(|key| key == known.key())
    })
}

fn unsupported_type(layer: &Layer, plan: &Plan) -> Finding {
    let is_other_meaning = TYPES.split(' ').any(|name| layer.is(name));
    let clause = if is_other_meaning {
        "your Caffe fork implements differently from the version that the ONNX export supports"
    } else {
        "the ONNX export does not support"
    };
    let finding = layer
        .type_finding(clause)
        .once_for(format!("onnx {}", layer.kind.value));
    if plan.family == Family::Loss {
        finding.help("Remove the layer. An exported model gives predictions, and computes no loss or metric.")
    } else if layer.bottoms.is_empty() {
        finding.help("Replace the layer with an Input layer.")
    } else {
        (finding.help(
            "Replace the layer with standard Caffe layers, or export only the layers before it.",
        ))
        .on_command_line(
            "`caffelint export --layer NAME` exports the net up to and including the layer NAME.",
            None,
        )
    }
}

fn unknown_field(layer: &Layer, span: Span) -> Finding {
    let name = layer.block.document.source.text(span);
    let predicate = format!(
        "has the field {}, which the ONNX export does not know",
        quoted(&name)
    );
    (layer.finding(span, &predicate).help(UNKNOWN_FIELD_HELP)).once_for(predicate)
}

/// Returns the name spans of the fields that the export does not know, and that may change the output.
fn unknown_fields(layer: &Layer, known: &LayerType) -> Vec<Span> {
    let (block, mut found) = (layer.block, Vec::new());
    if layer.format == Format::NetInput {
        return found;
    }
    for id in block.field_ids() {
        let span = block.document.tree.field(id).name;
        let name = block.document.source.text(span);
        if name != "transform_param" && known.settings.contains(&&*name) {
            add_unknown_settings(block.child(id), &mut found);
        } else if name != "engine" && union::field(block.field_name(), &name).is_none() {
            found.push(span);
        }
    }
    found
}

fn add_unknown_settings(settings: Block, found: &mut Vec<Span>) {
    let (document, holder) = (settings.document, settings.field_name());
    for id in settings.field_ids() {
        let span = document.tree.field(id).name;
        let name = document.source.text(span);
        let is_stock = union::field(holder, &name).is_some_and(|field| {
            let stock = Dialect::all()
                .iter()
                .filter(|dialect| dialect.is_stock() || dialect.variant("PriorBox").is_some());
            stock
                .map(Dialect::schema)
                .any(|schema| schema.has_field(field.owner, &name))
        });
        let is_listed = (OTHER_FIELDS.iter())
            .any(|(block, names)| *block == holder && names.split(' ').any(|known| known == name));
        if name == "nms_param" {
            add_unknown_settings(settings.child(id), found);
        } else if !is_stock && !is_listed && name != "engine" {
            found.push(span);
        }
    }
}

/// Returns an export error if the user's Caffe source tree has modified this layer, because the standard formula might be wrong.
fn own_source(layer: &Layer, plan: &Plan) -> Option<Finding> {
    let predicate = match layer.changed_source() {
// Some forks have a Crop that computes its own offsets. The export supports that variant, so it is not an error.
_ if matches!(plan.formula, Formula::AlignedCrop) => return None,
        Some(source) if !layer.is_sure_of(Stability::Varying) => {
            format!("may not compute the standard result, because {} changes it", source.display())
        }
        _ if !plan.facts.windows.is_empty() && !layer.fork().is_sure_of(Claim::WindowSizes) => {
            "may not compute the standard result, because the repository has its own pooling or convolution \
             code".to_owned()
        }
        _ => return None,
    };
    let help = format!(
        "Read that source. If the layer computes the standard result, set the dialect to {} to export it.",
        layer.fork().dialect.name
    );
    Some(
        layer
            .finding(layer.kind.span, &predicate)
            .help(help)
            .once_for(predicate),
    )
}

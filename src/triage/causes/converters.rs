//! Converters and runtimes. In a message or a step, `{converter}` is the one in the log, and `{target}` its `--target`.

use super::{Cause, Entry, Party};
use crate::analysis::targets::Target;
use crate::triage::has_any;

pub struct Program {
    pub title: &'static str,
    pub target: Option<Target>,
    marks: &'static [&'static str],
}

const fn program(
    title: &'static str,
    target: Option<Target>,
    marks: &'static [&'static str],
) -> Program {
    Program {
        title,
        target,
        marks,
    }
}

const PROGRAMS: &[Program] = &[
    program(
        "OpenCV",
        Some(Target::OpenCv),
        &[
            "opencv_caffe.",
            "modules/dnn",
            "modules\\dnn",
            "cv2.dnn",
            "cv.dnn",
            "cv::dnn",
            "OPENCV/DNN",
            "getLayerInstance",
            "caffe_importer.cpp",
        ],
    ),
    program(
        "ncnn",
        Some(Target::Ncnn),
        &[
            "ncnn",
            "find_blob_index_by_name",
            "not exists or registered",
            "read_proto_from_",
            "layer load_model",
            "load_model failed",
            "load_param failed",
            "param is too old",
        ],
    ),
    program("MNN", Some(Target::Mnn), &["MNN", "These Op Not Support"]),
    program(
        "OpenVINO",
        Some(Target::OpenVino),
        &["mo_caffe", "Model Optimizer", "openvino", "[ ERROR ]"],
    ),
    program(
        "TensorRT",
        Some(Target::TensorRt),
        &[
            "ditcaffe.",
            "trtcaffe.",
            "CaffeParser",
            "Caffe Parser",
            "[TRT]",
            "TensorRT",
            "tensorrt",
            "could not parse layer type",
            "error parsing layer type",
            "Plugin layer output count",
        ],
    ),
    program(
        "RKNN",
        None,
        &["rknn", "caffenet model", "loading caffe model"],
    ),
    program("SNPE", None, &["snpe", "SNPE"]),
    program(
        "The Movidius compiler",
        None,
        &["mvNCCompile", "Toolkit Error"],
    ),
    program("Core ML's converter", None, &["coremltools"]),
    program(
        "The converter",
        None,
        &[
            "caffe2onnx",
            "mmdnn",
            "x2paddle",
            "caffe_translator",
            "kaffe",
            "vai_c",
            "DNNC",
        ],
    ),
];

/// The converter that a part of a log comes from.
pub fn converter_in(text: &str) -> Option<&'static Program> {
    PROGRAMS.iter().find(|program| has_any(text, program.marks))
}

const SHOW_THE_LAYER: &str =
    "`caffelint check NET --target {target}` shows the layer, and what to write instead.";

causes!(
    Converter,
    ImporterGone = Entry {
        name: "importer-gone",
        party: Party::Build,
        signs: &[
            "has no attribute 'readNetFromCaffe'",
            "Caffe importer has been removed",
            "has no attribute 'dnn'",
            "has no attribute 'CaffeParser'",
            "NvCaffeParser.h",
            "libnvcaffe_parser",
            "libnvparsers"
        ],
        message: "This version of the runtime has no Caffe importer.",
        steps: &[
            "Install OpenCV 4 (`pip install \"opencv-python<5\"`) or TensorRT 8, or convert the model to ONNX."
        ],
        ..Entry::BLANK
    },
    LayerType = Entry {
        name: "converter-layer-type",
        party: Party::Model,
        signs: &[
            "Can't create layer",
            "could not parse layer type",
            "not exists or registered",
            "These Op Not Support",
            "Found custom layer",
            "Stage Details Not Supported",
            "Cannot convert caffe layer of type",
            "Unknown layer type encountered",
            "Plugin layer output count"
        ],
        explained_by: &["target-refuses"],
        message: "{converter} does not have one of the net's layers, or not in that form.",
        steps: &[
            SHOW_THE_LAYER,
            "If it is a data, loss or accuracy layer, this is the training net: `caffelint make-deploy` writes the deploy net.",
            "Otherwise write it with other layers, or register a layer or plug-in of your own.",
        ],
        ..Entry::BLANK
    },
    Field = Entry {
        name: "converter-field",
        party: Party::Model,
        signs: &[
            "kernel[i] > 0",
            "kernel_size (or kernel_h and kernel_w) not specified"
        ],
        explained_by: &["target-refuses"],
        message: "{converter} has a schema of its own, which lacks a field of the prototxt.",
        steps: &[
            SHOW_THE_LAYER,
            "Remove the field or its block, and get its effect from other layers or a plug-in. No build of Caffe changes this.",
        ],
        ..Entry::BLANK
    },
    OldFormat = Entry {
        name: "converter-old-format",
        party: Party::Model,
        signs: &[
            "v0 layer or v1 layer",
            "upgrade_net_proto",
            "V1 layers are not supported"
        ],
        message: "{converter} does not read the old V0 and V1 formats.",
        steps: &[
            "Upgrade both files, with Caffe's upgrade_net_proto_text and upgrade_net_proto_binary."
        ],
        ..Entry::BLANK
    },
    TopLevelInput = Entry {
        name: "converter-input",
        party: Party::Model,
        signs: &["_splitncnn_"],
        within: &["find_blob_index_by_name"],
        explained_by: &["target-refuses"],
        message: "ncnn's converter does not split a top-level `input:` that several layers read.",
        steps: &[
            "Declare it in an Input layer, as upgrade_net_proto_text does, and convert again.",
            SHOW_THE_LAYER
        ],
        ..Entry::BLANK
    },
    TrainingNet = Entry {
        name: "converter-wiring",
        party: Party::Model,
        signs: &[
            "Duplicate blobs produced by multiple sources",
            "Can't find output blob",
            "too many blobs at layer",
            "in-place operations on input tensors"
        ],
        explained_by: &["target-refuses", "graph"],
        message: "{converter} cannot wire the net. It ignores include and exclude, so it takes the layers of every phase.",
        steps: &[
            "Give it the deploy net, which `caffelint make-deploy` writes.",
            SHOW_THE_LAYER
        ],
        ..Entry::BLANK
    },
    InputSize = Entry {
        name: "converter-input-size",
        party: Party::Data,
        signs: &[
            "Number of input channels should be",
            "inpCn % ngroups == 0",
            "inputs[0].size[1] % blobs[0].size[1]",
            "srcMat.cols == weights.cols",
            "Inconsistent shape for ConcatLayer",
            "total(targetShape",
            "total(srcShape",
            "inputs[0][j] == inputs[i][j]",
            "inputs[vecIdx][j] == inputs[i][j]",
            "isAllOnes(inputs",
            "image.depth() == blob_.depth()"
        ],
        message: "The blob that was fed has other channels or another size than the net takes.",
        steps: &[
            "Give blobFromImage the size of the net's input, and an image with as many channels. A PNG may have four, and a grey image one.",
            "`caffelint summary NET` shows the input's shape, and with --shape what another size leads to.",
        ],
        ..Entry::BLANK
    },
    NoWeights = Entry {
        name: "converter-weights",
        party: Party::Model,
        signs: &[
            "!blobs.empty()",
            "blobs.size() >= ",
            "blobs.size() != 0",
            "blobs.size() == ",
            "1 <= blobs.size()",
            "'inputs.size() == (size_t)2'",
            "Weights for layer",
            "weight.blobs_size()",
            "layer load_model",
            "(index) < (current_size_)"
        ],
        within: &[
            "dnn",
            "OpenCV",
            "Weights for layer",
            "weight.blobs_size()",
            "load_model",
            "ncnn"
        ],
        explained_by: &["weights-missing", "weights-mismatch"],
        message: "A layer got no weights, or the wrong ones: {converter} looks for them in the caffemodel by the layer's name.",
        steps: &[
            "List such layers with `caffelint check NET --weights FILE`, and use the prototxt that belongs to these weights."
        ],
        ..Entry::BLANK
    },
    Failed = Entry {
        name: "converter-failure",
        party: Party::Model,
        explained_by: &["target-refuses"],
        message: "{converter} refuses the net or its weights.",
        steps: &[
            SHOW_THE_LAYER,
            "`caffelint check NET --weights FILE` shows whether Caffe itself would load the two."
        ],
        ..Entry::BLANK
    },
);

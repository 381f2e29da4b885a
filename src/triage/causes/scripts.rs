//! What a script or a command line asks of Caffe or MXNet.

use super::{Cause, Entry, Party};

causes!(
    Script,
    NoSuchInput = Entry {
        name: "net-inputs",
        party: Party::Model,
        signs: &[
            "Input blob arguments do not match",
            "is not one of the net inputs",
            "Top diff arguments do not match",
            "Network should have exactly one"
        ],
        message: "The blobs that are fed or read are not the net's inputs and outputs. A net with a data layer has no inputs.",
        steps: &[
            "Load a deploy net, with an Input layer; `caffelint make-deploy` writes one.",
            "Give forward() every name in net.inputs, and no other."
        ],
        ..Entry::BLANK
    },
    NoSuchBlob = Entry {
        name: "blob-name",
        party: Party::Model,
        signs: &[
            "KeyError",
            "Unknown feature blob name",
            "find_blob_index_by_name",
            "Requested blob",
            "Layer with requested id"
        ],
        within: &[
            ".blobs[",
            ".params[",
            "['prob']",
            "[\"prob\"]",
            "Unknown feature blob name",
            "find_blob_index_by_name",
            "Requested blob",
            "Layer with requested id"
        ],
        message: "The caller asks for a blob or a layer by a name that this net does not have.",
        steps: &[
            "`caffelint summary NET` lists the names. A blob goes by its top, and weights by their layer."
        ],
        ..Entry::BLANK
    },
    PythonLayer = Entry {
        name: "python-layer",
        party: Party::Model,
        signs: &["error_already_set", "Import by filename", "relative import"],
        explained_by: &["python-module"],
        message: "A Python layer raised an exception, mostly because its module could not be imported.",
        steps: &[
            "Make `module` an import name, with no folder and no .py, and put its folder on PYTHONPATH.",
            "Load the net from Python, which prints the exception."
        ],
        ..Entry::BLANK
    },
    InputArray = Entry {
        name: "input-array",
        party: Party::Data,
        signs: &[
            "could not broadcast input array",
            "Mean shape incompatible",
            "Mean shape invalid",
            "Mean channels incompatible",
            "is not batch sized",
            "Transpose order needs",
            "Channel swap needs",
            "axes don't match array",
            "Incorrect array shape"
        ],
        message: "An array does not have the shape of the blob that it is meant for.",
        steps: &[
            "Compare the two shapes. Caffe takes N×C×H×W: resize an image and transpose it with (2, 0, 1), or reshape the blob."
        ],
        ..Entry::BLANK
    },
    MemoryData = Entry {
        name: "memory-data",
        party: Party::Data,
        signs: &[
            "MemoryDataLayer",
            "multiple of batch size",
            "multiple of the batch size",
            "until current data has been consumed",
            "must be C contiguous",
            "must be float32",
            "must be 4-d",
            "has wrong number of channels",
            "has wrong height",
            "has wrong width",
            "must have the same first dimension"
        ],
        message: "A MemoryData layer was not given its arrays, or not in the form that it takes.",
        steps: &[
            "Before each net runs, test nets too, call set_input_arrays with contiguous float32 arrays of four axes, and a whole number of batches."
        ],
        ..Entry::BLANK
    },
    MxnetLabels = Entry {
        name: "mxnet-label-shape",
        party: Party::Data,
        signs: &[
            "Shape inconsistent",
            "InferShape Error",
            "infer_shape error",
            "Incompatible attr"
        ],
        within: &["label"],
        message: "The labels do not have the shape that MXNet's output layer infers for them.",
        steps: &[
            "Compare the provided and the inferred shape. A softmax takes one class number for each sample: (N,), not (N, 1) or one-hot rows."
        ],
        ..Entry::BLANK
    },
    MxnetShapes = Entry {
        name: "mxnet-shape",
        party: Party::Model,
        signs: &[
            "Shape inconsistent",
            "InferShape Error",
            "infer_shape error",
            "Incompatible attr",
            "Incompatible input shape",
            "kernel size exceed",
            "exceeds input"
        ],
        message: "MXNet infers a shape that does not fit the next operator or the loaded parameters.",
        steps: &[
            "Compare the input's shape, N×C×H×W, with the one that the symbol was made for; infer_shape or print_summary shows each step."
        ],
        ..Entry::BLANK
    },
    SeveralGpus = Entry {
        name: "multi-gpu",
        party: Party::Model,
        signs: &[
            "CLI Multi-GPU",
            "in Multi-GPU training",
            "Layer-wise reduce is not supported",
            "root_net_ needs",
            "root_solver_ needs"
        ],
        message: "This net cannot be trained on several GPUs in this way.",
        steps: &[
            "With Python layers, use python/train.py. With shared weights, set layer_wise_reduce: false. Or use one GPU."
        ],
        ..Entry::BLANK
    },
    CommandLine = Entry {
        name: "command-line",
        party: Party::Model,
        signs: &[
            "Need a solver definition",
            "Need a model definition",
            "Need model weights",
            "Give a snapshot to resume",
            "Unknown action",
            "phase must be",
            "Invalid signal effect",
            "Deprecated. Use caffe",
            "unknown command line flag",
            "number of blob names and dataset names"
        ],
        message: "The command lacks a file, or has flags that do not go together.",
        steps: &[
            "Do as the line says: `caffe train --solver FILE` with --weights or --snapshot, or `caffe test --model FILE --weights FILE`."
        ],
        ..Entry::BLANK
    },
);

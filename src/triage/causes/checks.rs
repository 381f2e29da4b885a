//! Caffe's own checks.

use super::{Cause, Entry, Party};

causes!(
    Check,
    ForkMismatch = Entry {
        name: "fork-mismatch",
        party: Party::Build,
        signs: &[
            "has no field named",
            "Unknown layer type",
            "Unknown solver type",
            "Unknown enumeration value",
        ],
        explained_by: &["unknown-field", "unknown-layer-type", "unknown-enum-value"],
        message: "This Caffe does not know a name in the file: the file is for another fork or version, or the \
            name is misspelt.",
        steps: &[
            "Run `caffelint check` on the file, which names the fork that has it, or the right spelling.",
            "Build that fork, and make sure that it is the one on PATH and PYTHONPATH. Python layers need \
            WITH_PYTHON_LAYER.",
        ],
        ..Entry::BLANK
    },
    MisspeltName = Entry {
        name: "misspelt-name",
        party: Party::Model,
        explained_by: &["unknown-field", "unknown-layer-type", "unknown-enum-value"],
        message: "A name in the file is misspelt or misplaced.",
        steps: &["Correct it; `caffelint check` names the nearest spelling."],
        ..Entry::BLANK
    },
    PastedCharacter = Entry {
        name: "pasted-character",
        party: Party::Model,
        signs: &["non ascii codepoint", "Invalid control characters"],
        explained_by: &["pasted-character", "file-encoding"],
        message: "The prototxt holds a character that Caffe cannot parse, such as full-width punctuation, a \
            typographic quote or a BOM.",
        steps: &["Run `caffelint check --fix` on the file."],
        ..Entry::BLANK
    },
    UnreadableWeights = Entry {
        name: "unreadable-weights",
        party: Party::Data,
        signs: &[
            "ReadProtoFromBinaryFile",
            "Error reading weights from",
            "Error reading history from",
            "count_ == proto.",
            "DecodeError",
            "message was rejected because it was too big"
        ],
        message: "A binary file, such as the weights or the mean, is truncated or of another kind.",
        steps: &[
            "Compare its size with the original's, and copy it again. A Git LFS pointer is not the file.",
        ],
        ..Entry::BLANK
    },
    Syntax = Entry {
        name: "syntax",
        party: Party::Model,
        signs: &["Error parsing text-format", "ReadProtoFromTextFile"],
        explained_by: &["syntax", "schema"],
        message: "The prototxt does not parse.",
        steps: &["Run `caffelint check` on the file, which reports every fault at once."],
        ..Entry::BLANK
    },
    LegacyFormat = Entry {
        name: "legacy-format",
        party: Party::Model,
        signs: &[
            "Refusing to upgrade",
            "Failed to upgrade solver",
            "Unknown V1LayerParameter",
            "Unknown layer name"
        ],
        sources: &["upgrade_proto.cpp"],
        explained_by: &["legacy-format", "schema"],
        message: "The file mixes an old format with the current one, or cannot be upgraded.",
        steps: &[
            "Use only `layer` blocks with quoted types, or only `layers` blocks. In a solver, give `type` and no `solver_type`."
        ],
        ..Entry::BLANK
    },
    Wiring = Entry {
        name: "wiring",
        party: Party::Model,
        signs: &[
            "produced by multiple sources",
            "Unknown bottom blob",
            "Unknown blob input",
        ],
        explained_by: &["duplicate-top", "unknown-bottom"],
        message: "A layer reads a blob that no earlier layer made, or makes one whose name is taken.",
        steps: &[
            "Correct its bottom or top. Check the include rules too: the blob may exist in one phase only.",
        ],
        ..Entry::BLANK
    },
    WeightsMismatch = Entry {
        name: "weights-mismatch",
        party: Party::Model,
        signs: &[
            "Cannot copy param",
            "Incompatible number of blobs",
            "Cannot share param",
            "ShapeEquals(proto)",
            "Cannot load blob from hdf5",
            "copy blobs of different sizes",
            "target_blobs[j]",
        ],
        explained_by: &["weights-mismatch", "test-net-weights", "param-mismatch"],
        message: "A layer's weights have other shapes than those that are loaded into it or shared with it.",
        steps: &[
            "To train that layer afresh, rename it. Otherwise give it the settings and input size that the \
            weights were trained with.",
            "List every such layer with `caffelint check NET --weights FILE`.",
        ],
        ..Entry::BLANK
    },
    ForeignSolverState = Entry {
        name: "foreign-solver-state",
        party: Party::Model,
        signs: &["Incorrect length of history blobs"],
        message: "The solver state that is resumed from belongs to another net or solver type.",
        steps: &[
            "Start from the .caffemodel with --weights instead of --snapshot, or restore the net and solver \
            that wrote the state.",
        ],
        ..Entry::BLANK
    },
    DetectionHead = Entry {
        name: "detection-head",
        party: Party::Model,
        signs: &[
            "Number of priors must match",
            "Could not find confidence predictions",
            "Could not find location predictions"
        ],
        explained_by: &["detection-head-mismatch", "class-count-mismatch"],
        message: "An SSD head does not agree with its priors or num_classes.",
        steps: &[
            "Give each confidence convolution num_output = priors per cell × num_classes, and each location \
            one priors per cell × 4.",
        ],
        ..Entry::BLANK
    },
    LabelRange = Entry {
        name: "label-range",
        party: Party::Data,
        signs: &[
            "label_value",
            "label < num_classes",
            "Label is larger than",
            "Unknown name:",
        ],
        explained_by: &["label-out-of-range", "class-count-mismatch"],
        message: "A label lies outside the classes that the net has.",
        steps: &[
            "Number the labels from 0, and make num_output or num_classes their count. For SSD, the \
            background counts.",
        ],
        ..Entry::BLANK
    },
    TransformSetting = Entry {
        name: "transform-setting",
        party: Party::Model,
        signs: &[
            "Cannot specify mean_file and mean_value",
            "Specify either 1 mean_value",
            "both force_color and force_gray",
            "does not transform data",
            "new_height and new_width to be set",
            "Positive batch size required"
        ],
        explained_by: &["invalid-setting"],
        message: "A data layer's settings do not go together, or do not fit the images' channels.",
        steps: &[
            "Change the setting that the line names. Give one mean_value, or one for each channel, or a mean_file."
        ],
        ..Entry::BLANK
    },
    DataSize = Entry {
        name: "data-size",
        party: Party::Data,
        signs: &[
            "data_transformer.cpp",
            "datum_channels",
            "datum_height",
            "Incorrect data field size",
            "size_in_datum",
            "channels of mean file"
        ],
        explained_by: &["data-mismatch", "invalid-setting"],
        message: "The records do not fit the crop or the mean.",
        steps: &[
            "Make the records at least as large as crop_size, and compute the mean from records of the same \
            size and channels.",
        ],
        ..Entry::BLANK
    },
    CpuOnlyBuild = Entry {
        name: "cpu-only-build",
        party: Party::Build,
        signs: &[
            "CPU-only Caffe",
            "compile with USE_",
            "Compile with USE_CUDA",
            "Unknown database backend",
            "GPU is not enabled",
            "rebuild with USE_NCCL",
            "has unknown engine",
        ],
        message: "The program was built without something that this run needs.",
        steps: &[
            "Rebuild with the feature that the line names. For a CPU-only Caffe, set solver_mode: CPU or \
            rebuild without CPU_ONLY.",
        ],
        ..Entry::BLANK
    },
    Database = Entry {
        name: "database",
        party: Party::Data,
        signs: &["mdb_status", "Failed to open leveldb", "MDB_", "lmdb.Error"],
        sources: &["db_lmdb", "db_leveldb", " db.", "mdb_"],
        explained_by: &["database-backend", "unreadable-data", "data-source"],
        message: "The database cannot be opened or read.",
        steps: &[
            "Check `source`, which is relative to the folder that Caffe is started in, and that `backend` \
            names the right kind.",
            "Check its permissions, and that no other process has a LevelDB open.",
        ],
        ..Entry::BLANK
    },
    MissingFile = Entry {
        name: "missing-file",
        party: Party::Data,
        signs: &[
            "File not found",
            "Could not open or find",
            "Could not load",
            "Failed to open",
            "Failed opening",
            "Could not open file",
            "File is empty",
            "Couldn't open solver state",
            "No such file or directory: ",
            "Could not decode",
            "Unable to open",
            "Can't open",
            "Path does not exist",
            "data not found at",
            "at least 1 HDF5 filename",
            "Window file is empty",
            "FileNotFoundError"
        ],
        explained_by: &[
            "net-not-found",
            "path-escape",
            "unreadable-data",
            "image-list",
            "data-source"
        ],
        message: "A file that the run needs is missing or cannot be read.",
        steps: &[
            "Check the path, which is relative to the folder that Caffe is started in. For a path in a list, check root_folder too.",
        ],
        ..Entry::BLANK
    },
    SnapshotWrite = Entry {
        name: "snapshot-write",
        party: Party::Machine,
        signs: &[
            "Cannot write to snapshot prefix",
            "SerializeToOstream",
            "to save weights",
            "to save solver state",
            "Error saving",
            "No space left on device",
        ],
        explained_by: &["snapshot-folder"],
        message: "The snapshot cannot be written.",
        steps: &[
            "Create the folder of snapshot_prefix, and check its permissions and the free space.",
        ],
        ..Entry::BLANK
    },
    SolverSetting = Entry {
        name: "solver-setting",
        party: Party::Model,
        signs: &[
            "Unknown learning rate policy",
            "Unknown regularization type"
        ],
        sources: &["solver.cpp", "solver.hpp", "sgd_solvers.hpp"],
        explained_by: &["solver"],
        message: "The solver's settings are refused.",
        steps: &["Run `caffelint check` on the solver."],
        ..Entry::BLANK
    },
    NoBackward = Entry {
        name: "no-backward",
        party: Party::Model,
        signs: &[
            "cannot backpropagate",
            "Can't backpropagate",
            "Cannot backprop to",
            "Not Implemented Yet"
        ],
        explained_by: &["cannot-backpropagate"],
        message: "The backward pass reaches an input or a layer that has no gradient.",
        steps: &[
            "Check the order of the loss's bottoms, with the label second, or stop the gradient with \
            propagate_down: false.",
        ],
        ..Entry::BLANK
    },
    BlobSize = Entry {
        name: "blob-size",
        party: Party::Model,
        signs: &[
            "exceeds INT_MAX",
            "Check failed: data_ ",
            "Check failed: diff_ ",
            "shape[i] >= 0"
        ],
        explained_by: &["empty-blob", "blob-too-large"],
        message: "A blob is empty or too large: a kernel is larger than its input, or a blob has over 2³¹ values.",
        steps: &[
            "Follow the shapes with `caffelint summary`, and change the input size, the kernel or the batch \
            size.",
        ],
        ..Entry::BLANK
    },
    LaterShape = Entry {
        name: "batch-shape",
        party: Party::Data,
        message: "The net was set up and ran, and then a layer refused a later batch: its size or its values differ from the first's.",
        steps: &[
            "Print the shapes and labels of the batch at which it stops. `caffelint check NET --shape BLOB=SHAPE` shows what such a size does."
        ],
        ..Entry::BLANK
    },
    LayerSetup = Entry {
        name: "layer-setup",
        party: Party::Model,
        sources: &[
            "_layer.c",
            "layer.hpp",
            "blob.cpp",
            "blob.hpp",
            "net.cpp",
            "filler.hpp",
            "layer_factory",
            "im2col.c"
        ],
        explained_by: &[
            "graph",
            "layer",
            "shape",
            "in-place-refused",
            "detection-head-mismatch",
        ],
        message: "A layer refuses its settings or the shapes of its inputs.",
        steps: &[
            "Run `caffelint check` on the net, which explains the check in your own names and numbers.",
        ],
        ..Entry::BLANK
    },
);

//! Databases, HDF5, lists, and files that are not what they should be.

use super::{Cause, Entry, Party};

causes!(
    Stored,
    WrongFile = Entry {
        name: "wrong-file",
        party: Party::Data,
        signs: &["got: <", "NetParameter\" has no field named \"version\""],
        explained_by: &["wrong-file"],
        message: "The file is a saved HTML web page or a Git LFS pointer, not the prototxt.",
        steps: &["Download the raw file, or run `git lfs pull`. Check the weights too."],
        ..Entry::BLANK
    },
    Swapped = Entry {
        name: "swapped-files",
        party: Party::Model,
        message: "The binary caffemodel was given as the prototxt, or the prototxt as the weights.",
        steps: &["Swap the two arguments: the prototxt comes first."],
        ..Entry::BLANK
    },
    Hdf5AsList = Entry {
        name: "hdf5-source",
        party: Party::Model,
        signs: &["Failed opening HDF5 file"],
        within: &["\u{FFFD}HDF", "‰HDF", "?HDF", "\\211HDF", "\u{89}HDF"],
        explained_by: &["hdf5-data"],
        message: "The source of an HDF5Data layer is the .h5 file itself.",
        steps: &["Write the path of the .h5 file into a text file, and make that the source."],
        ..Entry::BLANK
    },
    Hdf5Dataset = Entry {
        name: "hdf5-dataset",
        party: Party::Data,
        signs: &[
            "Failed to find HDF5 dataset",
            "Unsupported datatype class",
            "Datatype class unknown",
            "hdf_blobs_[",
            "ndims >= min_dim",
            "ndims <= max_dim"
        ],
        explained_by: &["hdf5-data"],
        message: "An HDF5 file does not hold the datasets that the layer needs.",
        steps: &[
            "Give it a dataset of floats at its root for each top, named like the top, with the samples along the first axis and as many in each. MATLAB writes the axes in reverse."
        ],
        ..Entry::BLANK
    },
    Hdf5TooLarge = Entry {
        name: "hdf5-too-large",
        party: Party::Data,
        signs: &["exceeds INT_MAX"],
        within: &["hdf5.cpp", "hdf5_data_layer", "hdf5_load_nd_dataset"],
        explained_by: &["hdf5-data"],
        message: "A dataset has over 2³¹ values, and Caffe loads it whole. The batch size does not matter.",
        steps: &["Split it into smaller files, and list them all."],
        ..Entry::BLANK
    },
    Hdf5Output = Entry {
        name: "hdf5-output",
        party: Party::Model,
        signs: &[
            "Failed to make float dataset",
            "Failed to make double dataset"
        ],
        sources: &["hdf5_output_layer"],
        explained_by: &["hdf5-output"],
        message: "HDF5Output can create its file once and save one batch, and then aborts.",
        steps: &[
            "Keep the layer to one net and one batch, in a folder that exists, or save the blobs from Python."
        ],
        ..Entry::BLANK
    },
    Hdf5 = Entry {
        name: "hdf5",
        party: Party::Data,
        sources: &["hdf5.cpp", "hdf5_data_layer"],
        explained_by: &["hdf5-data", "unreadable-data"],
        message: "An HDF5 file cannot be read or written.",
        steps: &[
            "Open it with h5py or h5dump. It may be truncated, still open in the script that wrote it, or compressed with LZF, which only h5py has."
        ],
        ..Entry::BLANK
    },
    ListLine = Entry {
        name: "image-list",
        party: Party::Data,
        explained_by: &["image-list"],
        message: "Caffe made a wrong path of a line of the image list, which it splits at the last space and does not trim.",
        steps: &[
            "Put one space between path and label, not a tab, and nothing after it. Remove blank lines and a byte order mark."
        ],
        ..Entry::BLANK
    },
    LevelDbLock = Entry {
        name: "leveldb-opened-twice",
        party: Party::Model,
        signs: &["Failed to open leveldb"],
        within: &["already held by process"],
        explained_by: &["shared-leveldb"],
        message: "Two layers of this run open one LevelDB, which only one can.",
        steps: &["Give the test net a copy of the database, or use an LMDB."],
        ..Entry::BLANK
    },
    SharedReader = Entry {
        name: "shared-data-reader",
        party: Party::Model,
        signs: &["new_queue_pairs_"],
        explained_by: &["shared-data-reader"],
        message: "Two nets have a data layer of one name and one source, and this Caffe gives them one reader.",
        steps: &["Rename one of the two layers, or give it another source."],
        ..Entry::BLANK
    },
    MapSize = Entry {
        name: "lmdb-map-size",
        party: Party::Build,
        signs: &["MDB_MAP_FULL", "Cannot allocate memory"],
        within: &["mdb", "MDB_"],
        message: "The LMDB's map size is too small for the data, or too large for this machine's address space.",
        steps: &[
            "Change map_size in your script, or LMDB_MAP_SIZE in an old Caffe's source. Current Caffe grows the map by itself."
        ],
        ..Entry::BLANK
    },
    DiskFull = Entry {
        name: "disk-full",
        party: Party::Machine,
        signs: &[
            "(112 vs. 0)",
            "(28 vs. 0)",
            "not enough space on the disk",
            "No space left on device"
        ],
        within: &["mdb", "leveldb"],
        message: "The disk has no room for the database. On Windows, an LMDB takes its whole map size at once, which is 1 TB in an old Caffe.",
        steps: &["Free some space, or lower the map size and rebuild, or use a LevelDB."],
        ..Entry::BLANK
    },
    FileSystem = Entry {
        name: "lmdb-file-system",
        party: Party::Machine,
        signs: &["(22 vs. 0)", "(38 vs. 0)", "(37 vs. 0)"],
        within: &["mdb_"],
        message: "The LMDB lies on a file system that cannot map or lock it, such as a virtual machine's shared folder.",
        steps: &["Move it to a local disk."],
        ..Entry::BLANK
    },
    Exists = Entry {
        name: "database-exists",
        party: Party::Data,
        signs: &["mkdir(", "exists (error_if_exists"],
        message: "The new database's folder cannot be made: it is there already, or its parent is not.",
        steps: &["Delete the old database, and check the path and its permissions."],
        ..Entry::BLANK
    },
    EmptyImage = Entry {
        name: "empty-image",
        party: Party::Data,
        signs: &[
            "!ssize.empty()",
            "ssize.area() > 0",
            "ssize.width > 0",
            "!_src.empty()",
            "size.width>0 && size.height>0",
            "'NoneType' object has no attribute 'shape'",
            "'NoneType' object has no attribute 'astype'",
            "Unable to decode image"
        ],
        message: "An image was not read, or a crop of it is empty. OpenCV says nothing until it is used.",
        steps: &[
            "Print the path just before it is read, and check that the file is there and whole."
        ],
        ..Entry::BLANK
    },
    ToolInput = Entry {
        name: "tool-input",
        party: Party::Data,
        signs: &[
            "file magic",
            "Number of labels is different from",
            "num_items == num_labels"
        ],
        message: "A file that was given to one of Caffe's tools is not of the form that it reads.",
        steps: &[
            "Unpack the MNIST files and give the images first. A labels file needs one line for each output."
        ],
        ..Entry::BLANK
    },
    Records = Entry {
        name: "records",
        party: Party::Data,
        sources: &[
            "window_data_layer",
            "annotated_data_layer",
            "video_data_layer",
            "data_reader.cpp",
            " io.cpp",
            "bbox_util.cpp",
            "convert_",
            "compute_image_mean",
            "get_image_size"
        ],
        explained_by: &["unreadable-data", "image-list"],
        message: "A record, a list or an annotation is not as its reader expects.",
        steps: &[
            "Look at the first record, or the one at which it stops, and write the data again with the tool of this same Caffe."
        ],
        ..Entry::BLANK
    },
);

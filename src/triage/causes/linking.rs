//! How Caffe was compiled and linked, and which Caffe it is.

use super::{Cause, Entry, Party};

causes!(
    Linking,
    Nccl = Entry {
        name: "nccl",
        party: Party::Build,
        signs: &["ncclSuccess", "NCCL WARN", "NCCL error", "nccl.h"],
        message: "NCCL, which joins the GPUs, failed. Mostly it was built for another CUDA or card, or a card is full.",
        steps: &[
            "Try one GPU. If that works, install the NCCL that matches your CUDA, and rebuild Caffe.",
            "Run with NCCL_DEBUG=INFO for the reason, and try NCCL_P2P_DISABLE=1."
        ],
        ..Entry::BLANK
    },
    EmptyRegistry = Entry {
        name: "layers-not-linked",
        party: Party::Build,
        signs: &["(known types: )"],
        message: "Caffe's own layers are not registered: the linker dropped them from a static libcaffe, since nothing calls them by name.",
        steps: &[
            "Link the whole library: -Wl,--whole-archive for GCC, -force_load on macOS, /WHOLEARCHIVE for MSVC. Or link the shared one."
        ],
        ..Entry::BLANK
    },
    DoubledRegistry = Entry {
        name: "registered-twice",
        party: Party::Build,
        signs: &["already registered"],
        within: &["Layer type", "Solver type"],
        message: "A type is registered twice: two copies of Caffe are in the process, or two source files register it.",
        steps: &[
            "Look with `ldd` for a second libcaffe, and link it only once.",
            "If you added or renamed a layer, keep one REGISTER_LAYER for it, and rebuild from clean."
        ],
        ..Entry::BLANK
    },
    Protobuf = Entry {
        name: "protobuf-version",
        party: Party::Build,
        signs: &[
            "This program requires version",
            "This program was compiled against version",
            "be created directly",
            "File already exists in database",
            "Couldn't build proto file",
            "version of protoc",
            "keyword argument 'syntax'",
            "keyword argument 'serialized_options'",
            "cannot import name symbol_database",
            "cannot import name 'builder'",
            "undefined symbol: _ZN6google8protobuf",
            "undefined symbol: _ZNK6google8protobuf",
            "reference to `google::protobuf"
        ],
        message: "Two versions of protobuf meet, or two copies of caffe.proto: the one that Caffe was built with, and another that is loaded.",
        steps: &[
            "Compare `protoc --version`, `ldd` on Caffe and `pip show protobuf`. Anaconda and OpenCV's dnn bring their own.",
            "Leave one on the paths, and rebuild from clean. An old caffe_pb2.py needs protobuf 3.20 or older."
        ],
        ..Entry::BLANK
    },
    Boost = Entry {
        name: "boost-python",
        party: Party::Build,
        signs: &[
            "No to_python (by-value) converter",
            "No registered converter",
            "PyInit__caffe",
            "init_caffe",
            "libboost_python",
            "lboost_python",
            "_ZN5boost6python",
            "PyCObject_Type",
            "_Py_ZeroStruct"
        ],
        message: "Boost.Python does not fit: it is for another Python than pycaffe, or is linked statically, so that Caffe and pycaffe each have their own.",
        steps: &[
            "Rebuild Caffe and pycaffe from clean against one shared Boost.Python (a DLL on Windows), made for the Python that you run."
        ],
        ..Entry::BLANK
    },
    Signature = Entry {
        name: "pycaffe-arguments",
        party: Party::Build,
        signs: &["Python argument types in"],
        message: "This pycaffe takes other arguments than the script gives, which was written for another version.",
        steps: &[
            "For a net, write caffe.Net(prototxt, weights, caffe.TEST): the phase is needed.",
            "Compare the call with the signatures that follow in the log. A path must be a str, and a size an int."
        ],
        ..Entry::BLANK
    },
    Libraries = Entry {
        name: "python-version",
        party: Party::Build,
        signs: &[
            "numpy.core.multiarray failed",
            "numpy.dtype size changed",
            "module 'numpy' has no attribute",
            "slice indices must be integers",
            "cannot be interpreted as an in",
            "'as_grey'",
            "has no attribute 'text_format'",
            "has no attribute 'iteritems'",
            "name 'xrange'",
            "Missing parentheses in call"
        ],
        message: "The code was written or built for an older Python, NumPy, scikit-image or protobuf than is installed.",
        steps: &[
            "Install the versions of its time, or mend the line that the traceback names: int() around an index, as_gray, range.",
            "After changing NumPy, rebuild pycaffe."
        ],
        ..Entry::BLANK
    },
    OtherModule = Entry {
        name: "other-pycaffe",
        party: Party::Build,
        signs: &[
            "module 'caffe' has no attribute",
            "'module' object has no attribute 'set_",
            "'LayerParameter' object has no attribute",
            "'Net' object has no attribute",
            "Parameter has no \""
        ],
        message: "Python imported another caffe than the script is for: another fork or version, or a folder of that name.",
        steps: &[
            "Print caffe.__file__, and put the right fork's python folder first on PYTHONPATH.",
            "After changing caffe.proto, run `make pycaffe` again."
        ],
        ..Entry::BLANK
    },
    NvidiaWeights = Entry {
        name: "nvcaffe-weights",
        party: Party::Build,
        signs: &[
            "(5 vs. 3) Incompatible number of blobs",
            "(3 vs. 5) Incompatible number of blobs"
        ],
        message: "The weights are from NVCaffe and this Caffe is not, or the reverse. NVCaffe's BatchNorm has five blobs to BVLC's three, and it stores values in a field of its own.",
        steps: &[
            "Use the Caffe that wrote the weights.",
            "Or convert them: store_blobs_in_old_format in NVCaffe's solver, and its BatchNorm's last two blobs as a Scale layer."
        ],
        ..Entry::BLANK
    },
    OldCrop = Entry {
        name: "old-crop",
        party: Party::Build,
        signs: &[
            "invalid crop parameters in dimension: 0",
            "invalid crop parameters in dimension: 1"
        ],
        message: "This Caffe is from before April 2016, when Crop also checked the axes that it does not cut.",
        steps: &[
            "Build a newer Caffe, or take its crop_layer.cpp.",
            "If the layer does cut this axis, its second bottom must be the smaller."
        ],
        ..Entry::BLANK
    },
    OldSmoothL1 = Entry {
        name: "old-smooth-l1",
        party: Party::Build,
        signs: &["SmoothL1Loss Layer takes at most 3"],
        message: "This is Fast R-CNN's older fork or SSD's, whose SmoothL1Loss takes three bottoms. The net is for Faster R-CNN's, which takes four.",
        steps: &[
            "Build the faster-rcnn branch of caffe-fast-rcnn, and make sure that it is the one that is imported."
        ],
        ..Entry::BLANK
    },
    Compiler = Entry {
        name: "compile-error",
        party: Party::Build,
        signs: &[
            "undefined reference to",
            "fatal error:",
            "nvcc fatal",
            "error LNK",
            "ld: cannot find"
        ],
        message: "The program did not compile or link.",
        steps: &[
            "Install the development package of the header or library that the line names, and add its folders to INCLUDE_DIRS and LIBRARY_DIRS.",
            "For an unsupported architecture, take that one out of CUDA_ARCH. Then rebuild from clean."
        ],
        ..Entry::BLANK
    },
);

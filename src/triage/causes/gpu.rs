//! CUDA, cuDNN and cuBLAS, in Caffe and MXNet alike.

use super::{Cause, Entry, Party};

causes!(
    Gpu,
    OutOfMemory = Entry {
        name: "gpu-out-of-memory",
        party: Party::Model,
        signs: &[
            "out of memory",
            "CUDNN_STATUS_ALLOC_FAILED",
            "CUBLAS_STATUS_ALLOC_FAILED",
            "cudaMalloc failed",
            "cudaMalloc retry failed",
        ],
        cuda_codes: &[2],
        explained_by: &["gpu-memory-budget", "depthwise-cudnn"],
        message: "The GPU ran out of memory.",
        steps: &[
            "Lower the batch size. In Caffe, raise iter_size in the solver to keep the effective batch.",
            "Look in nvidia-smi for other processes on the card, dead runs of your own included.",
        ],
        ..Entry::BLANK
    },
    CardTaken = Entry {
        name: "card-taken",
        party: Party::Machine,
        message: "The GPU ran out of memory because other processes hold most of it.",
        steps: &[
            "Stop the processes that nvidia-smi lists, or choose another card with CUDA_VISIBLE_DEVICES.",
            "If none is listed, find the dead run with `fuser -v /dev/nvidia*`.",
        ],
        ..Entry::BLANK
    },
    IllegalAccess = Entry {
        name: "illegal-access",
        party: Party::Unclear,
        signs: &[
            "illegal memory access",
            "misaligned address",
            "illegal instruction was",
            "hardware stack error",
            "invalid program counter",
            "device-side assert"
        ],
        cuda_codes: &[77, 700, 74, 716, 73, 715, 72, 714, 76, 718, 59, 710],
        message: "A GPU kernel touched memory that is not its own. The error is reported late, and does not show \
            whose fault that is.",
        steps: &[
            "Run `caffelint check NET --select in-place`, to look for an in-place layer that changes its blob's shape.",
            "Check that every label lies between 0 and the number of classes minus 1.",
            "Run again with CUDA_LAUNCH_BLOCKING=1, or on the CPU, to find the layer.",
            "If it strikes at a different iteration each time, suspect the card: look at its temperature, and \
            at dmesg for Xid lines.",
        ],
        ..Entry::BLANK
    },
    InPlaceShapeChange = Entry {
        name: "in-place-shape-change",
        party: Party::Model,
        explained_by: &["in-place-shape-change"],
        message: "An in-place layer changes the shape of its blob, so its kernels run past the end of their \
            memory.",
        steps: &[
            "Give that layer a top of its own, and read it in the layers below; `caffelint check --fix` does \
            both.",
        ],
        ..Entry::BLANK
    },
    LaunchFailure = Entry {
        name: "launch-failure",
        party: Party::Machine,
        signs: &[
            "unspecified launch failure",
            "ECC error",
            "NVLink error",
            "fallen off the bus"
        ],
        cuda_codes: &[719, 39, 214, 220],
        message: "A GPU kernel failed for no stated reason. This mostly comes from the driver or the card, and \
            editing the model will not help.",
        steps: &[
            "Reboot.",
            "Run nvidia-smi. If it hangs or prints ERR, reinstall the driver.",
            "If it comes back, check the card's power and cooling, and try another card.",
        ],
        ..Entry::BLANK
    },
    LaunchTimeout = Entry {
        name: "launch-timeout",
        party: Party::Machine,
        signs: &["launch timed out"],
        cuda_codes: &[6, 702],
        message: "A kernel ran past the time limit that the driver's watchdog sets on a card with a display.",
        steps: &[
            "Use a card without a display, or raise the limit: TdrDelay on Windows, Option \"Interactive\" \"0\" for X.",
            "Or lower the batch size, which shortens each kernel."
        ],
        ..Entry::BLANK
    },
    TooManyThreads = Entry {
        name: "too-many-threads",
        party: Party::Build,
        signs: &["too many resources requested"],
        cuda_codes: &[7, 701],
        message: "A kernel needs more registers than this card has for a block of so many threads.",
        steps: &[
            "Halve CAFFE_CUDA_NUM_THREADS in device_alternate.hpp, and rebuild without DEBUG for this card's architecture."
        ],
        ..Entry::BLANK
    },
    OtherContext = Entry {
        name: "other-device",
        party: Party::Build,
        signs: &[
            "invalid resource handle",
            "invalid device pointer",
            "invalid device context",
            "context is destroyed",
            "device == device_"
        ],
        cuda_codes: &[33, 400, 17, 201, 709],
        message: "GPU memory or a handle was used from another device, thread or process than made it.",
        steps: &[
            "Call set_device and set_mode_gpu in each thread before it builds or runs a net, and do not fork after that."
        ],
        ..Entry::BLANK
    },
    PeerAccess = Entry {
        name: "peer-access",
        party: Party::Machine,
        signs: &["peer access", "peer mapping"],
        sources: &["parallel.cpp"],
        cuda_codes: &[64, 217, 50, 704, 51, 705, 60, 711],
        message: "The GPUs cannot work together.",
        steps: &[
            "Try one GPU, and then cards of one model that `nvidia-smi topo -m` shows on one bridge."
        ],
        ..Entry::BLANK
    },
    DriverState = Entry {
        name: "driver-state",
        party: Party::Machine,
        signs: &[
            "unknown error",
            "initialization error",
            "CUBLAS_STATUS_NOT_INITIALIZED",
            "CUDNN_STATUS_NOT_INITIALIZED",
            "CURAND_STATUS_INITIALIZATION_FAILED",
            "OS call failed",
            "system not yet initialized",
            "operation not supported",
        ],
        within: &["cuda", "CUDA", "_STATUS_"],
        cuda_codes: &[30, 999, 3, 63, 304, 802, 71, 801],
        message: "CUDA could not start or lost the card. This comes from the driver or the card, and editing the \
            model will not help.",
        steps: &[
            "Reboot; the driver often fails after a suspend or a kernel update.",
            "Run nvidia-smi. If it fails, hangs or prints ERR, reinstall the driver; if the card is full, \
            free it.",
            "If it comes back, try another card.",
        ],
        ..Entry::BLANK
    },
    DriverTooOld = Entry {
        name: "driver-too-old",
        party: Party::Machine,
        signs: &[
            "driver version is insufficient",
            "unsupported display driver",
            "forward compatibility was attempted",
            "unsupported toolchain",
            "stub library",
            "requires a newer CUDA driver"
        ],
        cuda_codes: &[35, 803, 804, 222, 34, 36],
        message: "The NVIDIA driver is missing, or older than the CUDA that the program was built with.",
        steps: &[
            "Install a newer driver and reboot. In a container, pass the GPU through.",
            "Or rebuild against the CUDA version that nvidia-smi shows.",
        ],
        ..Entry::BLANK
    },
    NoSuchCard = Entry {
        name: "no-such-gpu",
        party: Party::Machine,
        signs: &[
            "invalid device ordinal",
            "no CUDA-capable device",
            "busy or unavailable",
        ],
        cuda_codes: &[10, 101, 38, 100, 46],
        message: "The GPU that was asked for is not there, or not available.",
        steps: &[
            "Compare --gpu and the solver's device_id with `nvidia-smi -L`. Cards count from 0, among those \
            in CUDA_VISIBLE_DEVICES.",
        ],
        ..Entry::BLANK
    },
    WrongGpuArchitecture = Entry {
        name: "wrong-gpu-architecture",
        party: Party::Build,
        signs: &[
            "invalid device function",
            "no kernel image",
            "device kernel image is invalid",
            "CUDNN_STATUS_ARCH_MISMATCH",
            "CUBLAS_STATUS_ARCH_MISMATCH",
            "PTX JIT",
            "invalid device symbol",
            "named symbol not found",
            "CURAND_STATUS_LAUNCH_FAILURE"
        ],
        cuda_codes: &[8, 98, 48, 209, 13, 500, 47, 200, 78, 218],
        message: "The program was not compiled for this card's architecture.",
        steps: &[
            "Add the card's compute capability to CUDA_ARCH, and rebuild from clean with a CUDA and cuDNN \
            that know it.",
        ],
        ..Entry::BLANK
    },
    DriverShuttingDown = Entry {
        name: "driver-shutting-down",
        party: Party::Build,
        signs: &["driver shutting down"],
        cuda_codes: &[29],
        message: "GPU memory was freed after CUDA had shut down, while the program was ending. The work before \
            that is sound.",
        steps: &["Destroy the nets before main returns, and keep none in a global variable."],
        ..Entry::BLANK
    },
    LaunchTooLarge = Entry {
        name: "launch-too-large",
        party: Party::Model,
        signs: &["invalid configuration argument"],
        cuda_codes: &[9],
        explained_by: &["empty-blob", "blob-too-large"],
        message: "A kernel was launched over no values, or over too many.",
        steps: &[
            "Look for a blob with a dimension of 0, or a huge one, with `caffelint summary`.",
            "Lower the batch size.",
        ],
        ..Entry::BLANK
    },
    CudnnSetup = Entry {
        name: "cudnn-setup",
        party: Party::Model,
        signs: &["CUDNN_STATUS_INTERNAL_ERROR"],
        within: &["ConvolutionLayer", "cudnn_conv_layer.cpp"],
        explained_by: &["depthwise-cudnn", "gpu-memory-budget"],
        message: "cuDNN could not make a convolution's handles, mostly for lack of memory: it takes three for each \
            group.",
        steps: &[
            "Set engine: CAFFE on depthwise and other many-group convolutions.",
            "Lower the batch size, and look in nvidia-smi for other processes on the card.",
        ],
        ..Entry::BLANK
    },
    CudnnRefused = Entry {
        name: "cudnn-refused",
        party: Party::Model,
        signs: &["CUDNN_STATUS_BAD_PARAM", "CUDNN_STATUS_NOT_SUPPORTED"],
        explained_by: &[
            "empty-blob",
            "blob-too-large",
            "engine-mismatch",
            "in-place-shape-change",
        ],
        message: "cuDNN refuses a layer's shapes or settings.",
        steps: &[
            "Look for an empty or huge blob with `caffelint summary`.",
            "Set engine: CAFFE on the layer, which also gives a clearer message.",
        ],
        ..Entry::BLANK
    },
    MappingError = Entry {
        name: "mapping-error",
        party: Party::Unclear,
        signs: &["CUBLAS_STATUS_MAPPING_ERROR", "CUDNN_STATUS_MAPPING_ERROR"],
        message: "An earlier kernel touched memory that is not its own. The usual reason is a label beyond the \
            classifier's outputs.",
        steps: &[
            "Check that every label lies between 0 and num_output minus 1, and set ignore_label for a void \
            label such as 255.",
            "Run `caffelint check NET --select in-place`, to look for an in-place layer that changes its blob's shape.",
            "Run again with CUDA_LAUNCH_BLOCKING=1, or on the CPU, to find the layer.",
        ],
        ..Entry::BLANK
    },
    OtherError = Entry {
        name: "cuda-error",
        party: Party::Unclear,
        sources: &["cudaSuccess"],
        message: "A CUDA call was refused. For an invalid argument, a blob is mostly empty, or was made on another device.",
        steps: &[
            "Look for an empty blob with `caffelint summary`.",
            "Run again with CUDA_LAUNCH_BLOCKING=1, or on the CPU, to find the layer."
        ],
        ..Entry::BLANK
    },
    LibraryFailure = Entry {
        name: "library-failure",
        party: Party::Unclear,
        signs: &["CUBLAS_STATUS_", "CUDNN_STATUS_", "CURAND_STATUS_"],
        message: "A CUDA library failed to run. Often the toolkit is older than the card, or the card is full.",
        steps: &[
            "Check that the CUDA and cuDNN versions support this card, install their patches, and rebuild.",
            "Look in nvidia-smi for a full or faulty card.",
        ],
        ..Entry::BLANK
    },
);
